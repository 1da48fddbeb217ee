"""Finds the message list in a document, and hands each item to the format that it is in."""

import json
from dataclasses import dataclass
from typing import Any

from agents_memory.messages.content import result_text, unrecognised
from agents_memory.messages.fields import Fields
from agents_memory.messages.formats import FORMATS, gemini_interactions
from agents_memory.messages.message import Message, Note, Text, ToolCall, ToolResult

LIST_KEYS = (
    *("messages", "contents", "input", "items", "history", "chat_history"),
    *("conversations", "conversation", "turns"),
)
_PLAIN_FIELDS = {"role", "text", "content", "id", "at", "speaker", "metadata", "unanswered"}
WRAPPER_KEYS = ("channel_values", "values", "state")  # LangGraph's checkpoints
SYSTEM_KEYS = ("system", "instructions", "system_instruction", "system_prompt")


@dataclass
class Decoded:
    format: str
    messages: list[Message]
    # The token count that the payload itself states, as Octo's does.
    tokens: int | None = None


def decode_message(item: Any) -> Message | None:
    # Most of what agents send is this plain, and asking each format would double its cost.
    if isinstance(item, dict) and item.keys() <= _PLAIN_FIELDS:
        role = item.get("role")
        text = item.get("text") or item.get("content")
        if role in ("user", "assistant") and isinstance(text, str) and text:
            return Message(role, [Text(text)])
    _, message = _decode_item(Fields(item))
    return message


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

    decoded = [_decode_item(Fields(item)) for item in items]
    understood = [message for _, message in decoded if message and message.parts]
    # With most of it unread, saying which turns are gone would be a guess.
    if len(understood) < len(items) / 2:
        return None
    messages = [
        message or Message("unknown", [unrecognised(Fields(item))])
        for item, (_, message) in zip(items, decoded, strict=True)
    ]
    _name_results(messages)
    names = {name for name, _ in decoded}
    tokens = envelope.get("tokens")
    return Decoded(
        format=next((name for name in FORMATS if name in names), "Empty list"),
        messages=[*_preamble(envelope), *messages],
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


def _decode_item(item: Fields) -> tuple[str, Message | None]:
    for name, decode in FORMATS.items():
        if message := decode(item):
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
    open_calls: list[ToolCall] = []
    answering = False
    for part in (part for message in messages for part in message.parts):
        if isinstance(part, ToolCall):
            if answering:
                open_calls = []
                answering = False
            open_calls.append(part)
        elif isinstance(part, ToolResult):
            answering = True
            call = next((call for call in open_calls if call.call_id == part.call_id), None)
            if call is None and open_calls and not part.call_id:
                call = open_calls[0]
            if call:
                open_calls.remove(call)
                part.name = part.name or call.name
