"""Tells a full disk from the database's other troubles."""

import errno
import shutil
from contextlib import suppress

from django.conf import settings
from django.db import InterfaceError, OperationalError
from psycopg.errors import DiskFull

DISK_IS_FULL = "The disk is full. Free some space, and work goes on by itself."
# Postgres stops if it cannot make a file for its log, which takes 16 MiB.
FULL_BELOW_BYTES = 32 * 2**20


def is_from_full_disk(error: BaseException | None) -> bool:
    if isinstance(error, OSError):
        return error.errno in (errno.ENOSPC, errno.EDQUOT)
    if isinstance(error, OperationalError | InterfaceError):
        return isinstance(error.__cause__, DiskFull) or own_disk_is_full()
    return False


def own_disk_is_full() -> bool:
    """That of the embedded Postgres, which cannot say so itself once it has stopped."""
    with suppress(OSError):
        return shutil.disk_usage(settings.MEMORY_DATABASE_FOLDER).free < FULL_BELOW_BYTES
    return False
