"""The files of a standalone Octo install."""

import base64
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import Any
from urllib.parse import unquote

from agents_memory.common import limits
from agents_memory.common.problems import Invalid, Problem
from agents_memory.conversations.working_memory import Checkpoint
from agents_memory.messages.fields import Fields, as_text
from agents_memory.transfer.reading.files import File
from agents_memory.transfer.reading.formats import FileFormat
from agents_memory.transfer.reading.json_values import BadJson, JsonScanner, StreamedList
from agents_memory.transfer.reading.records import (
    Conversation,
    ReadingState,
    Record,
    Unreadable,
    WrittenFact,
)

_PATH = re.compile(
    r"(?:.*/)??(?:(?P<agent>[^/]+)/)?(?:"
    r"threads/(?P<thread>[^/]+)/(?P<part>thread\.json|turns\.jsonl|working\.json)"
    r"|users/(?P<user>[^/]+)\.json)"
)


def _select(files: list[File]) -> list[File]:
    found = [file for file in files if _PATH.fullmatch(file.name)]
    if any("threads/" in file.name for file in found):
        return found
    # Many other tools have a folder named `users`.
    if found and '"items"' in found[0].head():
        return found
    return []


def _read(files: list[File], reading: ReadingState) -> Iterator[Record]:
    reading.found("Octo folder")
    agents = set()
    threads: dict[tuple[str, str], dict[str, File]] = defaultdict(dict)
    people = []
    for file in files:
        path = _PATH.fullmatch(file.name)
        assert path
        agents.add(path["agent"])
        if path["thread"]:
            threads[path["agent"], path["thread"]][path["part"]] = file
        else:
            people.append((path["agent"], path["user"], file))

    def of_agent(agent: str | None, records: Iterator[Record]) -> Iterator[Record]:
        name = unquote(agent) if agent and len(agents) > 1 else None
        return (replace(record, agent=name) for record in records)

    for (agent, key), parts in threads.items():
        yield from of_agent(agent, _read_thread(unquote(key), parts))
    for agent, user, file in people:
        yield from of_agent(agent, _read_facts(unquote(user), file))


def _read_thread(key: str, parts: dict[str, File]) -> Iterator[Record]:
    about = Fields({})
    if file := parts.get("thread.json"):
        try:
            about = file.json_object()
        except Problem as problem:  # without its person, it would be stored under the wrong one
            yield Unreadable(file.place(), str(problem))
            return
    envelope = {
        "id": about.get("thread_key") or key,
        **{name: about.get(name) or None for name in ("user_id", "title", "created_at")},
    }
    folder = next(iter(parts.values())).name.rpartition("/")[0]
    conversation = Conversation(folder, [], envelope, rows=[], is_working_memory=False)
    if file := parts.get("turns.jsonl"):
        try:
            yield from _read_turns(file, conversation)
        except Problem as problem:
            yield Unreadable(file.place(), str(problem))
            return
    if file := parts.get("working.json"):
        try:
            _read_checkpoint(file.json_object(), conversation)
        except Problem as problem:
            yield Unreadable(file.place(), str(problem))
    yield conversation


def _read_turns(file: File, conversation: Conversation) -> Iterator[Unreadable]:
    """Adds the turns to the conversation, and yields the lines that are not turns."""
    assert conversation.rows is not None
    with file.text() as text:
        for line, value in JsonScanner(text, ()).values():
            place = file.place(f"line {line}")
            if isinstance(value, dict):
                conversation.messages.append(_message(Fields(value)))
                conversation.rows.append(place)
            elif isinstance(value, BadJson):
                yield Unreadable(place, value.problem)
            else:
                if isinstance(value, StreamedList):
                    value.skip()
                yield Unreadable(place, "not a turn.")


def _message(turn: Fields) -> dict[str, Any]:
    attributes = turn.get("attrs")
    metadata = dict(attributes) if isinstance(attributes, dict) else {}
    is_unanswered = metadata.pop("unanswered", None) in (True, "true")
    return {
        "role": turn.get("role"),
        "text": turn.get("text"),
        "createdAt": turn.get("created_at"),
        "metadata": metadata,
        "unanswered": is_unanswered,
    }


def _read_checkpoint(saved: Fields, conversation: Conversation) -> None:
    try:
        payload = base64.b64decode("".join(saved.text("payload").split()), validate=True)
    except ValueError:
        raise Invalid("is not base64.", field="payload") from None
    if payload:
        conversation.checkpoint_version = _count(saved.get("version")) or 0
        conversation.checkpoint = Checkpoint(
            payload,
            "application/json" if payload.lstrip()[:1] in b"[{" else "application/octet-stream",
            iteration=_count(saved.get("iteration")),
            tokens=_count(saved.get("tokens")),
            at=limits.optional_time(saved.get("updated_at"), "updatedAt"),
        )


def _count(value: Any) -> int | None:
    return value if type(value) is int and 0 <= value < limits.LARGEST_COUNT else None


def _read_facts(user: str, file: File) -> Iterator[Record]:
    try:
        items = file.json_object().get("items") or {}
        if not isinstance(items, dict):
            raise Invalid("must be an object of named facts.", field="items")
    except Problem as problem:
        yield Unreadable(file.place(), str(problem))
        return
    for name, value in items.items():
        item = Fields(value)
        at = item.get("updated_at", "created_at")
        yield WrittenFact(file.place(repr(name[:80])), as_text(item.get("value")), user, at, name)


FORMAT = FileFormat(_select, _read)
