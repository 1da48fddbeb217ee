"""Everything that is held on one person, as plain data."""

import base64
from collections import defaultdict
from typing import Any

from django.db.models import Model, Q, QuerySet
from django.utils import timezone

from agents_memory.common.json_object import Json
from agents_memory.common.problems import NotFound
from agents_memory.facts.history import with_sources
from agents_memory.models import AuditEntry, CoreVersion, Digest, Fact, Summary, Turn, WorkingMemory
from agents_memory.privacy.erase import Doomed
from agents_memory.tenancy.access import Access
from agents_memory.tenancy.audit import record

_FACT_FIELDS = (
    *("id", "text", "name", "subject", "relation", "value", "entities", "status", "origin"),
    *("valid_from", "valid_to"),
)


def export_person(
    access: Access, *, user: str, agent: str | None = None, reason: str | None = None
) -> Json:
    """It is what erasing them would remove, so the two cannot drift apart."""
    user = access.whole_person(user, agent)
    held = Doomed.with_person(access, user, agent)
    if not held.buckets.exists():
        raise NotFound("No such person.")
    # The agent's part of them includes a bucket that it shares with their other agents.
    buckets = (
        access.buckets(agent).filter(Q(user=user) | Q(pk__in=held.buckets))
        if agent
        else held.buckets
    )
    record(access, AuditEntry.Action.EXPORT, "person", agent=agent, user=user, reason=reason)
    facts = Fact.objects.filter(pk__in=held.statements.values("fact"))
    cores = CoreVersion.objects.filter(bucket__in=buckets).select_related("bucket__agent")
    digests = Digest.objects.filter(bucket__in=buckets).exclude(text="").select_related("agent")
    return {
        "user": user,
        "exported_at": timezone.now(),
        "threads": _threads(held),
        "facts": [
            _fact(fact, user)
            for fact in with_sources(facts, access).select_related("agent").order_by("valid_from")
        ],
        "core": [
            _fields(core, "version", "at", "sections")
            | {"agent": core.bucket.agent.name if core.bucket and core.bucket.agent else None}
            for core in cores.order_by("bucket", "version")
        ],
        "digests": [
            {"agent": digest.agent.name, "date": digest.day, "text": digest.text}
            for digest in digests.order_by("day")
        ],
        "keys": list(held.keys.values("prefix", "scopes", "agent", "created_at", "revoked_at")),
    }


def _fields(row: Model, *names: str) -> Json:
    return {name: getattr(row, name) for name in names}


def _by_thread(rows: QuerySet[Any], held: Doomed, *fields: str) -> dict[int, list[Json]]:
    found = defaultdict(list)
    for row in rows.filter(thread__in=held.threads).values("thread", *fields).iterator():
        found[row.pop("thread")].append(row)
    return found


def _threads(held: Doomed) -> list[Json]:
    said = ("seq", "client_id", "role", "text", "at", "speaker", "metadata")
    turns = _by_thread(Turn.objects.order_by("seq"), held, *said)
    summaries = _by_thread(Summary.objects.order_by("last_seq"), held, "last_seq", "text", "passes")
    saved = ("payload", "content_type", "version", "updated_at")
    memories = _by_thread(WorkingMemory.objects.all(), held, *saved)
    return [
        {"agent": thread.agent.name, "thread": thread.key}
        | _fields(thread, "title", "project", "created_at", "last_activity_at")
        | {
            "turns": turns[thread.pk],
            "summaries": summaries[thread.pk],
            "working_memory": next(map(_working_memory, memories[thread.pk]), None),
        }
        for thread in held.threads.select_related("agent").order_by("created_at", "pk")
    ]


def _working_memory(row: Json) -> Json:
    payload = bytes(row.pop("payload"))
    try:
        return row | {"text": payload.decode()}
    except UnicodeDecodeError:
        return row | {"base64": base64.b64encode(payload).decode()}


def _fact(fact: Fact, user: str) -> Json:
    """In a shared bucket others may have said it too, and their words are not this person's."""
    sources = [
        {"thread": source.thread.key, "seq": source.turn and source.turn.seq, "quote": source.quote}
        for source in fact.citations
        if source.thread and source.thread.user == user
    ]
    return {"agent": fact.agent.name, **_fields(fact, *_FACT_FIELDS), "sources": sources}
