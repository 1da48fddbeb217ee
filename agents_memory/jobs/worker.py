"""A worker's threads: a runner and its bypass for each queue, and one that watches over them.

A queue's thread sleeps until it is woken: by a message, or by the watcher, which looks at all the
queues in one query every few seconds. So work goes on without Redis, a lost message costs only that
wait, and an idle worker asks next to nothing of the database.
"""

import logging
import threading
import time
from collections.abc import Callable, Iterable
from functools import partial
from itertools import compress
from typing import Any

from django.db import connection, transaction
from django.db.models import BooleanField, ExpressionWrapper

from agents_memory.jobs.heartbeats import save_heartbeats
from agents_memory.jobs.queue import Queue
from agents_memory.jobs.runner import Bypass, Runner
from agents_memory.models import Integration

POLL_SECONDS, BEAT_SECONDS = 3, 8

logger = logging.getLogger(__name__)


class Worker:
    def __init__(self, queues: Iterable[Queue[Any]]) -> None:
        watcher = _Loop("watcher", self._watch, every=POLL_SECONDS)
        self._runners = {queue.name: Runner(queue, on_change=watcher.wake) for queue in queues}
        self._loops = {watcher.name: watcher}
        for queue, runner in self._runners.items():
            for name, each in ((queue, runner), (f"{queue} bypass", Bypass(runner))):
                self._loops[name] = _Loop(name, partial(_work, each))
        self._reported: list[tuple[str | None, bool]] = []
        self._reported_at = 0.0

    def start(self) -> None:
        for loop in self._loops.values():
            loop.start()

    def wake(self, queue: str) -> None:
        if runner := self._runners.get(queue):
            self._loops[queue].wake()
            if runner.held_up_by:
                self._loops[f"{queue} bypass"].wake()

    def stop(self) -> None:
        """Waits for the batches that are in hand."""
        for loop in self._loops.values():
            loop.ask_to_stop()
        for loop in self._loops.values():
            if loop.is_alive():
                loop.join()

    def _watch(self) -> bool:
        """It keeps its connection, since the pool's check of one would be a transaction too."""
        with transaction.atomic():
            has_work = [
                ExpressionWrapper(runner.has_work(), BooleanField())
                for runner in self._runners.values()
            ]
            for row in Integration.objects.values_list(*has_work).distinct():
                for queue in compress(self._runners, row):
                    self.wake(queue)
            self._beat()
        return False

    def _beat(self) -> None:
        heartbeats = [runner.heartbeat() for runner in self._runners.values()]
        states = [(each.problem, each.has_backlog) for each in heartbeats]
        if states != self._reported or time.monotonic() > self._reported_at + BEAT_SECONDS:
            save_heartbeats(heartbeats)
            self._reported, self._reported_at = states, time.monotonic()


def _work(runner: Runner[Any]) -> bool:
    try:
        return runner.run_for_a_while()
    finally:
        connection.close()  # back to the pool


class _Loop(threading.Thread):
    def __init__(self, name: str, step: Callable[[], bool], *, every: float | None = None) -> None:
        """`step` returns whether it has more to do at once."""
        super().__init__(name=name, daemon=True)
        self._step, self._every = step, every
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
                self._woken.wait(self._every)
                self._woken.clear()
        connection.close()

    def _try_step(self) -> bool:
        try:
            return self._step()
        except Exception:
            logger.exception("The worker's %s thread failed, and will try again.", self.name)
            connection.close()  # the pool replaces it if it is broken
            return False
