"""Hands a log's entries to its format, and sorts entries that are mixed into groups."""

import json
import pickle
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from itertools import groupby
from typing import Any, TypeVar

from agents_memory.messages.fields import Fields
from agents_memory.transfer.reading.formats import Entry, LogFormat
from agents_memory.transfer.reading.json_values import BadJson, StreamedList
from agents_memory.transfer.reading.records import ReadingState, Record, Unreadable
from agents_memory.transfer.scratch import scratch_database

Item = TypeVar("Item")
DEEPEST_KEPT = 100
_SCHEMA = "CREATE TABLE entries (key, entry); CREATE INDEX entries_of_key ON entries (key);"


def read_log(
    log_format: LogFormat, place: str, values: Iterator[tuple[str, Any]], reading: ReadingState
) -> Iterator[Record]:
    """A damaged entry is reported, and costs no other."""
    reading.found(log_format.name)
    damaged: list[Unreadable] = []

    def entries() -> Iterator[Entry]:
        for count, (entry_place, value) in enumerate(values):
            if count == reading.most_rows:
                reading.is_partial = True
                return
            if isinstance(value, dict):
                yield entry_place, Fields(value)
            else:
                damaged.append(_unreadable(entry_place, value))

    yield from log_format.read(place, entries(), reading)
    yield from damaged


def _unreadable(place: str, value: Any) -> Unreadable:
    if isinstance(value, Unreadable):
        return value
    if isinstance(value, StreamedList):
        value.skip()
    return Unreadable(place, value.problem if isinstance(value, BadJson) else "not a log entry.")


def grouped(
    items: Iterable[Item], key: Callable[[Item], Any], reading: ReadingState
) -> Iterator[list[Item]]:
    """Each group in the file's order. They are sorted on disk, so one is in memory at a time."""
    with closing(scratch_database(_SCHEMA)) as database:
        for item in items:
            try:
                row = [json.dumps(key(item)), pickle.dumps(item)]
            except RecursionError:
                _cut_deep_values(item, DEEPEST_KEPT)
                reading.remark(f"Values nested over {DEEPEST_KEPT} levels deep were left out.")
                row = [json.dumps(key(item)), pickle.dumps(item)]
            database.execute("INSERT INTO entries VALUES (?, ?)", row)
            reading.items_read += 1
        found = database.execute("SELECT key, entry FROM entries ORDER BY key, rowid")
        for _, rows in groupby(found, key=lambda row: row[0]):
            group = [pickle.loads(item) for _, item in rows]
            reading.items_passed_on += len(group)
            yield group


def _cut_deep_values(value: Any, depth: int) -> None:
    """Pickle cannot go as deep as the JSON decoder. No words lie down there."""
    members = getattr(value, "__dict__", value)
    if isinstance(members, dict | list) and depth <= 0:
        members.clear()
    elif isinstance(members, dict | list | tuple):
        for each in members.values() if isinstance(members, dict) else members:
            _cut_deep_values(each, depth - 1)
