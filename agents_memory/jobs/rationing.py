"""Lets a queue's runner and its bypass share a pool of threads."""

import threading
from collections.abc import Callable
from concurrent.futures import Executor, Future
from typing import ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")


class Rationed(Executor):
    """Takes only so many tasks at a time from each caller, so that none waits for a whole batch."""

    def __init__(self, threads: Executor, at_once: int) -> None:
        self._threads, self._at_once = threads, at_once
        self._callers = threading.local()

    def submit(self, task: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> Future[T]:
        room = vars(self._callers).setdefault("room", threading.Semaphore(self._at_once))
        room.acquire()
        future = self._threads.submit(task, *args, **kwargs)
        future.add_done_callback(lambda _: room.release())
        return future
