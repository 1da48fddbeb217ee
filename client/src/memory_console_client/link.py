"""A client's settings, and its policy on failure: degrade and queue, or be strict."""

import os
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import TypeVar

from memory_console_client.errors import MemoryConsoleError, Refused, logger
from memory_console_client.outbox import Outbox, Write, log_dropped
from memory_console_client.service import Service, within

T = TypeVar("T")
DEFAULT_URL = "http://127.0.0.1:8000"


class Link:
    def __init__(
        self,
        agent: str,
        *,
        url: str | None = None,
        key: str | None = None,
        strict: bool = False,
        deadline: float = 2.0,
        timeout: float = 15.0,
        exit_timeout: float = 5.0,
        queue_size: int = 1000,
        queue_bytes: int = 64 * 2**20,
    ) -> None:
        """`url` and `key` default to MEMORY_URL and MEMORY_KEY.

        A read takes at most `deadline` seconds; an erasure, or one try at a write, `timeout`.
        """
        url = url or os.environ.get("MEMORY_URL") or DEFAULT_URL
        key = os.environ.get("MEMORY_KEY", "") if key is None else key
        self.service = Service(url, key.strip(), agent)
        self.strict = strict
        self.deadline = deadline
        self.timeout = timeout
        self._outboxes: dict[int, Outbox] = {}
        self._new_outbox = partial(
            Outbox, count=queue_size, size=queue_bytes, timeout=timeout, exit_timeout=exit_timeout
        )

    @property
    def outbox(self) -> Outbox:
        """A forked child starts with an empty one: its parent sends what was waiting."""
        if os.getpid() not in self._outboxes:
            self._outboxes[os.getpid()] = self._new_outbox()
        return self._outboxes[os.getpid()]

    async def read(
        self,
        what: str,
        fetch: Callable[[], Awaitable[T]],
        otherwise: T,
        *,
        thread: str | None = None,
        user: str | None = None,
    ) -> T:
        try:
            async with within(self.deadline):
                await self.outbox.catch_up(name_of(thread), name_of(user), self.deadline / 2)
                return await fetch()
        except MemoryConsoleError as error:
            if self.strict:
                raise
            logger.warning("Going on without %s: %s.", what, error.cause)
            return otherwise

    async def write(self, write: Write) -> None:
        if self.strict:
            async with within(self.timeout):
                await write.send()
        else:
            write.thread = name_of(write.thread)
            write.user = name_of(write.user)
            self.outbox.add(write)

    @contextmanager
    def preparing(self, what: str, thread: str | None) -> Iterator[None]:
        """A write that cannot even be put into a request is dropped as a refused one is."""
        try:
            yield
        except Refused as error:
            if self.strict:
                raise
            log_dropped(what, thread, error.cause)


def name_of(identifier: object) -> str | None:
    """To the server, person 7 and person "7" are one."""
    return None if identifier is None else str(identifier)
