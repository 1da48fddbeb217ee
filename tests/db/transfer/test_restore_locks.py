"""A restore beside a running install."""

import time
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest
from django.core.management import CommandError
from django.db import connection

from agents_memory.transfer import backup
from tests.db.site import run_command
from tests.support import chat

IS_WAITING = "SELECT count(*) FROM pg_locks WHERE NOT granted AND relation = 'reviews'::regclass"


def test_it_does_not_deadlock_with_a_writer_that_takes_tables_in_another_order(
    api, database_url, settings, tmp_path
):
    settings.MEMORY_ERASED_MINUTES = 0
    api.append("t", chat("Hello"))
    run_command("backup", tmp_path / "backup.zip")

    def restore():
        try:
            return run_command("restore", tmp_path / "backup.zip")
        finally:
            connection.close()

    with ThreadPoolExecutor(1) as thread, psycopg.connect(database_url) as writer:
        writer.execute("SELECT FROM reviews")
        restoring = thread.submit(restore)
        while not (restoring.done() or writer.execute(IS_WAITING).fetchone()[0]):
            time.sleep(0.02)
        writer.execute("SELECT FROM agent_turns")  # which the restore has locked by now
    assert "Restored" in restoring.result()
    assert len(api.turns("t")) == 1


def test_it_refuses_when_a_writer_never_lets_go(api, database_url, monkeypatch, tmp_path):
    monkeypatch.setattr(backup, "LOCK_SECONDS", 0)
    run_command("backup", tmp_path / "backup.zip")
    api.append("t", chat("Hello"))
    with psycopg.connect(database_url) as writer:
        writer.execute("SELECT FROM reviews")
        with pytest.raises(CommandError, match=r"in use .* Nothing was changed"):
            run_command("restore", tmp_path / "backup.zip")
    assert len(api.turns("t")) == 1
