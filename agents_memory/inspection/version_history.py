"""What the versions of a thread's working memory say together: when each turn fell out."""

import threading
from collections.abc import Iterable
from itertools import groupby
from typing import NamedTuple

from cachetools import LRUCache, cached

from agents_memory.conversations.versions import read_versions
from agents_memory.inspection.alignment import align
from agents_memory.inspection.rows import LOST, PRESENT
from agents_memory.messages import decode_payload
from agents_memory.models import Thread, WorkingMemory

MOST_REMEMBERED = 5000
# A version may be saved a little before its turns are. Later ones no longer change its alignment.
TURNS_AFTER = 20


class Contents(NamedTuple):
    lost: list[range]
    # The latest turn that it holds, or 0.
    last_seq: int


class Departure(NamedTuple):
    seqs: range
    version: int
    # Otherwise they were out already in the earliest version that can be compared.
    is_exact: bool


def _cache_key(thread: Thread, memory: WorkingMemory) -> tuple[object, ...]:
    turn_count = min(thread.turn_count, memory.turn_count + TURNS_AFTER)
    return thread.pk, memory.version, memory.updated_at, turn_count


@cached(LRUCache(MOST_REMEMBERED), key=_cache_key, lock=threading.Lock())
def contents_of(thread: Thread, memory: WorkingMemory) -> Contents | None:
    """None if its format is not recognised. The cache holds numbers only, and no text."""
    decoded = decode_payload(bytes(memory.payload))
    if decoded is None:
        return None
    runs = list(align(thread, memory, decoded.messages).runs())
    last_seq = max((seqs[-1] for status, seqs in runs if status in PRESENT), default=0)
    return Contents([seqs for status, seqs in runs if status in LOST], last_seq)


def departures(thread: Thread, version: int, lost: Iterable[int]) -> list[Departure]:
    """For turns that this version has lost. Empty if no earlier version can be compared."""
    unexplained, following = set(lost), version
    found: dict[int, tuple[int, bool]] = {}
    earlier = (memory for memory in read_versions(thread) if memory.version < version)
    while (
        unexplained
        and (memory := next(earlier, None))
        and (contents := contents_of(thread, memory))
    ):
        lost_then = {seq for seqs in contents.lost for seq in seqs}
        found |= dict.fromkeys(unexplained - lost_then, (following, True))
        unexplained, following = unexplained & lost_then, memory.version
    if following == version:
        return []
    found |= dict.fromkeys(unexplained, (following, False))
    # Seqs that follow each other have the same distance from their place in the list.
    runs = groupby(enumerate(sorted(found)), key=lambda pair: (pair[1] - pair[0], found[pair[1]]))
    departed = []
    for (_, when), run in runs:
        seqs = [seq for _, seq in run]
        departed.append(Departure(range(seqs[0], seqs[-1] + 1), *when))
    return departed
