"""`up`: starts every process, restarts one that dies, and stops them all."""

import errno
import fcntl
import os
import time
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass
from functools import partial
from http.client import HTTPConnection, HTTPException

from memory_console.embedded import upgrading
from memory_console.embedded.preparing import prepare, tables_are_current
from memory_console.embedded.process import Child
from memory_console.embedded.servers import LOOPBACK, Server, bind_error
from memory_console.embedded.services import services, stop_parts, uninterrupted
from memory_console.embedded.watching import url_file
from memory_console.home import Home, write_private
from memory_console.parts import PARTS, part_command
from memory_console.startup import StartupError, say

EVERY_ADDRESS = {"0.0.0.0": LOOPBACK, "::": "::1"}
LONGEST_PAUSE_SECONDS = 30
WATCH_SECONDS = 0.5


@dataclass
class Supervised:
    child: Child
    start: Callable[[], None]
    pause: float = 0
    started_at: float = 0

    def restart_if_dead(self) -> None:
        age = time.monotonic() - self.started_at
        if self.child.running() or age < self.pause:
            return
        # One that keeps dying young is restarted less and less often.
        died_young = age < self.pause + 10
        self.pause = min(self.pause * 2 + 1, LONGEST_PAUSE_SECONDS) if died_young else 0
        self.started_at = time.monotonic()
        _say_if_possible(f"{self.child.name} stopped; restarting it. Its log is {self.child.log}")
        try:
            self.start()
        except (StartupError, OSError) as error:  # such as a full disk, which may pass
            _say_if_possible(str(error))


def _say_if_possible(message: str) -> None:
    with suppress(OSError):  # the terminal may be gone, or a file on a full disk
        say(message)


def up(home: Home, *, host: str, port: int, demo: bool) -> None:
    with ExitStack() as stack:
        try:
            stack.enter_context(home.lock("up", fcntl.LOCK_EX | fcntl.LOCK_NB))
        except BlockingIOError:
            raise StartupError(
                f"Memory Console is already running from {home.path}. "
                "Stop that one first, or set MEMORY_HOME to another folder."
            ) from None
        parts = [Child(home, part) for part in PARTS]
        stop_parts(parts)  # what a killed `up` left
        _check_port(host, port)
        servers = stack.enter_context(services(home))
        stack.callback(_shut_down, [*parts, Child(home, upgrading.CHILD)])

        local_host = EVERY_ADDRESS.get(host, host)
        os.environ["MEMORY_HOME"] = str(home.path)
        os.environ["MEMORY_URL"] = os.environ.get("MEMORY_URL") or _url(local_host, port)
        write_private(url_file(home), os.environ["MEMORY_URL"])
        if host in EVERY_ADDRESS:
            os.environ.setdefault("MEMORY_ALLOWED_HOSTS", "*")

        web, *background = (
            Supervised(part, partial(part.spawn, part_command(part.name, host=host, port=port)))
            for part in parts
        )
        can_start_early = tables_are_current()
        if can_start_early:
            web.start()
        how_to_sign_in = prepare(demo=demo)
        if not can_start_early:
            web.start()
        web.child.wait_until(partial(_is_healthy, local_host, port))
        # Only now, so that they take no core from what agents are waiting for.
        for part in background:
            part.start()
        if servers:
            upgrading.start_if_due(home)
        supervised = [
            Supervised(server.child, partial(_restart_server, server)) for server in servers
        ]
        supervised += [web, *background]
        print(f"\nMemory Console is running at {os.environ['MEMORY_URL']}")
        print(f"{how_to_sign_in}\nData and logs: {home.path}\nPress Ctrl-C to stop.", flush=True)
        while True:
            time.sleep(WATCH_SECONDS)
            for process in supervised:
                process.restart_if_dead()


def _url(host: str, port: int) -> str:
    is_ipv6 = ":" in host
    return f"http://[{host}]:{port}" if is_ipv6 else f"http://{host}:{port}"


def _check_port(host: str, port: int) -> None:
    error = bind_error(host, port)
    if error and error.errno == errno.EADDRINUSE:
        raise StartupError(f"Port {port} is already in use. Choose another with --port.")
    if error:
        raise StartupError(
            f"Cannot listen on {host}:{port}: {error.strerror}. Check --host and --port."
        )


def _restart_server(server: Server) -> None:
    with server.home.lock("servers"):
        if not server.child.running():
            server.start()


def _is_healthy(host: str, port: int) -> bool:
    with suppress(OSError, HTTPException), closing(HTTPConnection(host, port, timeout=5)) as web:
        web.request("GET", "/healthz")
        return web.getresponse().status == 200
    return False


def _shut_down(parts: list[Child]) -> None:
    with uninterrupted():
        _say_if_possible("Stopping...")
        stop_parts(parts)
