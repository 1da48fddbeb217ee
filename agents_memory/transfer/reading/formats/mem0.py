"""Mem0's export, with a fact in each record."""

from agents_memory.messages.fields import Fields
from agents_memory.transfer.reading.formats import JsonFormat
from agents_memory.transfer.reading.lists import list_in
from agents_memory.transfer.reading.records import WrittenFact


def _matches(item: Fields) -> bool:
    has_null_memory = isinstance(item.raw, dict) and "memory" in item.raw
    if "memory" not in item and not has_null_memory:
        return False
    # Mem0 may keep the messages that a memory came from beside it, as `input`.
    messages = list_in(item.raw)
    return messages is None or messages is item.get("input")


def _read(place: str, item: Fields) -> WrittenFact:
    source_id = item.get("id")
    return WrittenFact(
        place,
        text=item.get("memory"),
        user=item.get("user_id") or None,
        at=item.get("updated_at") or item.get("created_at"),
        source_id=None if source_id in (None, "") else f"mem0 {source_id}",
        thread=item.get("run_id") or None,
    )


FORMAT = JsonFormat("Mem0 export", "memory", _matches, _read)
