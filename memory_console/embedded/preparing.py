"""Runs `prepare` for `up`, and says whether the web server has to wait for it."""

import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import agents_memory

MIGRATIONS = Path(agents_memory.__file__).parent / "migrations"


def prepare(*, demo: bool) -> str:
    """Runs in a process of its own, so that the supervisor never has to hold Django."""
    command = [sys.executable, "-P", "-m", "memory_console", "prepare"]
    if demo:
        command.append("--demo")
    result = subprocess.run(command, stdout=subprocess.PIPE, text=True)
    if result.returncode:
        raise SystemExit(result.returncode)  # it has said why
    return result.stdout


def tables_are_current() -> bool:
    """False on any error too, which `prepare` then meets and explains."""
    import psycopg

    with (
        suppress(psycopg.Error),
        psycopg.connect(os.environ["DATABASE_URL"], connect_timeout=2) as database,
    ):
        rows = database.execute("SELECT name FROM django_migrations WHERE app = 'agents_memory'")
        applied = {name for (name,) in rows}
        return all(file.stem in applied for file in MIGRATIONS.glob("[0-9]*.py"))
    return False
