"""Gives memory back after a large job.

A database connection keeps buffers the size of the largest value that it ever carried, at both of
its ends. Python keeps what is in a cycle, and malloc keeps what is freed below something in use.
"""

import ctypes
import gc
import platform
import threading
import time

import psutil
from django.db import connection

CHECK_SECONDS = 3
NOTABLE_BYTES = 32 * 2**20
# Tidying delays the work in hand, so it waits this long for a check with so little CPU time.
PATIENCE_SECONDS, IDLE_CPU_SECONDS = 30, 0.1


def keep_tidy() -> None:
    """Call it once the code is loaded, which no collection then has to search."""
    gc.freeze()
    threading.Thread(target=_watch, name="tidying", daemon=True).start()


def _watch() -> None:
    process = psutil.Process()
    settled, was_busy = 0, False  # so that what loading the models left over goes too
    while True:
        time.sleep(CHECK_SECONDS)
        has_changed = abs(process.memory_info().rss - settled) > NOTABLE_BYTES
        if has_changed or was_busy:
            # Then once more, since the job may not have ended yet.
            was_busy = not _becomes_idle() and has_changed
            tidy()
            settled = process.memory_info().rss


def _becomes_idle() -> bool:
    for _ in range(PATIENCE_SECONDS // CHECK_SECONDS):
        before = time.process_time()
        time.sleep(CHECK_SECONDS)
        if time.process_time() - before < IDLE_CPU_SECONDS:
            return True
    return False


def tidy() -> None:
    connection.pool.drain()  # type: ignore[attr-defined]  # those in use go when they come back
    gc.collect()
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)
