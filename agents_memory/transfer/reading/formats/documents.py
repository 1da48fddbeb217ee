"""Tells what each value in a JSON file is: a conversation, a list of them, a message or a fact."""

from collections.abc import Iterator
from itertools import chain, islice
from typing import Any

from agents_memory.messages import decode_document, decode_message
from agents_memory.messages.decode import LIST_KEYS, unwrapped
from agents_memory.messages.fields import Fields
from agents_memory.transfer.reading.entries import read_log
from agents_memory.transfer.reading.files import File
from agents_memory.transfer.reading.formats import (
    JsonFormat,
    LogFormat,
    chatgpt,
    claude,
    claude_code,
    codex,
    gemini_cli,
    langfuse,
    letta,
    librechat,
    mem0,
    n8n,
    open_webui,
    openmemory,
)
from agents_memory.transfer.reading.json_values import BadJson, JsonScanner, StreamedList, decoded
from agents_memory.transfer.reading.lists import COLLECTION_KEYS, list_in
from agents_memory.transfer.reading.records import Conversation, ReadingState, Record, Unreadable
from agents_memory.transfer.reading.roles import with_known_role, with_usual_fields
from agents_memory.transfer.reading.rows import CONVERSATION_FIELDS, USER_FIELDS, RowGrouper

JSON_FORMATS = [
    chatgpt.FORMAT,
    claude.FORMAT,
    claude.MANIFEST,
    gemini_cli.FORMAT,
    letta.VERSION_1,
    letta.VERSION_2,
    librechat.FORMAT,
    open_webui.FORMAT,
    openmemory.FORMAT,
    mem0.FORMAT,
]
LOG_FORMATS = [
    claude_code.LOG,
    codex.LOG,
    gemini_cli.LOG,
    langfuse.LOG,
    librechat.LOG,
    n8n.LOG,
]
# This many of a list's first items decide what it is a list of.
SAMPLE_ITEMS = 20
MOST_NESTED_LISTS = 8
MOST_MESSAGES = 200_000
NO_MESSAGES = (
    'no messages in a known format. Expected {"messages": [{"role": ..., "content": ...}]}.'
)


def read_json(file: File, reading: ReadingState) -> Iterator[Record]:
    single_messages = RowGrouper(reading)
    with file.text() as text:
        values = JsonScanner(text, (*LIST_KEYS, *COLLECTION_KEYS)).values()
        opening = list(_opening(values))
        values = chain(opening, values)
        if log_format := _log_format([value for _, value in opening]):
            placed = ((file.place(f"line {line}"), value) for line, value in values)
            yield from read_log(log_format, file.place(), placed, reading)
            return
        for line, value in values:
            if _is_message(value):
                _note_message_format(reading, [value])
                message = with_known_role(value, reading.assistants)
                single_messages.add(file.place(f"line {line}"), message)
            else:
                yield from _read_value(file, f"line {line}", value, reading)
            if reading.is_partial or single_messages.stop_if_full():
                break
    yield from single_messages.conversations(file.place(), {})


def _opening(values: Iterator[tuple[int, Any]]) -> Iterator[tuple[int, Any]]:
    """Enough to tell a log by. It ends at a list, which may have to be read before what follows."""
    for line, value in islice(values, SAMPLE_ITEMS):
        yield line, value
        if not isinstance(value, dict | BadJson) or _is_record(value):
            return


def _log_format(sample: list[Any]) -> LogFormat | None:
    entries = [Fields(value) for value in sample]
    return next((each for each in LOG_FORMATS if any(map(each.matches, entries))), None)


def _json_format(value: Any) -> JsonFormat | None:
    fields = Fields(value)
    return next((each for each in JSON_FORMATS if each.matches(fields)), None)


def _whole_if_known(value: StreamedList) -> Any:
    """A tool's own document is no plain list of messages, however long it is."""
    if not _json_format({**value.envelope, value.key: []}):
        return value
    items = list(value.items)
    damage = next((item for item in items if isinstance(item, BadJson)), None)
    return damage or {**value.envelope, value.key: items}


