"""A database that is created and migrated once for a run, and copied for each install."""

import os
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

from benchmarks.throwaway import Throwaway
from memory_console.home import Home

# xdist's workers inherit it.
VARIABLE = "TESTS_TEMPLATE_HOME"


@contextmanager
def template():
    with tempfile.TemporaryDirectory(prefix="memory template ") as folder:
        Throwaway(Path(folder)).run("listkeys")  # any command sets up the tables
        os.environ[VARIABLE] = folder
        yield


def copy_template(home):
    source = Path(os.environ[VARIABLE])
    # cp keeps the owner, who is not root even when we are.
    subprocess.run(
        ["cp", "-Rp", source / "secrets/postgres", Home(home).folder("secrets")], check=True
    )
    subprocess.run(["cp", "-Rp", source / "postgres", home], check=True)
