"""Mem0's and OpenMemory's memories, with a fact in each record or row."""

from collections.abc import Iterator
from typing import Any

from agents_memory.messages.fields import Fields
from agents_memory.transfer.reading.formats import Entry, JsonFormat, LogFormat
from agents_memory.transfer.reading.lists import list_in
from agents_memory.transfer.reading.records import LeftOut, ReadingState, Record, WrittenFact

NAME = "Mem0 export"
_OPENMEMORY_STATES = ("active", "paused", "archived", "deleted")
_ENDED_STATES = ("superseded", "merged", "expired", "paused", "archived")
# How a table may write that there is no value.
_NOTHING: tuple[object, ...] = (None, "", [], "null", "NULL", "None", "nan", "[]")


def _matches(item: Fields) -> bool:
    if item.text("state") in _OPENMEMORY_STATES and item.text("content", "text"):
        return "id" in item and "role" not in item
    if _stored(item).text("data") and "hash" in _stored(item):
        return True
    has_null_memory = isinstance(item.raw, dict) and "memory" in item.raw
    if "memory" not in item and not has_null_memory:
        return False
    # Mem0 may keep the messages that a memory came from beside it, as `input`.
    messages = list_in(item.raw)
    return messages is None or messages is item.get("input")


def _stored(item: Fields) -> Fields:
    """A record straight from Mem0's vector store keeps its fields in a payload."""
    return item.child("payload") if "data" in item.child("payload") else item


def read_memory(place: str, item: Fields, user: Any = None) -> Record:
    def value(*names: str) -> Any:
        found = map(_stored(item).get, names)
        return next((each for each in found if each not in _NOTHING), None)

    state = str(value("lifecycle_state", "state")).lower()
    if state == "deleted" or value("deleted_at"):
        return LeftOut(place, "Memories that had been deleted were left out.")
    at = value("updated_at", "created_at")
    ends_at = None
    if value("replaced_by") or state in _ENDED_STATES:
        at = value("created_at") or at  # its last update was its end
        ends_at = value("archived_at", "updated_at") or True
    source_id = item.get("id", "memory_id")
    return WrittenFact(
        place,
        text=_stored(item).get("memory", "content", "text", "data"),
        user=user or value("user_id", "user"),
        at=at,
        source_id=None if source_id in (None, "") else f"mem0 {source_id}",
        thread=value("run_id"),
        last_day=value("expiration_date") or item.child("metadata").get("expiration_date"),
        ends_at=ends_at,
    )


def _read_rows(_place: str, rows: Iterator[Entry], _: ReadingState) -> Iterator[Record]:
    return (read_memory(place, row) for place, row in rows)


FORMAT = JsonFormat(NAME, "memory", _matches, read_memory)
TABLE = LogFormat(NAME, _matches, _read_rows, frozenset({"memory"}))
