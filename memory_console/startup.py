"""How starting up talks to the person at the terminal."""

import sys


class StartupError(Exception):
    """Something that the person can mend. Shown as its message, with no traceback."""


def say(message: str) -> None:
    """Progress goes to standard error, so that a command's output stays its result alone."""
    print(message, file=sys.stderr, flush=True)
