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
from agents_memory.search.columns import list_passages
from agents_memory.search.snapshot import Snapshot

# A larger corpus is narrowed by Postgres for each query. Less is worth reading for one query alone.
MOST_KEPT, MOST_READ_ONCE = 20_000, 3000
MOST_WORDS_PER_PASSAGE = 60
UNUSED_SECONDS = 15 * 60
CHECK_SECONDS = 10
_LEAST_BYTES = 20_000

logger = logging.getLogger(__name__)


@dataclass
class _Entry:
    passages: PassageQuerySet
    owners: Owners
    # The version, and the snapshot that is at least as new. They are replaced together.
    state: tuple[int | None, Snapshot | None] = (None, None)
    is_too_large: bool = False

    def refresh(self) -> Snapshot | None:
        version, snapshot = self.state
        latest = self.owners.version()  # before the passages, so a change in between is not missed
        if snapshot is not None and latest is not None and latest == version:
            snapshot = snapshot.with_new_vectors()
        else:
            snapshot = read_if_small(self.passages, most=MOST_KEPT, earlier=snapshot)
        self.is_too_large = snapshot is None or snapshot.nbytes > _entries().maxsize / 2
        self.state = (latest, None if self.is_too_large else snapshot)
        return snapshot

    def size(self) -> int:
        _, snapshot = self.state
        return _LEAST_BYTES + (snapshot.nbytes if snapshot else 0)


_lock = threading.Lock()


@cache
def _entries() -> TTLCache[Hashable, _Entry]:
    return TTLCache(settings.MEMORY_SEARCH_CACHE * MIB, UNUSED_SECONDS, getsizeof=_Entry.size)


def kept_snapshot(
    name: Hashable, owners: Owners, select: Callable[[], PassageQuerySet]
) -> tuple[PassageQuerySet, Snapshot | None]:
    """The passages, and their snapshot unless they are too many.

    The name and the owners must determine what `select` gives. It is called only for a new name,
    since building its query takes longer than ranking does.
    """
    if not settings.MEMORY_SEARCH_CACHE:
        passages = select()
        return passages, read_if_small(passages, most=MOST_READ_ONCE)
    key = (name, owners, embedding_model())
    with _lock:
        entry = _entries().get(key)
    entry = entry or _Entry(select(), owners)
    if entry.is_too_large:  # it is counted again once the entry has expired
        return entry.passages, None
    snapshot = entry.refresh()
    with _lock:
        _entries()[key] = entry
    return entry.passages, snapshot


def read_if_small(
    passages: PassageQuerySet, *, most: int, earlier: Snapshot | None = None
) -> Snapshot | None:
    listing = list_passages(passages, most=most + 1)
    if len(listing.ids) > most or listing.word_count > most * MOST_WORDS_PER_PASSAGE:
        return None
    return Snapshot.read(listing, earlier)


def refresh_all() -> None:
    with _lock:
        _entries().expire()
        entries = [(key, each) for key, each in _entries().items() if not each.is_too_large]
    if not entries:
        return
    with transaction.atomic():  # so that an idle install makes few transactions
        # An empty one goes, since its query names a person who may have been erased.
        emptied = [key for key, entry in entries if not entry.refresh()]
    with _lock:
        for key in emptied:
            _entries().pop(key, None)


def refresh_in_background() -> None:
    threading.Thread(target=_refresh_forever, name="snapshots", daemon=True).start()


def _refresh_forever() -> None:
    while True:
        time.sleep(CHECK_SECONDS)
        try:
            refresh_all()
        except Exception as error:
            logger.warning("Search's cache was emptied after a %s.", type(error).__name__)
            with _lock:
                _entries().clear()
        finally:
            connection.close()  # back to the pool
