"""A worker's threads: one for each queue, and one for the heartbeats.

Each waits for a few seconds or until it is woken, whichever is sooner. So work goes on without
Redis, and a lost message costs only that wait.
"""

import logging
import threading
from collections.abc import Callable, Iterable
from typing import Any

from django.db import connection

from agents_memory.jobs.heartbeats import save_heartbeats
from agents_memory.jobs.queue import Queue
from agents_memory.jobs.runner import Runner

POLL_SECONDS = 3

logger = logging.getLogger(__name__)


class Worker:
    def __init__(self, queues: Iterable[Queue[Any]]) -> None:
        beating = _Loop("heartbeat", self._beat)
        self._runners = [Runner(queue, on_change=beating.wake) for queue in queues]
        self._loops = {beating.name: beating}
        for runner in self._runners:
            self._loops[runner.queue.name] = _Loop(runner.queue.name, runner.run_for_a_while)

    def start(self) -> None:
        for loop in self._loops.values():
            loop.start()

    def wake(self, queue: str) -> None:
        if queue in self._loops:
            self._loops[queue].wake()

    def stop(self) -> None:
        """Waits for the batches that are in hand."""
        for loop in self._loops.values():
            loop.ask_to_stop()
        for loop in self._loops.values():
            if loop.is_alive():
                loop.join()

    def _beat(self) -> bool:
        save_heartbeats(runner.heartbeat() for runner in self._runners)
        return False


class _Loop(threading.Thread):
    def __init__(self, name: str, step: Callable[[], bool]) -> None:
        """`step` returns whether it has more to do at once."""
        super().__init__(name=name, daemon=True)
        self._step = step
        self._woken = threading.Event()
        self._is_stopping = False

    def wake(self) -> None:
        self._woken.set()

    def ask_to_stop(self) -> None:
        self._is_stopping = True
        self.wake()

    def run(self) -> None:
        while not self._is_stopping:
            if not self._try_step():
                self._woken.wait(POLL_SECONDS)
                self._woken.clear()

    def _try_step(self) -> bool:
        try:
            return self._step()
        except Exception:
            logger.exception("The worker's %s thread failed, and will try again.", self.name)
            return False
        finally:
            connection.close()  # back to the pool, which replaces it if it is broken
