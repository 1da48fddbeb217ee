"""How each table's rows are written in a person's export."""

import base64
import json
from collections.abc import Iterable, Iterator
from itertools import islice

from django.db.models import Model, Q, QuerySet

from agents_memory.common.json_object import Json
from agents_memory.conversations.versions import read_versions
from agents_memory.facts.history import with_sources
from agents_memory.models import (
    Alias,
    ApiKey,
    CoreVersion,
    Digest,
    EarlierWorkingMemory,
    Fact,
    LoggedRecall,
    RecallCheck,
    Thread,
    WaitingSpan,
)
from agents_memory.privacy.declarations import Person

_FACT_FIELDS = (
    *("id", "text", "name", "subject", "relation", "value", "entities", "status", "origin"),
    *("valid_from", "valid_to", "rejected_at", "kept_at", "approved_at"),
)
_KEY_FIELDS = ("prefix", "name", "scopes", "agent", "created_at", "last_used_at", "revoked_at")


def threads(rows: QuerySet[Thread], _person: Person) -> Iterator[Json]:
    for thread in rows.select_related("agent").order_by("created_at", "pk"):
        details = _fields(thread, "user", "title", "project", "created_at", "last_activity_at")
        yield {"agent": thread.agent.name, "thread": thread.key, **details}


def payload_as_text(working_memory: Json) -> Json:
    payload = bytes(working_memory.pop("payload"))
    try:
        return working_memory | {"text": payload.decode()}
    except UnicodeDecodeError:
        return working_memory | {"base64": base64.b64encode(payload).decode()}


def earlier_working_memory(rows: QuerySet[EarlierWorkingMemory], _person: Person) -> Iterator[Json]:
    holding = Thread.objects.filter(pk__in=rows.values("thread")).select_related("agent")
    for thread in holding.order_by("created_at", "pk"):
        for memory in islice(read_versions(thread), 1, None):
            details = _fields(memory, "payload", "content_type", "version", "updated_at")
            yield {"agent": thread.agent.name, "thread": thread.key, **payload_as_text(details)}


def recalls(rows: QuerySet[LoggedRecall], person: Person) -> Iterator[Json]:
    """Their queries. What each gave is elsewhere in the export, or is somebody else's."""
    # A recall for somebody else may have named one of their threads.
    theirs = rows.filter(Q(user=None) | Q(user__in=person.access.ids_of(person.user)))
    for entry in theirs.defer("given", "left_out").order_by("at", "pk").iterator():
        details = _fields(entry, "agent", "user", "project", "at", "query", "metadata_filter")
        yield details | {"thread": entry.thread_key}


def recall_checks(rows: QuerySet[RecallCheck], _person: Person) -> Iterator[Json]:
    for check in rows.select_related("agent").order_by("pk"):
        yield {"agent": check.agent.name, **_fields(check, "query", "expected", "created_at")}


def waiting_model_calls(rows: QuerySet[WaitingSpan], _person: Person) -> Iterator[Json]:
    for row in rows.order_by("at"):
        step = json.loads(bytes(row.step))
        if messages := step["inputs"] + step["outputs"]:
            yield {"agent": row.agent, "thread": row.thread_key, "at": row.at, "messages": messages}


def aliases(rows: QuerySet[Alias], _person: Person) -> Iterable[Json]:
    return [_fields(link, "user", "alias", "created_at") for link in rows.order_by("pk")]


def facts(rows: QuerySet[Fact], person: Person) -> Iterator[Json]:
    """In a shared bucket others may have said it too, and their words are not this person's."""
    for fact in with_sources(rows, person.access).select_related("agent").order_by("valid_from"):
        sources = [
            {"thread": said.thread.key, "seq": said.turn and said.turn.seq, "quote": said.quote}
            for said in fact.citations
            if said.thread and person.access.is_same_person(person.user, said.thread.user)
        ]
        yield {"agent": fact.agent.name, **_fields(fact, *_FACT_FIELDS), "sources": sources}


def digests(rows: QuerySet[Digest], _person: Person) -> Iterator[Json]:
    for digest in rows.exclude(text="").select_related("agent").order_by("day"):
        yield {"agent": digest.agent.name, "date": digest.day, "text": digest.text}


def core_versions(rows: QuerySet[CoreVersion], _person: Person) -> Iterator[Json]:
    for core in rows.select_related("bucket__agent").order_by("bucket", "version"):
        agent = core.bucket.agent if core.bucket else None
        yield _fields(core, "version", "at", "sections") | {"agent": agent.name if agent else None}


def keys(rows: QuerySet[ApiKey], _person: Person) -> Iterable[Json]:
    return [_fields(key, *_KEY_FIELDS) for key in rows]


def _fields(row: Model, *names: str) -> Json:
    return {name: getattr(row, name) for name in names}