def _read_value(
    file: File, within: str, value: Any, reading: ReadingState, depth: int = 0
) -> Iterator[Record]:
    place = file.place(within)
    value = _whole_if_known(value) if isinstance(value, StreamedList) else decoded(value)
    if isinstance(value, BadJson):
        yield Unreadable(place, value.problem)
    elif json_format := _json_format(value):
        reading.found(json_format.name)
        read = json_format.read(place, Fields(value))
        yield from [read] if isinstance(read, Record) else read
    elif isinstance(value, StreamedList):
        yield from _read_list(file, place, value, reading, depth)
    elif (items := list_in(value)) is not None and depth < MOST_NESTED_LISTS:
        stream = reading.tracking_progress(items) if depth == 0 else iter(items)
        streamed = StreamedList(_envelope(value, items), stream)
        yield from _read_list(file, place, streamed, reading, depth)
    else:
        yield Unreadable(place, NO_MESSAGES)


def _envelope(value: Any, items: list[Any]) -> dict[str, Any]:
    """The members of the object around a list."""
    if not isinstance(value, dict):
        return {}
    members = {**value, **unwrapped(value)}
    return {key: member for key, member in members.items() if member is not items}


def _read_list(
    file: File, place: str, streamed: StreamedList, reading: ReadingState, depth: int
) -> Iterator[Record]:
    sample = list(islice(streamed.items, SAMPLE_ITEMS))
    items = chain(sample, streamed.items)
    has_records = any(_is_record(item) for item in sample)

    if not sample and "id" in Fields(streamed.envelope):  # opened, and nothing was said
        yield Conversation(place, [], streamed.envelope)
    elif not sample and Fields(streamed.envelope).get("count", "total"):  # a page past the last
        return
    elif log_format := _log_format(sample):
        placed = ((file.place(f"record {n}"), item) for n, item in enumerate(items, start=1))
        yield from read_log(log_format, place, placed, reading)
    elif not has_records and any(_is_message(item) for item in sample):
        _note_message_format(reading, sample)
        messages = (with_known_role(item, reading.assistants) for item in items)
        if _is_one_conversation(streamed.envelope, sample):
            yield _one_conversation(place, streamed.envelope, messages)
        else:
            yield from _grouped(place, streamed.envelope, messages, reading)
    elif has_records or any(isinstance(item, BadJson) for item in sample):
        for number, item in enumerate(items, start=1):
            yield from _read_value(file, f"record {number}", item, reading, depth + 1)
    else:
        yield Unreadable(place, NO_MESSAGES)
        streamed.skip()


def _is_one_conversation(envelope: dict[str, Any], messages: list[Any]) -> bool:
    """It is, unless only its messages say whose they are."""
    names = (*CONVERSATION_FIELDS, *USER_FIELDS)
    if Fields(envelope).get("id", *names) is not None:
        return True
    return all(Fields(message).get(*names) is None for message in messages)


def _one_conversation(place: str, envelope: dict[str, Any], messages: Iterator[Any]) -> Record:
    kept = list(islice(messages, MOST_MESSAGES))
    left_over = sum(1 for _ in messages)  # the scanner has to get past them all
    if left_over:
        return Unreadable(place, f"a conversation may have {MOST_MESSAGES:,} messages at most.")
    for message in kept:
        if isinstance(message, BadJson):
            return Unreadable(place, message.problem)
    return Conversation(place, kept, envelope)


def _grouped(
    place: str, envelope: dict[str, Any], messages: Iterator[Any], reading: ReadingState
) -> Iterator[Record]:
    rows = RowGrouper(reading)
    for index, message in enumerate(messages):
        row_place = f"{place}: messages[{index}]"
        if isinstance(message, BadJson):
            yield Unreadable(row_place, message.problem)
        else:
            rows.add(row_place, message)
        if rows.stop_if_full():
            break
    yield from rows.conversations(place, envelope)


def _is_message(item: Any) -> bool:
    fields = Fields(with_usual_fields(item))
    if not isinstance(item, dict) or mem0.FORMAT.key in fields:
        return False
    if decode_message(item) is not None:
        return True
    # One whose role is unknown is still a message, to be refused as such.
    return bool(fields.text("role")) and not list_in(item)


def _is_record(item: Any) -> bool:
    """A conversation, a fact or a list of either, as against one message."""
    if _is_message(item):
        return False
    fields = Fields(item)
    is_known = any(each.key in fields or each.matches(fields) for each in JSON_FORMATS)
    return is_known or list_in(item) is not None


def _note_message_format(reading: ReadingState, messages: list[Any]) -> None:
    known = (with_known_role(item, reading.assistants) for item in messages)
    readable = [item for item in known if decode_message(item)]
    if readable and (document := decode_document(readable)):
        # Octo's are the only messages with `text`, but so are the turns of our own API.
        is_plain = document.format in ("Octo", "OpenAI chat")
        reading.found("chat messages" if is_plain else f"{document.format} messages")
