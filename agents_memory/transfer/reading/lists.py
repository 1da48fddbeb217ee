"""Finds the list that a JSON value holds, be it of messages or of records."""

from typing import Any

from agents_memory.messages.decode import message_list, unwrapped
from agents_memory.messages.fields import Fields

COLLECTION_KEYS = (
    "data",
    "results",
    "memories",
    "threads",
    "chats",
    "sessions",
    "records",
    "pages",
)


def list_in(value: Any) -> list[Any] | None:
    messages = message_list(unwrapped(value))
    if messages is not None:
        return messages
    collection = Fields(value).get(*COLLECTION_KEYS)
    if isinstance(collection, dict):  # a page within an API's answer
        collection = Fields(collection).get(*COLLECTION_KEYS, "items")
    return collection if isinstance(collection, list) else None
