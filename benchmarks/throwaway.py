"""An install in a temporary home, whose parts a benchmark or a test may kill."""

import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, Self, TypeVar

import httpx
import psutil
import psycopg

from memory_console.embedded.process import Child, is_alive
from memory_console.embedded.programs import programs_folder
from memory_console.embedded.servers import Postgres, Redis
from memory_console.home import Home
from memory_console.parts import PARTS, part_command

T = TypeVar("T")

CHILDREN = ("postgres", "redis", *PARTS)
PROGRAM = (sys.executable, "-m", "memory_console")
PATIENCE_SECONDS = 240


def wait_for(check: Callable[[], T], what: str, seconds: float = PATIENCE_SECONDS) -> T:
    began = time.monotonic()
    while True:
        with suppress(httpx.HTTPError):
            if result := check():
                return result
        waited = time.monotonic() - began
        if waited > seconds:
            raise TimeoutError(f"Waited {seconds} s for {what}.")
        # Less often as it goes on, since asking takes the cores from what is awaited.
        time.sleep(min(0.1 + waited / 4, 0.5))


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


def isolated_environment(home: Path) -> dict[str, str]:
    """The downloads are shared. Nothing else may lead to a real install's servers."""
    return {
        "HF_HOME": str(Path.home() / ".cache/huggingface"),
        **{
            name: value
            for name, value in os.environ.items()
            if not name.startswith(("MEMORY_", "DJANGO_"))
            and name not in ("DATABASE_URL", "REDIS_URL")
        },
        "MEMORY_HOME": str(home),
        "MEMORY_PROGRAMS": str(programs_folder(Home.default())),
        "MEMORY_UPGRADE_DAYS": "0",
        "PYTHON_DOTENV_DISABLED": "1",
    }


class Throwaway(ExitStack):
    def __init__(self, home: Path, program: Sequence[str | Path] = PROGRAM) -> None:
        super().__init__()
        self.home = home
        self.program = program
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.log = home / "terminal.log"
        self.environment = isolated_environment(home)
        self.process: subprocess.Popen[bytes] | None = None
        self._seen: set[psutil.Process] = set()
        self.callback(self.stop)

    def run(
        self, *arguments: object, status: int = 0, **environment: str
    ) -> subprocess.CompletedProcess[str]:
        result = subprocess.run(
            [*self.program, *map(str, arguments)],
            env=self.environment | environment,
            cwd=self.home.parent,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=PATIENCE_SECONDS,
        )
        assert result.returncode == status, result.stderr
        assert "Traceback" not in result.stderr, result.stderr
        return result

    def up(self, *arguments: str, **environment: str) -> Self:
        self.home.mkdir(exist_ok=True)
        with self.log.open("w") as terminal:
            process = self.process = subprocess.Popen(
                [*self.program, "up", "--port", str(self.port), *arguments],
                env=self.environment | environment,
                cwd=self.home.parent,
                stdout=terminal,
                stderr=terminal,
            )
        wait_for(lambda: "Ctrl-C" in self.output or process.poll() is not None, "`up` to start")
        assert process.poll() is None, self.output
        return self

    @property
    def output(self) -> str:
        return self.log.read_text()

    def stop(self, how: int = signal.SIGTERM) -> int | None:
        if not self.process:
            return None
        self.process.send_signal(how)
        return self.process.wait(60)

    def stops_cleanly(self) -> bool:
        """On Ctrl-C, leaving no process that it was ever seen to have."""
        self.processes()
        return self.stop(signal.SIGINT) == 0 and not any(map(is_alive, self._seen))

    @property
    def database_url(self) -> str:
        return Postgres(Home(self.home)).url

    @property
    def redis_url(self) -> str:
        return Redis(Home(self.home)).url

    @property
    def servers(self) -> dict[str, str]:
        """The settings that lead another process to this install's Postgres and Redis."""
        return {"DATABASE_URL": self.database_url, "REDIS_URL": self.redis_url}

    def database(self) -> psycopg.Connection[tuple[Any, ...]]:
        return psycopg.connect(self.database_url, autocommit=True)

    def new_key(self, integration: str) -> str:
        scopes = "--scopes=read,write,erase,configure"
        return self.run("createkey", f"--integration={integration}", scopes).stdout.strip()

    def sign_in(self, operator: str, password: str) -> dict[str, str]:
        """Returns the headers of their browser."""
        with httpx.Client(base_url=self.url) as browser:
            token = browser.get("/sign-in").cookies["memory_console_csrf"]
            form = {"username": operator, "password": password, "csrfmiddlewaretoken": token}
            browser.post("/sign-in", data=form)
            return {"Cookie": "; ".join(map("=".join, browser.cookies.items()))}

    def beside(self, *command: str, **environment: str) -> subprocess.Popen[bytes]:
        """Starts one more process on the install's servers, until the install is left."""
        process = self.enter_context(
            subprocess.Popen(
                command,
                env=self.environment | self.servers | environment,
                stdout=subprocess.DEVNULL,
            )
        )
        self.callback(process.terminate)
        return process

    @contextmanager
    def second_web_server(
        self, module: str = "memory_console.wsgi", **environment: str
    ) -> Iterator[str]:
        """Its URL. `module` has the WSGI application."""
        port = free_port()
        *server, _ = part_command("web", host="127.0.0.1", port=port)
        command = [each for each in server if each != "-P"]
        web = self.beside(*command, f"{module}:application", **environment)
        url = f"http://127.0.0.1:{port}"
        wait_for(lambda: httpx.get(f"{url}/healthz").is_success, "the second web server")
        yield url
        web.terminate()
        web.wait()

    @contextmanager
    def paused(self, name: str) -> Iterator[None]:
        child = self.child(name)
        assert child
        child.suspend()
        try:
            yield
        finally:
            child.resume()

    def child(self, name: str) -> psutil.Process | None:
        return Child(Home(self.home), name).running()

    def processes(self, *names: str) -> list[psutil.Process]:
        """Of these parts, or of all: each one's own first, and then those that it started."""
        found = []
        for leader in filter(None, map(self.child, names or CHILDREN)):
            with suppress(psutil.NoSuchProcess):
                found += [leader, *leader.children(recursive=True)]
        self._seen.update(found)
        return found

    def is_whole(self) -> bool:
        return all(map(self.processes, CHILDREN)) and httpx.get(f"{self.url}/healthz").is_success


@contextmanager
def throwaway(*, is_started: bool = True, **settings: str) -> Iterator[Throwaway]:
    with (
        tempfile.TemporaryDirectory(prefix="memory-benchmark-") as folder,
        Throwaway(Path(folder).resolve() / "home") as install,
    ):
        yield install.up(**settings) if is_started else install
