"""Records who read, searched, exported, changed or erased what, and finds it again."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass
from uuid import UUID

from cachetools import TTLCache

from agents_memory.models import AuditEntry, Bucket, Thread
from agents_memory.tenancy.access import Access
from agents_memory.tenancy.hashes import thread_hash, user_hash

Action = AuditEntry.Action
# Paging through a transcript, or searching as one types, is one entry.
QUIET_SECONDS = 300
MOST_REMEMBERED = 50_000
_recent_reads: TTLCache[tuple[object, ...], bool] = TTLCache(MOST_REMEMBERED, QUIET_SECONDS)
_recent_reads_lock = threading.Lock()


def record(
    access: Access,
    action: str,
    what: str,
    *,
    agent: str | None = None,
    user: str | None = None,
    thread: str | None = None,
    reason: str | None = None,
    receipt: UUID | None = None,
) -> None:
    """`what` must be words of ours, never anything that a person or an agent wrote."""
    integration = access.integration
    entry = {
        "integration_id": integration.pk,
        "actor": access.actor,
        "action": action,
        "what": what,
        "agent": agent,
        "user_hash": user_hash(integration, user) if user else None,
        "thread_hash": thread_hash(integration, agent, thread) if agent and thread else None,
    }
    key = tuple(entry.values())
    with _recent_reads_lock:
        if key in _recent_reads:
            return
    AuditEntry.objects.create(**entry, reason=reason, receipt=receipt)
    if action in (Action.READ, Action.SEARCH):
        with _recent_reads_lock:
            _recent_reads[key] = True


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
