"""A long list of messages, decoded only where it is read."""

from collections.abc import Callable, Iterator, Sequence
from typing import overload

from agents_memory.messages.message import Message

PAGE_SIZE = 1000


class PagedMessages(Sequence[Message]):
    def __init__(self, count: int, read: Callable[[int, int], list[Message]]) -> None:
        """`read` decodes the messages from one index up to another."""
        self._indexes, self._read = range(count), read
        self._pages: dict[int, list[Message]] = {}

    def __len__(self) -> int:
        return len(self._indexes)

    def __iter__(self) -> Iterator[Message]:
        for start in self._indexes[::PAGE_SIZE]:
            yield from self._page(start)

    @overload
    def __getitem__(self, index: int) -> Message: ...
    @overload
    def __getitem__(self, index: slice) -> list[Message]: ...
    def __getitem__(self, index: int | slice) -> Message | list[Message]:
        if isinstance(index, slice):
            return [self[each] for each in self._indexes[index]]
        index = self._indexes[index]
        return self._page(index - index % PAGE_SIZE)[index % PAGE_SIZE]

    def _page(self, start: int) -> list[Message]:
        if start not in self._pages:
            self._pages[start] = self._read(start, start + PAGE_SIZE)
        return self._pages[start]
