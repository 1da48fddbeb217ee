"""Installs the peers apart from us, and drives them."""

import json
import os
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from benchmarks.throwaway import Throwaway

HERE = Path(__file__).parent
FETCH = "from benchmarks.speed.peer_process import MODEL; import sentence_transformers as s"


def ensure_peers(folder: Path) -> Path:
    """Returns the Python of their environment."""
    python = folder / "bin/python"
    if not python.exists():
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
    pip = [str(python), "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
    subprocess.run([*pip, "--requirement", str(HERE / "peers.txt")], check=True)
    fetch = [str(python), "-c", f"{FETCH}; s.SentenceTransformer(MODEL)"]
    subprocess.run(fetch, check=True, cwd=HERE.parent.parent, capture_output=True)
    return python


class Peer(ExitStack):
    def __init__(self, name: str, python: Path, install: Throwaway) -> None:
        """It gets a database of its own on the install's Postgres."""
        super().__init__()
        self.name = name
        database = name.lower()
        with install.database() as ours:
            if not ours.execute("SELECT FROM pg_database WHERE datname = %s", [database]).rowcount:
                ours.execute(f"CREATE DATABASE {database}".encode())
        url = f"{install.database_url.rpartition('/')[0]}/{database}"
        quiet = {
            "MEM0_TELEMETRY": "False",
            "MEM0_DIR": str(install.home / "mem0"),
            "LANGSMITH_TRACING": "false",
            "HF_HUB_DISABLE_TELEMETRY": "1",
        }
        self._log = install.home / f"{database}.log"
        self.process = self.enter_context(
            subprocess.Popen(
                [python, "-P", HERE / "peer_process.py", name, url],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=self.enter_context(self._log.open("w")),
                env=os.environ | quiet,
                text=True,
            )
        )

    def call(self, *arguments: Any) -> tuple[float, Any]:
        """The seconds that it took within the peer's process, and its result."""
        assert self.process.stdin
        assert self.process.stdout
        print(json.dumps(arguments), file=self.process.stdin, flush=True)
        if not (answer := self.process.stdout.readline()):
            raise RuntimeError(self._log.read_text())
        seconds, result = json.loads(answer)
        return seconds, result
