"""The two faces of one set of operations: one blocks, the other is awaited."""

from collections.abc import Callable, Coroutine
from functools import wraps
from typing import Any, Concatenate, ParamSpec, Self, TypeVar

from memory_console_client import erasing, reading, writing
from memory_console_client.background import background, in_background
from memory_console_client.link import Link

P = ParamSpec("P")
T = TypeVar("T")


def blocking(
    operation: Callable[Concatenate[Link, P], Coroutine[Any, Any, T]],
) -> Callable[Concatenate[Link, P], T]:
    @wraps(operation)
    def method(link: Link, /, *args: P.args, **kwargs: P.kwargs) -> T:
        return background().submit(operation(link, *args, **kwargs)).result()

    return method


def awaitable(
    operation: Callable[Concatenate[Link, P], Coroutine[Any, Any, T]],
) -> Callable[Concatenate[Link, P], Coroutine[Any, Any, T]]:
    @wraps(operation)
    async def method(link: Link, /, *args: P.args, **kwargs: P.kwargs) -> T:
        return await in_background(operation(link, *args, **kwargs))

    return method


class Memory(Link):
    """One agent's memory. Make one and share it: it is safe across threads and forks."""

    record = blocking(writing.record)
    recall = blocking(reading.recall)
    context = blocking(reading.context)
    working_memory = blocking(reading.working_memory)
    save_working_memory = blocking(writing.save_working_memory)
    clear_working_memory = blocking(writing.clear_working_memory)
    remember = blocking(writing.remember)
    facts = blocking(reading.facts)
    search = blocking(reading.search)
    core = blocking(reading.core)
    set_core = blocking(writing.set_core)
    link_alias = blocking(writing.link_alias)
    unlink_alias = blocking(writing.unlink_alias)
    forget = blocking(erasing.forget)
    erase_thread = blocking(erasing.erase_thread)
    erase_user = blocking(erasing.erase_user)
    flush = blocking(writing.flush)
    close = blocking(writing.close)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class AsyncMemory(Link):
    """`Memory` for asyncio. It belongs to no one event loop."""

    record = awaitable(writing.record)
    recall = awaitable(reading.recall)
    context = awaitable(reading.context)
    working_memory = awaitable(reading.working_memory)
    save_working_memory = awaitable(writing.save_working_memory)
    clear_working_memory = awaitable(writing.clear_working_memory)
    remember = awaitable(writing.remember)
    facts = awaitable(reading.facts)
    search = awaitable(reading.search)
    core = awaitable(reading.core)
    set_core = awaitable(writing.set_core)
    link_alias = awaitable(writing.link_alias)
    unlink_alias = awaitable(writing.unlink_alias)
    forget = awaitable(erasing.forget)
    erase_thread = awaitable(erasing.erase_thread)
    erase_user = awaitable(erasing.erase_user)
    flush = awaitable(writing.flush)
    close = awaitable(writing.close)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()
