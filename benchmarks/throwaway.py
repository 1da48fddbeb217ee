"""An install in a temporary home, whose parts a benchmark may kill."""

import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import psutil

from memory_console.embedded.process import Child, is_alive
from memory_console.embedded.programs import programs_folder
from memory_console.home import Home
from memory_console.parts import PARTS

CHILDREN = ("postgres", "redis", *PARTS)
PROGRAM = (sys.executable, "-m", "memory_console")
PATIENCE_SECONDS = 240


def wait_for(check: Callable[[], object], what: str) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while time.monotonic() < deadline:
        with suppress(httpx.HTTPError):
            if check():
                return
        time.sleep(0.2)
    raise TimeoutError(f"Waited {PATIENCE_SECONDS} s for {what}.")


class Throwaway:
    def __init__(self, folder: Path, settings: dict[str, str]) -> None:
        self.home = Home(folder)
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        self.url = f"http://127.0.0.1:{port}"
        # The downloads are shared. Nothing else may lead to a real install's servers.
        self._environment = {
            "HF_HOME": str(Path.home() / ".cache/huggingface"),
            **{
                name: value
                for name, value in os.environ.items()
                if not name.startswith("MEMORY_") and name not in ("DATABASE_URL", "REDIS_URL")
            },
            "MEMORY_HOME": str(folder),
            "MEMORY_PROGRAMS": str(programs_folder(Home.default())),
            "PYTHON_DOTENV_DISABLED": "1",
            **settings,
        }
        self._seen: set[psutil.Process] = set()
        self._terminal = self.home.log("up")
        with self._terminal.open("w") as terminal:
            self._up = subprocess.Popen(
                [*PROGRAM, "up", f"--port={port}"],
                env=self._environment,
                stdout=terminal,
                stderr=terminal,
            )

    def has_started(self) -> bool:
        if self._up.poll() is not None:
            raise RuntimeError(self._terminal.read_text())
        return "Ctrl-C" in self._terminal.read_text()

    def command(self, *arguments: str) -> str:
        output = subprocess.check_output([*PROGRAM, *arguments], env=self._environment, text=True)
        return output.strip()

    def processes(self, name: str) -> list[psutil.Process]:
        """The part's own first, and then those that it started."""
        found = []
        if leader := Child(self.home, name).running():
            with suppress(psutil.NoSuchProcess):
                found = [leader, *leader.children(recursive=True)]
        self._seen.update(found)
        return found

    def is_whole(self) -> bool:
        return all(map(self.processes, CHILDREN)) and httpx.get(f"{self.url}/healthz").is_success

    def stop(self) -> bool:
        """As Ctrl-C does. Returns whether it went cleanly, and left no process that it ever had."""
        for name in CHILDREN:
            self.processes(name)
        self._up.send_signal(signal.SIGINT)
        return self._up.wait(PATIENCE_SECONDS) == 0 and not any(map(is_alive, self._seen))


@contextmanager
def throwaway(**settings: str) -> Iterator[Throwaway]:
    with tempfile.TemporaryDirectory(prefix="memory-faults-") as folder:
        install = Throwaway(Path(folder).resolve(), settings)
        try:
            wait_for(install.has_started, "the install to start")
            yield install
        finally:
            install.stop()
