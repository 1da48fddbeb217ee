"""What each of our processes sets for itself, before its heavy imports."""

import atexit
import ctypes
import gc
import os
import platform

OBJECTS_BETWEEN_COLLECTIONS = 50_000
# mallopt's M_TRIM_THRESHOLD, M_MMAP_THRESHOLD and M_ARENA_MAX.
MALLOC_OPTIONS = {-1: 4 << 20, -3: 1 << 20, -8: 2}


def tune_process() -> None:
    # At Python's own threshold, a quarter of starting up goes on searching modules for garbage.
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)  # and it would search them all again to exit
    # Our matrices are small, and numpy's threads spin on every core after each product.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")  # as do torch's
    if platform.libc_ver()[0] == "glibc":
        # Left alone, it gives each thread a heap, and lets them keep more once a model is loaded.
        for option, value in MALLOC_OPTIONS.items():
            ctypes.CDLL(None).mallopt(option, value)
