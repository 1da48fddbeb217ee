"""How starting up talks to the person at the terminal."""

import os
import sys


class StartupError(Exception):
    """Something that the person can mend. Shown as its message, with no traceback."""


def count_setting(name: str, default: int, unit: str, *, least: int = 1) -> int:
    value = os.environ.get(name, "").strip() or str(default)
    if not value.isdecimal() or int(value) < least:
        raise StartupError(f"{name} must be a whole number of {unit}.")
    return int(value)


def say(message: str) -> None:
    """Progress goes to standard error, so that a command's output stays its result alone."""
    print(message, file=sys.stderr, flush=True)
