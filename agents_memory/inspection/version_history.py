"""What the versions of a thread's working memory say together: when each turn fell out."""

import threading
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

from cachetools import LRUCache, cached
from django.utils.functional import cached_property

from agents_memory.conversations.versions import read_versions
from agents_memory.inspection.alignment import Alignment, align, can_align
from agents_memory.inspection.rows import LOST, PRESENT, TurnStatus
from agents_memory.messages import Decoded, Message, decode_payload
from agents_memory.models import Thread, WorkingMemory

MOST_REMEMBERED = 5000
# A version may be saved a little before its turns are. Later ones no longer change its alignment.
TURNS_AFTER = 20
# One page compares no further version once it has compared so many messages.
MESSAGES_PER_SEARCH = 50_000
BYTES_PER_MESSAGE = 500


@dataclass
class AlignedVersion:
    thread: Thread
    stored: WorkingMemory

    @cached_property
    def decoded(self) -> Decoded | None:
        return decode_payload(bytes(self.stored.payload))

    @property
    def messages(self) -> Sequence[Message]:
        return self.decoded.messages if self.decoded else []

    @cached_property
    def alignment(self) -> Alignment:
        if not can_align(self.decoded):
            return Alignment([], set())
        return align(self.thread, self.stored, self.decoded.messages)

    def runs_before(self, seq: int) -> list[tuple[TurnStatus, range]]:
        runs = self.alignment.runs()
        return [
            (status, range(seqs.start, min(seqs.stop, seq)))
            for status, seqs in runs
            if seqs.start < seq
        ]

    def indexes_of(self, seq: int) -> list[int]:
        """Of the messages that stand for this turn."""
        rows = (row for row in self.alignment.rows if row.status in PRESENT and row.within is None)
        return next((row.messages for row in rows if seq in row.seqs), [])


class Contents(NamedTuple):
    lost: list[range]
    # The latest turn that it holds, or 0.
    last_seq: int
    message_count: int


class Departure(NamedTuple):
    seqs: range
    version: int
    # Otherwise they were out already in the earliest version that can be compared.
    is_exact: bool


def _cache_key(version: AlignedVersion) -> tuple[object, ...]:
    thread, memory = version.thread, version.stored
    turn_count = min(thread.turn_count, memory.turn_count + TURNS_AFTER)
    return thread.pk, memory.version, memory.updated_at, turn_count


@cached(LRUCache(MOST_REMEMBERED), key=_cache_key, lock=threading.Lock())
def _contents_of(version: AlignedVersion) -> Contents | None:
    """None if it cannot be compared. The cache holds numbers only, and no text."""
    if not can_align(version.decoded):
        return None
    runs = list(version.alignment.runs())
    last_seq = max((seqs[-1] for status, seqs in runs if status in PRESENT), default=0)
    lost = [seqs for status, seqs in runs if status in LOST]
    return Contents(lost, last_seq, len(version.messages))


def with_contents(
    thread: Thread, versions: Iterable[WorkingMemory]
) -> Iterator[tuple[AlignedVersion, Contents | None]]:
    """Each is compared only when it is reached. Those that are not compared have None."""
    compared = 0
    for memory in versions:
        version = AlignedVersion(thread, memory)
        contents = _contents_of(version) if compared < MESSAGES_PER_SEARCH else None
        # A version that cannot be compared took its time too.
        compared += contents.message_count if contents else memory.size // BYTES_PER_MESSAGE
        yield version, contents


def departures(thread: Thread, version: int, lost: Iterable[int]) -> list[Departure]:
    """For turns that this version has lost. Empty if no earlier version can be compared."""
    unexplained, following = set(lost), version
    found: dict[int, tuple[int, bool]] = {}
    earlier = (memory for memory in read_versions(thread) if memory.version < version)
    for each, contents in with_contents(thread, earlier) if unexplained else ():
        if contents is None:
            break
        lost_then = {seq for seqs in contents.lost for seq in seqs}
        found |= dict.fromkeys(unexplained - lost_then, (following, True))
        unexplained, following = unexplained & lost_then, each.stored.version
        if not unexplained:
            break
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
