"""Installs a commit apart from this checkout, and records what it offers and stores."""

import argparse
import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from benchmarks.throwaway import isolated_environment
from tests.released.sample import INTEGRATION, OPERATOR, answers, store_sample
from tests.support import PASSWORD
from tests.system.install import Install

HERE = Path(__file__).parent


def interface_of(python, home):
    printed = subprocess.run(
        [python, "-P", HERE / "interface.py"],
        env=isolated_environment(home) | {"MEMORY_EMBEDDING_MODEL": "off"},
        cwd=home,
        stdout=subprocess.PIPE,
        check=True,
    )
    return json.loads(printed.stdout)


def pin(commit, scratch):
    clone, folder = scratch / "clone", scratch / "pinned"
    subprocess.run(["git", "clone", "--quiet", "--no-checkout", os.curdir, clone], check=True)
    subprocess.run(["git", "checkout", "--quiet", commit], cwd=clone, check=True)
    subprocess.run([clone / "scripts/setup", "--dev"], check=True)
    python = clone / ".venv/bin/python"
    folder.mkdir()
    with Install(scratch / "home", (python, "-m", "memory_console")) as install:
        key = install.up().new_key(INTEGRATION)
        install.run("createoperator", OPERATOR, "--role=admin", MEMORY_OPERATOR_PASSWORD=PASSWORD)
        api = install.client(key)
        receipts = store_sample(api)
        stored = {"key": key, "receipts": receipts, "answers": answers(api)}
        install.run("backup", folder / "backup.zip")
        install.run("export", folder / "archive", "--integration", INTEGRATION)
    for name, content in (("stored", stored), ("interface", interface_of(python, scratch))):
        (folder / f"{name}.json").write_text(json.dumps(content, indent=1) + "\n")
    shutil.rmtree(HERE / commit[:8], ignore_errors=True)
    shutil.move(folder, HERE / commit[:8])


if __name__ == "__main__":
    parser = argparse.ArgumentParser("scripts/pin-release", description=__doc__)
    parser.add_argument("commit")
    named = f"{parser.parse_args().commit}^{{commit}}"
    full = subprocess.check_output(["git", "rev-parse", "--verify", named], text=True).strip()
    with tempfile.TemporaryDirectory(prefix="memory-release-") as temporary:
        pin(full, Path(temporary))
    print(f"Wrote {HERE / full[:8]}.")
