"""Tells what each value in a JSON file is: a conversation, a list of them, a message or a fact."""

from collections.abc import Iterator
from itertools import chain, islice
from typing import Any

from agents_memory.messages import decode_document, decode_message, message_list
from agents_memory.messages.decode import LIST_KEYS, unwrapped
from agents_memory.messages.fields import Fields
from agents_memory.transfer.reading.files import File
from agents_memory.transfer.reading.formats.chatgpt import chatgpt_conversation, claude_conversation
from agents_memory.transfer.reading.json_values import BadJson, JsonScanner, StreamedList
from agents_memory.transfer.reading.records import (
    Conversation,
    ReadingState,
    Record,
    Unreadable,
    WrittenFact,
)
from agents_memory.transfer.reading.roles import with_known_role
from agents_memory.transfer.reading.rows import CONVERSATION_FIELDS, USER_FIELDS, RowGrouper

COLLECTION_KEYS = ("data", "results", "memories", "threads", "chats", "sessions")
ITEMS_TO_TELL_BY = 20
DEEPEST = 8
MOST_MESSAGES = 200_000
NO_MESSAGES = (
    'no messages in a known format. Expected {"messages": [{"role": ..., "content": ...}]}.'
)


def read_json(file: File, reading: ReadingState) -> Iterator[Record]:
    loose = RowGrouper(reading)
    with file.text() as text:
        for line, value in JsonScanner(text, (*LIST_KEYS, *COLLECTION_KEYS)).values():
            if _is_message(value):
                _note_format(reading, [value])
                loose.add(file.place(f"line {line}"), with_known_role(value, reading.assistants))
            else:
                yield from _records(file, f"line {line}", value, reading)
            if reading.is_partial or loose.is_full:
                break
    yield from loose.conversations(file.place(), {})


def _records(
    file: File, within: str, value: Any, reading: ReadingState, depth: int = 0
) -> Iterator[Record]:
    place, fields = file.place(within), Fields(value)
    if isinstance(value, BadJson):
        yield Unreadable(place, value.problem)
    elif isinstance(fields.get("mapping"), dict):
        reading.found("ChatGPT export")
        yield chatgpt_conversation(place, fields)
    elif isinstance(fields.get("chat_messages"), list):
        reading.found("Claude export")
        yield claude_conversation(place, fields)
    elif _is_memory(value):
        reading.found("Mem0 export")
        yield _mem0_memory(place, fields)
    elif isinstance(value, StreamedList):
        yield from _listed(file, within, value, reading, depth)
    elif (items := _items(value)) is not None and depth < DEEPEST:
        around = {**value, **unwrapped(value)} if isinstance(value, dict) else {}
        envelope = {key: each for key, each in around.items() if each is not items}
        spread = StreamedList(envelope, iter(items) if depth else reading.passing_on(items))
        yield from _listed(file, within, spread, reading, depth)
    else:
        yield Unreadable(place, NO_MESSAGES)


def _listed(
    file: File, within: str, spread: StreamedList, reading: ReadingState, depth: int
) -> Iterator[Record]:
    place, head = file.place(within), list(islice(spread.items, ITEMS_TO_TELL_BY))
    items = chain(head, spread.items)
    if not head and "id" in Fields(spread.envelope):  # opened, and nothing was said
        yield Conversation(place, [], spread.envelope)
        return
    if any(map(_stands_alone, head)) or not any(map(_is_message, head)):
        if not any(isinstance(item, BadJson) or _stands_alone(item) for item in head):
            yield Unreadable(place, NO_MESSAGES)
            for _ in items:  # the scanner has to get past them
                pass
        for number, item in enumerate(items, start=1):
            yield from _records(file, f"record {number}", item, reading, depth + 1)
        return

    _note_format(reading, head)
    messages = (with_known_role(item, reading.assistants) for item in items)
    names = (*CONVERSATION_FIELDS, *USER_FIELDS)
    is_named = Fields(spread.envelope).get("id", *names) is not None
    if is_named or not any(Fields(item).get(*names) is not None for item in head):
        yield _one_conversation(place, spread, messages)
        return
    rows = RowGrouper(reading)
    for index, item in enumerate(messages):
        row = f"{place}: messages[{index}]"
        if isinstance(item, BadJson):
            yield Unreadable(row, item.problem)
        else:
            rows.add(row, item)
        if rows.is_full:
            break
    yield from rows.conversations(place, spread.envelope)


def _one_conversation(place: str, spread: StreamedList, messages: Iterator[Any]) -> Record:
    listed = list(islice(messages, MOST_MESSAGES))
    if sum(1 for _ in messages):
        return Unreadable(place, f"a conversation may have {MOST_MESSAGES:,} messages at most.")
    if broken := next((item for item in listed if isinstance(item, BadJson)), None):
        return Unreadable(place, broken.problem)
    return Conversation(place, listed, spread.envelope)


def _items(value: Any) -> list[Any] | None:
    found = message_list(unwrapped(value))
    collection = Fields(value).get(*COLLECTION_KEYS)
    return collection if found is None and isinstance(collection, list) else found


def _is_message(item: Any) -> bool:
    fields = Fields(item)
    if "memory" in fields or not isinstance(item, dict):
        return False
    return decode_message(item) is not None or (bool(fields.text("role")) and not _items(item))


def _is_memory(item: Any) -> bool:
    """Mem0 may keep the messages that a memory came from beside it, as `input`."""
    fields, listed = Fields(item), _items(item)
    is_named = "memory" in fields or (isinstance(item, dict) and "memory" in item)  # or null
    return is_named and (listed is None or listed is fields.get("input"))


def _stands_alone(item: Any) -> bool:
    has_own_shape = any(key in Fields(item) for key in ("mapping", "chat_messages", "memory"))
    return not _is_message(item) and (has_own_shape or _items(item) is not None)


def _note_format(reading: ReadingState, messages: list[Any]) -> None:
    readable = [item for item in messages if decode_message(item)]
    if readable and (decoded := decode_document(readable)):
        # Octo's are the only messages with `text`, but so are the turns of our own API.
        is_plain = decoded.format in ("Octo", "OpenAI chat")
        reading.found("chat messages" if is_plain else f"{decoded.format} messages")


def _mem0_memory(place: str, item: Fields) -> WrittenFact:
    source_id = item.get("id")
    return WrittenFact(
        place,
        text=item.get("memory"),
        user=item.get("user_id") or None,
        at=item.get("updated_at") or item.get("created_at"),
        source_id=None if source_id in (None, "") else f"mem0 {source_id}",
        thread=item.get("run_id") or None,
    )
