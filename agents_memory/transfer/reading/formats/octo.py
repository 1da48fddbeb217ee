"""The files of a standalone Octo install."""

import base64
import json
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
from agents_memory.transfer.reading.json_values import BadJson, JsonScanner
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


def octo_files(files: list[File]) -> list[File]:
    found = [file for file in files if _PATH.fullmatch(file.name)]
    has_threads = any("threads/" in file.name for file in found)
    return found if has_threads or (found and '"items"' in found[0].head()) else []


def read_octo(files: list[File], reading: ReadingState) -> Iterator[Record]:
    reading.found("Octo folder")
    paths = [(found, file) for file in files if (found := _PATH.fullmatch(file.name))]
    has_several_agents = len({path["agent"] for path, _ in paths}) > 1
    threads: dict[tuple[str, str], dict[str, File]] = defaultdict(dict)
    for path, file in paths:
        if path["thread"]:
            threads[path["agent"], path["thread"]][path["part"]] = file
    readers = [(agent, _thread(unquote(key), parts)) for (agent, key), parts in threads.items()]
    readers += [(p["agent"], _facts(unquote(p["user"]), file)) for p, file in paths if p["user"]]
    for agent, records in readers:
        named = unquote(agent) if has_several_agents and agent else None
        yield from (replace(record, agent=named) for record in records)


def _object(file: File) -> Fields:
    try:
        value = json.loads(file.whole())
    except (ValueError, RecursionError) as error:
        raise Invalid(f"not valid JSON: {error}.") from None
    if not isinstance(value, dict):
        raise Invalid("must be a JSON object.")
    return Fields(value)


def _thread(key: str, parts: dict[str, File]) -> Iterator[Record]:
    file = next(iter(parts.values()))
    conversation = Conversation(
        file.name.rpartition("/")[0], [], {}, rows=[], is_working_memory=False
    )
    try:
        about = _object(file := parts["thread.json"]) if "thread.json" in parts else Fields({})
        if "turns.jsonl" in parts:
            yield from _read_turns(file := parts["turns.jsonl"], conversation)
    except Problem as problem:  # without its person, it would be filed under the wrong one
        yield Unreadable(file.place(), str(problem))
        return
    conversation.envelope = {
        "id": about.get("thread_key") or key,
        **{name: about.get(name) or None for name in ("user_id", "title", "created_at")},
    }
    try:
        if "working.json" in parts:
            _read_checkpoint(_object(file := parts["working.json"]), conversation)
    except Problem as problem:
        yield Unreadable(file.place(), str(problem))
    yield conversation


def _read_turns(file: File, conversation: Conversation) -> Iterator[Unreadable]:
    with file.text() as text:
        for line, value in JsonScanner(text, ()).values():
            place, turn = file.place(f"line {line}"), Fields(value)
            if not isinstance(value, dict):
                # A list that is yet to be read leaves the scanner where it is.
                for _ in getattr(value, "items", ()):
                    pass
                yield Unreadable(
                    place, value.problem if isinstance(value, BadJson) else "not a turn."
                )
                continue
            attributes = dict(turn.get("attrs")) if isinstance(turn.get("attrs"), dict) else {}
            unanswered = attributes.pop("unanswered", None) in (True, "true")
            said = {name: turn.get(name) for name in ("role", "text")}
            extras = {"createdAt": turn.get("created_at"), "metadata": attributes}
            conversation.messages.append({**said, **extras, "unanswered": unanswered})
            conversation.rows.append(place)  # type: ignore[union-attr]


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


def _facts(user: str, file: File) -> Iterator[Record]:
    try:
        items = _object(file).get("items") or {}
        if not isinstance(items, dict):
            raise Invalid("must be an object of named facts.", field="items")
    except Problem as problem:
        yield Unreadable(file.place(), str(problem))
        return
    for name, value in items.items():
        item = Fields(value)
        at = item.get("updated_at", "created_at")
        yield WrittenFact(file.place(repr(name[:80])), as_text(item.get("value")), user, at, name)
