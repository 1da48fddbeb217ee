"""The product's settings, in an environment that cannot lead to a real install.

They name no database. The fixtures of tests/db and tests/system connect Django to theirs.
"""

import os
import tempfile
from pathlib import Path

from benchmarks.throwaway import isolated_environment
from memory_console.tuning import tune_process

_home = tempfile.TemporaryDirectory(prefix="memory tests ")  # removed when Python exits
_environment = isolated_environment(Path(_home.name))
os.environ.clear()
os.environ.update(
    _environment,
    DJANGO_SETTINGS_MODULE=__name__,
    DJANGO_ALLOW_ASYNC_UNSAFE="1",  # Playwright keeps an event loop on the tests' thread
)
tune_process()

from memory_console.settings import *  # noqa: E402, F403 - reads the environment above

# Messages that wake workers stay in this process.
REDIS_URL = "memory://"
PASSWORD_HASHERS = ["tests.hashing.QuickScrypt"]
