"""A session of Codex. Its events repeat what its items say, so only the items become messages."""

import hashlib
import json
from collections.abc import Iterator

from agents_memory.common.json_object import Json
from agents_memory.messages import decode_message
from agents_memory.messages.fields import Fields
from agents_memory.transfer.reading import blocks
from agents_memory.transfer.reading.formats import Entry, LogFormat
from agents_memory.transfer.reading.records import Conversation, LeftOut, ReadingState, Record

_NOTICES = blocks.notice_pattern(
    r"environment_context|user_(?:instructions|shell_command|action)|turn_aborted|skill"
    r"|subagent_notification|hook_prompt|recommended_plugins|goal_context|codex_[a-z_]+",
    [
        r"# AGENTS\.md instructions",
        "Another language model started to solve this problem",
        "Warning: (?:apply_patch was requested|The maximum number of unified exec)",
        r"</?image(?: name=[^\n]*)?>\s*\Z",
    ],
)
# An editor puts its open files and selection above this.
_REQUEST_HEADING = "## My request for Codex:"


def _matches(entry: Fields) -> bool:
    if entry.text("record_type") == "state":  # the first versions, whose items stand bare
        return True
    return entry.text("type") in ("session_meta", "response_item") and "payload" in entry


def _read(place: str, entries: Iterator[Entry], _: ReadingState) -> Iterator[Record]:
    about = None
    messages: list[Json] = []
    context: list[Json] = []
    for _place, entry in entries:
        kind, payload = entry.text("type"), entry.child("payload")
        if kind == "session_meta" or (not kind and "id" in entry):
            about = about or (payload if kind else entry)  # a fork repeats its origin's
        elif kind == "response_item" or "payload" not in entry:
            new = _messages(payload if "payload" in entry else entry, entry.get("timestamp"))
            messages += new
            context += new
        elif kind == "compacted":
            context = _compacted(payload, messages)
        elif payload.text("type") == "thread_rolled_back":
            for listed in (messages, context):
                _roll_back(listed, payload.get("num_turns"))

    about = about or Fields({})
    if "subagent" in about.child("source"):
        yield LeftOut(place, "What sub-agents were told and answered was left out.")
        return
    envelope = {"id": about.get("id"), "created_at": about.get("timestamp")}
    yield Conversation(place, messages, envelope, has_ids=True, context=context)


def _messages(item: Fields, at: object) -> list[Json]:
    role = item.role()
    if role is None:  # a tool's call or result, or reasoning. Any other item is Codex's own.
        return [item.raw] if decode_message(item.raw) else []
    content = blocks.blocks_of(item.get("content"))
    # With an id, a turn is known again after those before it were rolled back.
    turn_id = hashlib.sha256(json.dumps([at, role, content]).encode()).hexdigest()[:32]
    if role != "user":
        return [{"id": turn_id, "at": at, "role": role, "content": content}]
    added = []
    for index, block in enumerate(content):
        before, heading, request = blocks.words_in([block]).partition(_REQUEST_HEADING)
        if heading:
            added.append(blocks.notice(before.strip()))
            content[index] = blocks.text(request.strip())
    return [*added, *blocks.from_person(content, _NOTICES, id=turn_id, at=at)]


def _compacted(payload: Fields, messages: list[Json]) -> list[Json]:
    """The context that follows. The model's summary is logged as a reply, and is not one."""
    summary = payload.text("message")
    if messages and messages[-1].get("role") == "assistant":
        reply = blocks.words_in(messages[-1]["content"]).strip()
        if reply and summary.strip().endswith(reply):
            messages.pop()
    kept = [
        each for item in payload.children("replacement_history") for each in _messages(item, None)
    ]
    return kept or [blocks.summary(summary)]


def _roll_back(messages: list[Json], turns: object) -> None:
    left = turns if isinstance(turns, int) else 0
    while left > 0 and messages:
        if messages.pop().get("role") == "user":
            left -= 1


LOG = LogFormat("Codex session", _matches, _read)
