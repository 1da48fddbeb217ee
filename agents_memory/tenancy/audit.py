"""Records who read, searched, exported, changed or erased what, and finds it again."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from uuid import UUID

from agents_memory.models import AuditEntry, Bucket, Thread
from agents_memory.tenancy.access import Access
from agents_memory.tenancy.hashes import thread_hash, user_hash

Action = AuditEntry.Action
# Paging through a transcript, or searching as one types, is one entry.
QUIET_SECONDS = 300
MOST_REMEMBERED = 50_000
_recorded: dict[tuple[object, ...], float] = {}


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
    key, now = tuple(entry.values()), time.monotonic()
    is_look = action in (Action.READ, Action.SEARCH)
    if is_look and now < _recorded.get(key, 0):
        return
    AuditEntry.objects.create(**entry, reason=reason, receipt=receipt)
    if len(_recorded) > MOST_REMEMBERED:
        _recorded.clear()
    if is_look:
        _recorded[key] = now + QUIET_SECONDS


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
