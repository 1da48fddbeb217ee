"""Gives memory back after a large job.

A database connection keeps buffers the size of the largest value that it ever carried, at both of
its ends. Python keeps what is in a cycle, and malloc keeps what is freed below something in use.
"""

import ctypes
import gc
import platform
import threading
import time
from functools import cache

import psutil
from django.db import connection

CHECK_SECONDS = 3
NOTABLE_BYTES = 32 * 2**20


@cache
def keep_tidy() -> None:
    """From the first call on."""
    threading.Thread(target=_watch, name="tidying", daemon=True).start()


def _watch() -> None:
    process = psutil.Process()
    settled, may_have_more = process.memory_info().rss, False
    while True:
        time.sleep(CHECK_SECONDS)
        has_changed = abs(process.memory_info().rss - settled) > NOTABLE_BYTES
        if has_changed or may_have_more:
            tidy()
            # Once more after a change, since the job may not have ended yet.
            settled, may_have_more = process.memory_info().rss, has_changed


def tidy() -> None:
    connection.pool.drain()  # type: ignore[attr-defined]  # those in use go when they come back
    gc.collect()
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)
