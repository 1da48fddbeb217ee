"""The one thread of a process on which every client's logic runs.

An event loop can abandon a request at any point, which makes a deadline a true total. Blocking and
async callers both hand it coroutines, so nothing is written twice.
"""

import asyncio
import codecs
import os
import socket
import threading
import time
from collections.abc import Awaitable, Callable, Coroutine
from concurrent.futures import Future, wait
from contextlib import suppress
from multiprocessing.util import Finalize
from typing import Any, TypeVar

import httpx

T = TypeVar("T")
PAUSE_SECONDS = 5


class _Loop(asyncio.SelectorEventLoop):
    def __init__(self) -> None:
        super().__init__()
        self.look_ups = set[Future[Any]]()

    async def getaddrinfo(self, host: Any, port: Any, **options: Any) -> Any:
        """Not on the default executor: it is shut before the flush at exit, and exit awaits it."""
        found = Future[Any]()
        found.set_running_or_notify_cancel()
        self.look_ups.add(found)
        found.add_done_callback(self.look_ups.discard)

        def look_up() -> None:
            try:
                found.set_result(socket.getaddrinfo(host, port, **options))
            except Exception as error:
                found.set_exception(error)

        try:
            threading.Thread(target=look_up, daemon=True).start()
        except RuntimeError:  # some Pythons start no thread during exit
            look_up()
        return await asyncio.wrap_future(found)


class Background:
    def __init__(self) -> None:
        self.http = httpx.AsyncClient(timeout=None)
        # What to finish at exit, with the seconds that each may take.
        self.at_exit: dict[Callable[[], Awaitable[None]], float] = {}
        self._loop = _Loop()
        codecs.lookup("idna")  # or a look-up's thread imports it, perhaps during a fork
        threading.Thread(target=self._loop.run_forever, name="memory-console", daemon=True).start()
        # Unlike atexit, this also runs when a multiprocessing worker ends.
        Finalize(None, self._finish, exitpriority=0)

    def submit(self, work: Coroutine[Any, Any, T]) -> Future[T]:
        return asyncio.run_coroutine_threadsafe(work, self._loop)

    def pause_while(self, held: threading.Lock) -> None:
        paused = threading.Event()

        def pause() -> None:
            paused.set()
            while held.locked():
                time.sleep(0.001)

        self._loop.call_soon_threadsafe(pause)
        paused.wait(PAUSE_SECONDS)
        # A look-up that takes longer is waiting for the network, and holds no lock meanwhile.
        wait(self._loop.look_ups.copy(), PAUSE_SECONDS)

    def _finish(self) -> None:
        async def together() -> None:
            await asyncio.gather(*(finish() for finish in list(self.at_exit)))

        with suppress(TimeoutError):
            self.submit(together()).result(max(self.at_exit.copy().values(), default=0) + 1)


# A parent's stays referenced in its child: collecting it would disturb the sockets they share.
_of_process: dict[int, Background] = {}
_starting = threading.Lock()


def background() -> Background:
    if os.getpid() not in _of_process:
        with _starting:
            if os.getpid() not in _of_process:
                _of_process[os.getpid()] = Background()
    return _of_process[os.getpid()]


def _before_fork() -> None:
    """A lock held at a fork, such as an import's or the resolver's, stays held in the child."""
    _starting.acquire()
    if running := _of_process.get(os.getpid()):
        running.pause_while(_starting)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_before_fork, after_in_parent=_starting.release, after_in_child=_starting.release
    )


async def in_background(work: Coroutine[Any, Any, T]) -> T:
    return await asyncio.wrap_future(background().submit(work))
