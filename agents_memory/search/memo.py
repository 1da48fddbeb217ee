"""Remembers what was read about a snapshot's texts, for as long as the snapshot holds."""

from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Mapping
from typing import Any, TypeVar

K = TypeVar("K", bound=Hashable)
V = TypeVar("V")


class Memo:
    """Only for what cannot change unless the corpus's version does. See search.changes."""

    def __init__(self) -> None:
        self._by_topic: dict[Hashable, dict[Any, Any]] = defaultdict(dict)

    def each(
        self, topic: Hashable, keys: Collection[K], read: Callable[[list[K]], Mapping[K, V]]
    ) -> dict[K, V]:
        """`read` is given the keys that are new. Any that it leaves out is left out here too."""
        known = self._by_topic[topic]
        if missing := [key for key in keys if key not in known]:
            known.update({**dict.fromkeys(missing), **read(missing)})
        return {key: known[key] for key in keys if known[key] is not None}

    def one(self, topic: Hashable, read: Callable[[], V]) -> V:
        return self.each(topic, [None], lambda _: {None: read()})[None]
