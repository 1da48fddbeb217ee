"""Keeps a snapshot of each corpus that this process has searched lately.

Every use asks Postgres first whether the corpus has changed, so no process ever answers from what
was erased. A thread asks the same of the unused ones, so that erased words soon leave memory too.
"""

import logging
import threading
import time
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import cache

from cachetools import TTLCache
from django.conf import settings
from django.db import connection, transaction

from agents_memory.common.limits import MIB
from agents_memory.common.models_in_use import embedding_model
from agents_memory.models.search import PassageQuerySet
from agents_memory.search.changes import Owners
from agents_memory.search.columns import Listing, list_passages
from agents_memory.search.snapshot import Snapshot

# A larger corpus is narrowed by Postgres for each query. Less is worth reading for one query alone.
MOST_KEPT, MOST_READ_ONCE = 20_000, 3000
MOST_WORDS_PER_PASSAGE = 60
UNUSED_SECONDS = 15 * 60
CHECK_SECONDS = 10
_LEAST_BYTES = 20_000

logger = logging.getLogger(__name__)


@dataclass
class KeptPassages:
    passages: PassageQuerySet
    owners: Owners
    # The version, and the snapshot that is at least as new. They are replaced together.
    state: tuple[int | None, Snapshot | None] = (None, None)
    is_too_large: bool = False
    # It has too much to read within a request, so the background thread does.
    is_loading: bool = False

    def refresh(self, *, most_new: int) -> Snapshot | None:
        version, snapshot = self.state
        latest = self.owners.version()  # before the passages, so a change in between is not missed
        is_unchanged = latest is not None and latest == version
        if snapshot is not None and is_unchanged and time.time() < snapshot.holds_until:
            snapshot = snapshot.with_new_vectors()
            self.state = (latest, snapshot)
            return snapshot
        listing = list_passages(self.passages, most=MOST_KEPT + 1)
        self.is_too_large = not _is_within(MOST_KEPT, listing)
        if not (self.is_too_large or _is_within(most_new, listing, snapshot)):
            self.is_loading = True
            return None
        snapshot = None if self.is_too_large else Snapshot.read(listing, snapshot)
        self.is_too_large = snapshot is None or snapshot.nbytes > _entries().maxsize / 2
        self.state, self.is_loading = (latest, None if self.is_too_large else snapshot), False
        return snapshot

    @property
    def last_snapshot(self) -> Snapshot | None:
        """It may be out of date."""
        return self.state[1]

    def size(self) -> int:
        return _LEAST_BYTES + (self.last_snapshot.nbytes if self.last_snapshot else 0)


_lock = threading.Lock()
_has_loading = threading.Event()


@cache
def _entries() -> TTLCache[Hashable, KeptPassages]:
    most_bytes = settings.MEMORY_SEARCH_CACHE * MIB
    return TTLCache(most_bytes, UNUSED_SECONDS, getsizeof=KeptPassages.size)


def kept_passages(
    name: Hashable, owners: Owners, select: Callable[[], PassageQuerySet]
) -> tuple[KeptPassages, Callable[[], Snapshot | None]]:
    """With a function that gives their present snapshot, unless they are too many.

    The name and the owners must determine what `select` gives. It is called only for a new name,
    since building its query takes longer than ranking does.
    """
    key = (name, owners, embedding_model())
    with _lock:
        found = _entries().get(key)
    entry = found or KeptPassages(select(), owners)

    def present_snapshot() -> Snapshot | None:
        # One that is too large is counted again once the entry has expired.
        if entry.is_too_large or entry.is_loading:
            return None
        snapshot = entry.refresh(most_new=MOST_READ_ONCE)
        with _lock:
            _entries()[key] = entry
        if entry.is_loading:
            _has_loading.set()
        return snapshot

    return entry, present_snapshot


def read_if_small(passages: PassageQuerySet) -> Snapshot | None:
    listing = list_passages(passages, most=MOST_READ_ONCE + 1)
    return Snapshot.read(listing) if _is_within(MOST_READ_ONCE, listing) else None


def _is_within(most: int, listing: Listing, besides: Snapshot | None = None) -> bool:
    count, word_count = len(listing.ids), float(listing.word_count)
    if besides:
        count, word_count = count - len(besides), word_count - besides.passages.word_count.sum()
    return count <= most and word_count <= most * MOST_WORDS_PER_PASSAGE


def refresh_all() -> None:
    with _lock:
        _entries().expire()
        entries = [(key, each) for key, each in _entries().items() if not each.is_too_large]
    if not entries:
        return
    with transaction.atomic():  # so that an idle install makes few transactions
        for key, entry in entries:
            was_loading, snapshot = entry.is_loading, entry.refresh(most_new=MOST_KEPT)
            with _lock:
                if not snapshot:  # its query names a person who may have been erased
                    _entries().pop(key, None)
                elif was_loading:
                    _entries()[key] = entry  # so that its size counts


def refresh_in_background() -> None:
    threading.Thread(target=_refresh_forever, name="snapshots", daemon=True).start()


def _refresh_forever() -> None:
    while True:
        _has_loading.wait(CHECK_SECONDS)
        _has_loading.clear()
        try:
            refresh_all()
        except Exception as error:
            logger.warning("Search's cache was emptied after a %s.", type(error).__name__)
            with _lock:
                _entries().clear()
        finally:
            connection.close()  # back to the pool
