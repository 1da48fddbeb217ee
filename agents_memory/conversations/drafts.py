"""From what a client or a file gives to a turn that is fit to store."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

from agents_memory.common import limits
from agents_memory.common.problems import Invalid
from agents_memory.messages import Message, decode_message

# What stands in `id` when a message has none: Vercel's AI SDK, and the OpenAI Agents SDK.
PLACEHOLDER_IDS = ("", "__fake_id__")


@dataclass
class Draft:
    # Its place in the input, for error messages.
    place: str
    role: str
    text: str
    client_id: str | None
    at: datetime | None
    # In minutes.
    utc_offset: int | None
    speaker: str | None
    metadata: dict[str, Any]
    unanswered: bool


def draft_turns(items: list[Any], field: str) -> list[Draft]:
    """Leaves out what a transcript never holds: system prompts, tool traffic, empty messages,
    and items of a type that is not known here.
    """
    messages = [decode_message(item) for item in items]
    is_any_read = any(messages)
    drafts = (
        _draft(item, message, f"{field}[{index}]")
        for index, (item, message) in enumerate(zip(items, messages, strict=True))
        if message or not _is_of_new_type(item, is_any_read=is_any_read)
    )
    return [draft for draft in drafts if draft]


def _is_of_new_type(item: Any, *, is_any_read: bool) -> bool:
    """Providers keep adding kinds of item. But plain words under a wrong role, or with nothing
    readable beside them, are a writer's mistake, which skipping would hide.
    """
    if not isinstance(item, dict) or not _has_own_type(item):
        return False
    has_words = isinstance(item.get("text") or item.get("content"), str)
    return not has_words or (is_any_read and "role" not in item)


def _has_own_type(item: dict[str, Any]) -> bool:
    return isinstance(item.get("type"), str) and item["type"] not in ("", "message")


def _draft(item: Any, message: Message | None, place: str) -> Draft | None:
    if not isinstance(item, dict):
        raise Invalid("must be an object with a role and text.", field=place)
    if message is None:
        raise Invalid("must be user, assistant, system, developer or tool.", field=f"{place}.role")
    if message.role not in ("user", "assistant"):
        return None
    if not isinstance(item.get("text"), str | None):
        raise Invalid("must be a string.", field=f"{place}.text")
    if not isinstance(item.get("content"), str | list | dict | None):
        raise Invalid("must be a string or a list of parts.", field=f"{place}.content")
    if not isinstance(item.get("unanswered"), bool | None):
        raise Invalid("must be true or false.", field=f"{place}.unanswered")
    if not message.parts and not _has_own_type(item) and (stray := _stray_text(item)):
        raise Invalid(
            "is not read. Put the words in `text` or `content`.", field=f"{place}.{stray}"
        )
    if not message.is_turn:
        return None
    is_timeless = isinstance(item.get("at"), str) and not item["at"].strip()
    at = None if is_timeless else limits.time_as_written(item.get("at"), f"{place}.at")
    offset = at and at.utcoffset()
    speaker = limits.clean_label(item.get("speaker"), f"{place}.speaker")
    return Draft(
        place=place,
        role=message.role,
        text=limits.clean_text(message.text, f"{place}.text"),
        client_id=_client_id(item, f"{place}.id"),
        at=at and at.astimezone(UTC),
        utc_offset=int(offset / timedelta(minutes=1)) if offset else None,
        speaker=speaker or (_participant(item) if message.role == "user" else None),
        metadata=limits.clean_metadata(item.get("metadata"), f"{place}.metadata"),
        unanswered=bool(item.get("unanswered")),
    )


def _client_id(item: dict[str, Any], field: str) -> str | None:
    given = item.get("id")
    is_placeholder = isinstance(given, str) and given.strip() in PLACEHOLDER_IDS
    # In LangChain's constructor form, `id` is the class's path.
    if is_placeholder or item.get("type") == "constructor":
        return None
    return limits.optional_identifier(given, field)


def _participant(item: dict[str, Any]) -> str | None:
    """The `name` by which OpenAI's and LangChain's messages tell a group's people apart."""
    for holder in (item, item.get("kwargs"), item.get("data")):
        name = holder.get("name") if isinstance(holder, dict) else None
        if isinstance(name, str) and len(limits.storable(name).encode()) <= limits.LABEL_BYTES:
            return limits.storable(name).strip() or None
    return None


def _stray_text(item: dict[str, Any]) -> str | None:
    """A field that may hold the words, in a message that has none where they belong."""
    if {"text", "content", "parts", "kwargs", "data"} & {name.lower() for name in item}:
        return None
    known = {"role", "id", "at", "speaker", "type", "name", "status", "phase"}
    return next(
        (
            name
            for name, value in item.items()
            if name.lower() not in known
            and not name.lower().endswith("id")
            and isinstance(value, str)
        ),
        None,
    )
