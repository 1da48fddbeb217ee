"""Keeps the latest alignments, since each page, fold and view of a conversation needs one again.

An alignment holds numbers only. Turns are never edited, so it is good until a turn is added.
"""

import threading
from collections.abc import Sequence

from cachetools import LRUCache, cached

from agents_memory.inspection.alignment import Alignment, align
from agents_memory.messages import Message
from agents_memory.models import Thread, WorkingMemory

MOST_ROWS = 30_000


def _key(thread: Thread, memory: WorkingMemory, _: object) -> tuple[object, ...]:
    return thread.pk, thread.turn_count, memory.version, memory.updated_at, *thread.agent.redact


@cached(LRUCache(MOST_ROWS, lambda each: len(each.rows) + 1), key=_key, lock=threading.Lock())
def alignment_of(thread: Thread, memory: WorkingMemory, carried: Sequence[Message]) -> Alignment:
    """Other requests share it, so it must not be changed."""
    return align(thread, memory, carried)
