"""Finds the message list in a document, and hands each item to the format that it is in."""

import json
from collections import defaultdict, deque
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from agents_memory.messages.content import result_text, unrecognised
from agents_memory.messages.fields import Fields
from agents_memory.messages.formats import FORMATS, PLAINEST_FORMAT, gemini_interactions
from agents_memory.messages.message import Message, Note, Text, ToolCall, ToolResult
from agents_memory.messages.pages import PagedMessages

LIST_KEYS = (
    *("messages", "contents", "input", "items", "history", "chat_history"),
    *("conversations", "conversation", "turns"),
)
_PLAIN_FIELDS = {"role", "text", "content", "id", "at", "speaker", "metadata", "unanswered"}
_BARE_FIELDS = {"role", "content"}
WRAPPER_KEYS = ("channel_values", "values", "state")  # LangGraph's checkpoints
SYSTEM_KEYS = ("system", "instructions", "system_instruction", "system_prompt")
# A longer list is judged by a sample, and decoded a page at a time.
MOST_SAMPLED = 3000
# How far before a page the calls are looked for that its results answer.
LEAD_ITEMS = 100


@dataclass
class Decoded:
    format: str
    messages: Sequence[Message]
    # All of them, or of very many an even spread.
    sample: list[Message]
    # The token count that the payload itself states, as Octo's does.
    tokens: int | None = None


def decode_message(item: Any) -> Message | None:
    # Most of what agents send is this plain, and asking each format would double its cost.
    is_plain = isinstance(item, dict) and item.keys() <= _PLAIN_FIELDS
    return (is_plain and _plain_message(item)) or _decode_item(item)[1]


def _plain_message(item: dict[str, Any]) -> Message | None:
    role = item.get("role")
    text = item.get("text") or item.get("content")
    if role in ("user", "assistant") and isinstance(text, str) and text:
        return Message(role, [Text(text)])
    return None


def decode_payload(payload: bytes) -> Decoded | None:
    """JSON or JSON Lines. None means that it is best shown raw."""
    try:
        try:
            document = json.loads(payload)
        except ValueError:
            document = [json.loads(line) for line in payload.splitlines() if line.strip()]
            if not document:
                return None
        return decode_document(document)
    except (ValueError, RecursionError):
        return None


def decode_document(document: Any) -> Decoded | None:
    envelope = Fields(unwrapped(document))
    items = message_list(envelope.raw)
    if items is None:
        single = decode_message(document)
        if single is None or not single.parts:
            return None
        items = [document]

    # An odd step, since the roles take turns.
    step = -(-len(items) // MOST_SAMPLED) | 1
    names, sample, understood = _decode_items(items[::step])
    # With most of it unread, saying which turns are gone would be a guess.
    if understood < len(sample) / 2:
        return None
    preamble = _preamble(envelope)
    tokens = envelope.get("tokens")
    return Decoded(
        format=next((name for name in FORMATS if name in names), "Empty list"),
        messages=[*preamble, *sample] if step == 1 else _paged(preamble, items),
        sample=[*preamble, *sample],
        tokens=tokens if type(tokens) is int else None,
    )


def unwrapped(document: Any) -> Any:
    """The state inside a checkpoint, or else the document itself."""
    inner = Fields(document).get(*WRAPPER_KEYS)
    return inner if isinstance(inner, dict) and message_list(document) is None else document


def message_list(document: Any) -> list[Any] | None:
    if isinstance(document, list):
        return document
    envelope = Fields(document)
    if steps := gemini_interactions.steps_of(envelope):
        return steps
    for key in LIST_KEYS:
        value = envelope.get(key)
        if isinstance(value, list):
            return value
    return None


def _paged(preamble: list[Message], items: list[Any]) -> PagedMessages:
    def read(start: int, stop: int) -> list[Message]:
        first = max(start - len(preamble), 0)
        lead = min(first, LEAD_ITEMS)
        _, messages, _ = _decode_items(items[first - lead : stop - len(preamble)])
        return [*preamble[start:], *messages[lead:]]

    return PagedMessages(len(preamble) + len(items), read)


def _decode_items(items: list[Any]) -> tuple[set[str], list[Message], int]:
    """The formats that they are in, a message for each, and how many were understood."""
    names, messages, understood = set(), [], 0
    for item in items:
        name, message = _decode_item(item)
        names.add(name)
        messages.append(message or Message("unknown", [unrecognised(Fields(item))]))
        understood += bool(message and message.parts)
    _name_results(messages)
    return names, messages, understood


def _decode_item(item: Any) -> tuple[str, Message | None]:
    # The commonest by far, and the last format to be asked.
    is_bare = isinstance(item, dict) and item.keys() == _BARE_FIELDS
    if is_bare and (message := _plain_message(item)):
        return PLAINEST_FORMAT, message
    fields = Fields(item)
    for name, decode in FORMATS.items():
        if message := decode(fields):
            return name, message
    return "", None


def _preamble(envelope: Fields) -> list[Message]:
    """The system prompt and running summary that some formats keep beside the list."""
    system = envelope.get(*SYSTEM_KEYS) or envelope.child("config").get(*SYSTEM_KEYS)
    messages = []
    if text := result_text(Fields(system).get("parts") or system):
        messages.append(Message("system", [Text(text)]))
    if summary := envelope.text("summary"):
        messages.append(Message("system", [Note("summary", summary)]))
    return messages


def _name_results(messages: list[Message]) -> None:
    """Ids repeat or are missing, so a result answers the oldest open call of the latest round."""
    # The open calls, by their place. The queues hold those places by id, and all under None.
    open_calls: dict[int, ToolCall] = {}
    queues: defaultdict[str | None, deque[int]] = defaultdict(deque)
    answering = False
    for place, part in enumerate(part for message in messages for part in message.parts):
        if isinstance(part, ToolCall):
            if answering:
                open_calls.clear()
                queues.clear()
                answering = False
            open_calls[place] = part
            queues[part.call_id].append(place)
            queues[None].append(place)
        elif isinstance(part, ToolResult):
            answering = True
            call = _take_oldest(queues[part.call_id], open_calls)
            if call is None and not part.call_id:
                call = _take_oldest(queues[None], open_calls)
            if call:
                part.name = part.name or call.name


def _take_oldest(queue: deque[int], open_calls: dict[int, ToolCall]) -> ToolCall | None:
    while queue:
        if call := open_calls.pop(queue.popleft(), None):
            return call
    return None
