"""What each of our processes sets for itself, before its heavy imports."""

import atexit
import gc
import os

OBJECTS_BETWEEN_COLLECTIONS = 50_000


def tune_process() -> None:
    # At Python's own threshold, a quarter of starting up goes on searching modules for garbage.
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)  # and it would search them all again to exit
    # Our matrices are small, and numpy's threads spin on every core after each product.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")  # as do torch's
