"""A background process that any command of the same home can find again and stop."""

import json
import os
import signal
import subprocess
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import psutil

from memory_console.home import Home, write_private
from memory_console.startup import StartupError

LOG_ROTATION_BYTES = 10 * 2**20
STOP_SECONDS = 10
POLL_SECONDS = 0.03
# In the environment of a child and all that it starts.
MARKER = "MEMORY_CHILD"


class Child:
    """Known by a record in `run/`, so that it can be found after its parent was killed."""

    def __init__(self, home: Home, name: str, stop_signal: int = signal.SIGTERM) -> None:
        self.home = home
        self.name = name
        self.stop_signal = stop_signal
        self.record = home.folder("run") / f"{name}.json"
        self.log = home.log(name)
        self._popen: subprocess.Popen[bytes] | None = None

    def spawn(self, command: Sequence[str], *, stdin: str = "", **options: Any) -> None:
        self.stop()
        if self.log.exists() and self.log.stat().st_size > LOG_ROTATION_BYTES:
            self.log.replace(self.log.with_suffix(".log.1"))
        with self.log.open("ab") as log:
            # A session of its own keeps Ctrl-C away from it, so that we choose the order.
            self._popen = subprocess.Popen(
                command,
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                start_new_session=True,
                env={**options.pop("env", os.environ), MARKER: str(self.record)},
                **options,
            )
        started = _started(psutil.Process(self._popen.pid))
        try:
            write_private(self.record, json.dumps({"pid": self._popen.pid, "started": started}))
        except OSError:  # with no record, nothing could find it to stop it
            self._popen.kill()
            self._popen.wait()
            raise
        with suppress(BrokenPipeError), self._popen.stdin as pipe:  # type: ignore[union-attr]
            pipe.write(stdin.encode())

    def running(self) -> psutil.Process | None:
        if self._popen:
            self._popen.poll()  # reaps it, if it has died
        with suppress(OSError, ValueError, psutil.Error):
            record = json.loads(self.record.read_text())
            process = psutil.Process(record["pid"])
            # Process ids are reused, so the id alone proves nothing.
            if abs(_started(process) - record["started"]) < 1 and is_alive(process):
                return process
        return None

    def wait_until(self, ready: Callable[[], bool], seconds: float = 120) -> None:
        deadline = time.monotonic() + seconds
        while not ready():
            if not self.running() or time.monotonic() > deadline:
                tail = "\n".join(self.log.read_text(errors="replace").splitlines()[-8:])
                raise StartupError(f"{self.name} did not start. The end of {self.log}:\n{tail}")
            time.sleep(POLL_SECONDS)

    def ask_to_stop(self) -> None:
        if process := self.running():
            with suppress(psutil.NoSuchProcess):
                process.send_signal(self.stop_signal)

    def stop(self, *, asked: bool = False) -> None:
        """Ends it and whatever it started: politely, then by force."""
        if not self.record.exists():
            return
        if not asked:
            self.ask_to_stop()
        deadline = time.monotonic() + STOP_SECONDS
        while self.running() and time.monotonic() < deadline:
            time.sleep(POLL_SECONDS)
        survivors = self._survivors()
        for process in survivors:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        while any(map(is_alive, survivors)) and time.monotonic() < deadline + STOP_SECONDS:
            time.sleep(POLL_SECONDS)
        self.running()  # reaps it
        self.record.unlink(missing_ok=True)

    def _survivors(self) -> list[psutil.Process]:
        if process := self.running():
            return [*process.children(recursive=True), process]
        # Its children are orphans now, and only their environment says whose they were.
        return [
            process
            for process in psutil.process_iter(["environ"])
            if (process.info["environ"] or {}).get(MARKER) == str(self.record)
        ]


def is_alive(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def _started(process: psutil.Process) -> float:
    """Counted from boot, so that setting the clock does not change it."""
    return process.create_time() - psutil.boot_time()
