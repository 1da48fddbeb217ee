"""Keeps a worker going when no message reaches it.

Redis or the scheduler may be down, and Celery can stay deaf after it has lost its broker.
"""

import logging
import threading
import time
from typing import Any

from django.db import connection

from agents_memory.jobs.runner import Queue

# Several of the scheduler's sweeps, and well within the silence that the console reports.
QUIET_SECONDS = 8
POLL_SECONDS = 2
logger = logging.getLogger(__name__)


class Fallback(threading.Thread):
    def __init__(self, queue: Queue[Any]) -> None:
        super().__init__(daemon=True)
        self.queue = queue
        self.heard_a_message()

    def heard_a_message(self) -> None:
        self._quiet_from = time.monotonic() + QUIET_SECONDS

    def run(self) -> None:
        while True:
            if time.monotonic() < self._quiet_from or not self._work():
                time.sleep(POLL_SECONDS)

    def _work(self) -> bool:
        try:
            return self.queue.work_for_a_while()
        except Exception:
            logger.exception("A sweep of the %s queue failed.", self.queue.name)
            return False
        finally:
            connection.close()  # back to the pool, which replaces it if it is broken
