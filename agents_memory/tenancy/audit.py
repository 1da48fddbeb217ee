"""Records who read, searched, exported, changed or erased what, and finds it again."""

import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import NamedTuple
from uuid import UUID

from cachetools import TTLCache
from django.db import transaction

from agents_memory.models import AuditEntry, Bucket, Thread
from agents_memory.tenancy.access import Access
from agents_memory.tenancy.hashes import thread_hash, user_hash

Action = AuditEntry.Action
# Paging through a transcript, or searching as one types, is one entry for each person.
QUIET_SECONDS = 300
MOST_REMEMBERED = 50_000


class _Deed(NamedTuple):
    integration_id: int
    actor: str
    action: str
    what: str
    agent: str | None
    thread_hash: str | None


@dataclass
class _Read:
    deed: _Deed
    # Hashes: of the person who was asked for, and of all whose data was shown.
    named: str | None
    shown: set[str] = field(default_factory=set)


_recent_reads: TTLCache[tuple[_Deed, str | None], bool] = TTLCache(MOST_REMEMBERED, QUIET_SECONDS)
_recent_reads_lock = threading.Lock()
_gathered: ContextVar[list[_Read]] = ContextVar("gathered reads")


def record(
    access: Access,
    action: str,
    what: str,
    *,
    agent: str | None = None,
    user: str | None = None,
    thread: str | None = None,
    shown: Iterable[str] | None = None,
    reason: str | None = None,
    receipt: UUID | None = None,
) -> None:
    """`what` must be words of ours, never anything that a person or an agent wrote.

    `shown` are the people whose data a read or a search gave, whoever was asked for.
    """
    integration = access.integration
    hashed_thread = thread_hash(integration, agent, thread) if agent and thread else None
    deed = _Deed(integration.pk, access.actor, action, what, agent, hashed_thread)
    named = user_hash(integration, user) if user else None
    gathered = _gathered.get(None)
    if action not in (Action.READ, Action.SEARCH):
        entry = AuditEntry(**deed._asdict(), user_hash=named, reason=reason, receipt=receipt)
        _write(gathered or [], entry)  # what was read first stands first
        return
    read = _Read(deed, named, _hashes(access, shown or ()))
    if gathered is None:
        _write([read])
    else:
        gathered.append(read)


@contextmanager
def gathering_reads() -> Iterator[None]:
    """Writes a request's reads in one insert at its end, unless it fails and so shows nothing."""
    reads: list[_Read] = []
    token = _gathered.set(reads)
    try:
        yield
    finally:
        _gathered.reset(token)
    _write(reads)


def record_shown(access: Access, people: Iterable[str], *, what: str, agent: str | None) -> None:
    """Adds to the latest read being gathered those whom none names. With none, it is `what`."""
    reads = _gathered.get([])
    if not reads:
        if shown := set(people):
            record(access, Action.READ, what, agent=agent, shown=shown)
        return
    covered = {each for read in reads for each in (read.named, *read.shown)}
    reads[-1].shown |= _hashes(access, people) - covered


def _hashes(access: Access, people: Iterable[str]) -> set[str]:
    return {user_hash(access.integration, user) for user in set(people)}


def _write(reads: list[_Read], *changes: AuditEntry) -> None:
    """Takes the reads out of the list."""
    entries: list[AuditEntry] = []
    written: dict[tuple[_Deed, str | None], bool] = {}
    with _recent_reads_lock:
        for read in reads:
            keys = [(read.deed, person) for person in (read.named, *read.shown - {read.named})]
            new = [key for key in keys if key not in _recent_reads and key not in written]
            if new:
                written |= dict.fromkeys(new, True)
                entries.append(_entry_of(read, {person for _, person in new if person}))
    reads.clear()
    if entries or changes:
        _insert([*entries, *changes])
        transaction.on_commit(lambda: _remember(written))


def _insert(entries: list[AuditEntry]) -> None:
    if len(entries) == 1:
        entries[0].save()  # bulk_create would add a transaction's two round trips to a recall
    else:
        AuditEntry.objects.bulk_create(entries)


def _entry_of(read: _Read, people: set[str]) -> AuditEntry:
    first = read.named if read.named in people else None
    if len(people) == 1:
        (first,) = people
    others = sorted(people - {first})
    return AuditEntry(**read.deed._asdict(), user_hash=first, others=others or None)


def _remember(written: dict[tuple[_Deed, str | None], bool]) -> None:
    with _recent_reads_lock:
        _recent_reads.update(written)


def record_read(access: Access, what: str, thread: Thread) -> None:
    record(access, Action.READ, what, agent=thread.agent.name, user=thread.user, thread=thread.key)


@dataclass
class Resolved:
    entry: AuditEntry
    # None once nothing is held on them, or it is erased.
    user: str | None
    thread: Thread | None


def resolve(entries: Sequence[AuditEntry]) -> list[Resolved]:
    people = Bucket.objects.filter(user_hash__in={entry.user_hash for entry in entries})
    users = dict(people.values_list("user_hash", "user"))
    found = Thread.objects.visible().filter(key_hash__in={e.thread_hash for e in entries})
    threads: dict[str | None, Thread] = {thread.key_hash: thread for thread in found}
    return [Resolved(e, users.get(e.user_hash), threads.get(e.thread_hash)) for e in entries]
