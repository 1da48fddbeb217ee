"""Looks at a home's `up` from outside, and starts and stops nothing."""

import fcntl
import os
from contextlib import suppress
from pathlib import Path

from memory_console.embedded.servers import Postgres, Redis
from memory_console.home import Home


def url_file(home: Home) -> Path:
    """Where `up` leaves its address, which its options chose."""
    return home.folder("run") / "url"


def up_is_running(home: Home) -> bool:
    with suppress(BlockingIOError), home.lock("up", fcntl.LOCK_SH | fcntl.LOCK_NB):
        return False
    return True


def point_at_up(home: Home) -> None:
    """Sets the addresses that are unset to those of a running `up`, alive or not."""
    if not up_is_running(home):
        return
    with suppress(FileNotFoundError):  # it is still starting
        for kind in (Postgres, Redis):
            os.environ[kind.variable] = os.environ.get(kind.variable) or kind(home).url
        os.environ["MEMORY_URL"] = os.environ.get("MEMORY_URL") or url_file(home).read_text()
