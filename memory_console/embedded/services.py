"""Shares one home's servers between commands: the first starts them, the last stops them."""

import fcntl
import os
import signal
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from memory_console.embedded.process import Child
from memory_console.embedded.servers import Postgres, Redis, Server
from memory_console.home import Home
from memory_console.parts import PARTS

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


@contextmanager
def services(home: Home) -> Iterator[list[Server]]:
    """Points DATABASE_URL and REDIS_URL, where they are unset, at running embedded servers."""
    kinds = (Postgres, Redis)
    servers: list[Server] = [kind(home) for kind in kinds if not os.environ.get(kind.variable)]
    if not servers:
        yield []
        return
    membership = ExitStack()
    try:
        with home.lock("servers"):
            membership.enter_context(home.lock("users", fcntl.LOCK_SH))
            for server in servers:
                if not server.child.running():
                    server.choose_port()
                    server.start()
                server.child.wait_until(server.ready)
                os.environ[server.variable] = server.url
        yield servers
    finally:
        with uninterrupted(), home.lock("servers"):
            membership.close()
            with suppress(BlockingIOError), home.lock("users", fcntl.LOCK_EX | fcntl.LOCK_NB):
                # With no user left, any part that still runs belongs to an `up` that was killed.
                stop_parts([Child(home, part) for part in PARTS])
                for server in reversed(servers):
                    server.child.stop()
        for server in servers:
            os.environ.pop(server.variable, None)


def stop_parts(parts: list[Child]) -> None:
    for part in parts:
        part.ask_to_stop()
    for part in parts:
        part.stop(asked=True)


@contextmanager
def uninterrupted() -> Iterator[None]:
    """A second Ctrl-C must not leave servers behind."""
    handlers = {number: signal.signal(number, signal.SIG_IGN) for number in STOP_SIGNALS}
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
