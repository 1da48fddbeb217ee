"""Writes that wait for the server: bounded, and delivered one at a time, in order."""

import asyncio
import math
import random
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, field

from memory_console_client.background import background
from memory_console_client.errors import MemoryConsoleError, Refused, logger
from memory_console_client.service import within

FIRST_PAUSE = 0.1
LONGEST_PAUSE = 5.0
# A 500 may be this write's own fault, and then it must not hold up the rest for ever.
TIMEOUTS_AFTER_500 = 4


@dataclass(eq=False)
class Write:
    what: str
    send: Callable[[], Awaitable[object]]
    size: int
    thread: str | None = None
    user: str | None = None
    # What a read of this thread's working memory must take into account meanwhile.
    change: object = None
    is_whole_memory: bool = False
    settled: asyncio.Event = field(default_factory=asyncio.Event)

    def replaces(self, earlier: "Write") -> bool:
        is_same_place = (self.thread, self.user) == (earlier.thread, earlier.user)
        return self.is_whole_memory and earlier.is_whole_memory and is_same_place


def log_dropped(what: str, thread: str | None, cause: str) -> None:
    logger.warning("Dropped %s%s: %s.", what, f" of thread {thread!r}" if thread else "", cause)


class Outbox:
    """Used only on the background thread, so it needs no locks."""

    def __init__(self, *, count: int, size: int, timeout: float, exit_timeout: float) -> None:
        self.waiting: list[Write] = []
        self._most_writes = count
        self._most_bytes = size
        self._timeout = timeout
        self._exit_timeout = exit_timeout
        self._is_failing = False
        self._has_dropped = False
        self._worker: asyncio.Task[None] | None = None
        self._sending: tuple[Write, asyncio.Event] | None = None
        self._hurry = asyncio.Event()
        self._next_failure = asyncio.Event()

    def add(self, write: Write) -> None:
        kept = [earlier for earlier in self.waiting if not write.replaces(earlier)]
        size = write.size + sum(each.size for each in kept)
        if len(kept) >= self._most_writes or size > self._most_bytes:
            self._drop(write, "the queue is full")
            return
        for earlier in set(self.waiting).difference(kept):
            self._settle(earlier)
        self.waiting.append(write)
        if self._worker is None:
            self._worker = asyncio.create_task(self._work())
            background().at_exit[self.close] = self._exit_timeout

    def changes(self, thread: str) -> list[object]:
        return [write.change for write in self.waiting if write.thread == str(thread)]

    async def wait_for(self, writes: list[Write], seconds: float) -> bool:
        """Returns whether all of them have left the queue."""
        if writes:
            self._hurry.set()
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                for write in list(writes):
                    await write.settled.wait()
            return True
        return False

    async def catch_up(self, thread: str | None, user: str | None, seconds: float) -> None:
        """Lets a read see the caller's own writes, but stops waiting for them if a try fails."""
        own = [
            write
            for write in self.waiting
            if (thread and write.thread == thread) or (user and write.user == user)
        ]
        if own:
            waits = (self.wait_for(own, seconds), self._next_failure.wait())
            tasks = [asyncio.create_task(wait) for wait in waits]
            try:
                await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
            finally:
                for task in tasks:
                    task.cancel()

    async def flush(self, seconds: float) -> bool:
        is_empty = await self.wait_for(self.waiting, seconds)
        has_dropped = self._has_dropped
        self._has_dropped = False
        return is_empty and not has_dropped

    async def close(self) -> None:
        await self.wait_for(self.waiting, self._exit_timeout)
        for write in list(self.waiting):
            self._drop(write, "the server did not take it before the client closed")

    async def discard(self, thread: str | None, user: str | None) -> bool:
        """Takes out a thread's or a person's writes. Returns whether there were any."""
        of_person = [write for write in self.waiting if user and write.user == user]
        threads = {thread, *(write.thread for write in of_person)} - {None}
        discarded = [each for each in self.waiting if each.thread in threads or each in of_person]
        for write in discarded:
            self._settle(write)
        if discarded:
            logger.info("Discarded %d queued writes for an erasure.", len(discarded))
        if self._sending:
            write, attempt_ended = self._sending
            if write in discarded:
                await attempt_ended.wait()
        return bool(discarded)

    async def _work(self) -> None:
        while self.waiting:
            await self._deliver(self.waiting[0])
        self._worker = None
        self._is_failing = False
        del background().at_exit[self.close]

    async def _deliver(self, write: Write) -> None:
        pause = FIRST_PAUSE
        give_up_at = math.inf
        while not write.settled.is_set():
            self._hurry.clear()
            error = await self._attempt(write)
            if error and error.status == 500:
                give_up_at = min(give_up_at, time.monotonic() + TIMEOUTS_AFTER_500 * self._timeout)
            else:
                give_up_at = math.inf
            if error is None:
                self._is_failing = False
                self._settle(write)
            elif isinstance(error, Refused) or time.monotonic() > give_up_at:
                self._drop(write, error.cause)
            else:
                if not self._is_failing:
                    logger.warning("Writes are waiting in the queue: %s.", error.cause)
                self._is_failing = True
                self._next_failure.set()
                self._next_failure = asyncio.Event()
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._hurry.wait(), pause * random.uniform(0.5, 1))
                pause = min(pause * 2, LONGEST_PAUSE)

    async def _attempt(self, write: Write) -> MemoryConsoleError | None:
        ended = asyncio.Event()
        self._sending = (write, ended)
        try:
            async with within(self._timeout):
                await write.send()
        except MemoryConsoleError as error:
            return error
        except Exception as error:  # the worker must outlive any one write
            return Refused(type(error).__name__)
        finally:
            self._sending = None
            ended.set()
        return None

    def _drop(self, write: Write, cause: str) -> None:
        if not write.settled.is_set():
            self._has_dropped = True
            log_dropped(f"{write.what} ({write.size:,} bytes)", write.thread, cause)
            self._settle(write)

    def _settle(self, write: Write) -> None:
        write.settled.set()
        with suppress(ValueError):
            self.waiting.remove(write)
