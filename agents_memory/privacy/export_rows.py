"""How each table's rows are written in a person's export."""

import base64
from collections.abc import Iterable, Iterator

from django.db.models import Model, QuerySet

from agents_memory.common.json_object import Json
from agents_memory.facts.history import with_sources
from agents_memory.models import ApiKey, CoreVersion, Digest, Fact, Thread
from agents_memory.privacy.declarations import Person

_FACT_FIELDS = (
    *("id", "text", "name", "subject", "relation", "value", "entities", "status", "origin"),
    *("valid_from", "valid_to"),
)


def threads(rows: QuerySet[Thread], _person: Person) -> Iterator[Json]:
    for thread in rows.select_related("agent").order_by("created_at", "pk"):
        details = _fields(thread, "title", "project", "created_at", "last_activity_at")
        yield {"agent": thread.agent.name, "thread": thread.key, **details}


def payload_as_text(working_memory: Json) -> Json:
    payload = bytes(working_memory.pop("payload"))
    try:
        return working_memory | {"text": payload.decode()}
    except UnicodeDecodeError:
        return working_memory | {"base64": base64.b64encode(payload).decode()}


def facts(rows: QuerySet[Fact], person: Person) -> Iterator[Json]:
    """In a shared bucket others may have said it too, and their words are not this person's."""
    for fact in with_sources(rows, person.access).select_related("agent").order_by("valid_from"):
        sources = [
            {"thread": said.thread.key, "seq": said.turn and said.turn.seq, "quote": said.quote}
            for said in fact.citations
            if said.thread and said.thread.user == person.user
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
    return [_fields(key, "prefix", "scopes", "agent", "created_at", "revoked_at") for key in rows]


def _fields(row: Model, *names: str) -> Json:
    return {name: getattr(row, name) for name in names}
