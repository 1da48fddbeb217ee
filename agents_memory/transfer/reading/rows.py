"""Sorts single messages, such as a table's rows, into conversations."""

import json
from collections.abc import Iterator
from contextlib import closing
from itertools import groupby
from typing import Any

from agents_memory.common import limits
from agents_memory.messages import decode_message
from agents_memory.messages.fields import Fields
from agents_memory.transfer.reading.records import Conversation, ReadingState, Record, Unreadable
from agents_memory.transfer.scratch import scratch_database

CONVERSATION_FIELDS = ("thread", "thread_id", "conversation_id", "session_id", "chat_id")
USER_FIELDS = ("user", "user_id")
# Names are kept as JSON, which can hold any string.
_SCHEMA = """
    CREATE TABLE groups (id INTEGER PRIMARY KEY, key, person, UNIQUE (key, person));
    CREATE TABLE rows (grp, place, person, message);
    CREATE INDEX rows_of_group ON rows (grp);
    CREATE TABLE speakers (person PRIMARY KEY, grp) WITHOUT ROWID;
"""
_NOBODY = "null"


class RowGrouper:
    """By conversation, or else by person. A message that names neither stays with the last."""

    def __init__(self, reading: ReadingState) -> None:
        self._reading, self._database = reading, scratch_database(_SCHEMA)
        self._current, self._count = 0, 0

    @property
    def is_full(self) -> bool:
        if full := self._count == self._reading.most_rows:
            self._reading.is_partial = True
        return full

    def add(self, place: str, item: Any) -> None:
        run, fields, message = self._database.execute, Fields(item), decode_message(item)
        key, person = _name(fields, CONVERSATION_FIELDS), _name(fields, USER_FIELDS)
        is_speaker = person != _NOBODY and message is not None and message.role == "user"
        # On a reply, the field may hold the person who is answered or the bot's own account.
        known = run("SELECT grp FROM speakers WHERE person = ?", [person]).fetchone()
        previous = self._current
        if key != _NOBODY:
            self._current = self._group(key, _NOBODY)
        elif known or is_speaker:
            self._current = known[0] if known else self._group(_NOBODY, person)
        if self._current and not previous:  # a system prompt comes before anyone is named
            run("UPDATE rows SET grp = ?", [self._current])
        if is_speaker:
            run("INSERT OR REPLACE INTO speakers VALUES (?, ?)", [person, self._current])
        row = [self._current, json.dumps(place), person, json.dumps(item)]
        run("INSERT INTO rows VALUES (?, ?, ?, ?)", row)
        self._count += 1
        self._reading.items_read += 1

    def conversations(self, place: str, envelope: dict[str, Any]) -> Iterator[Record]:
        with closing(self._database) as database:
            found = database.execute(
                """
                SELECT grp, coalesce(key, 'null'), place, message,
                    CASE WHEN rows.person IN (SELECT person FROM speakers)
                        OR NOT EXISTS (SELECT 1 FROM speakers) THEN rows.person ELSE 'null' END
                FROM rows LEFT JOIN groups ON groups.id = grp ORDER BY grp, rows.rowid
                """
            )
            for (_, key), rows in groupby(found, key=lambda row: row[:2]):
                yield _conversation(place, envelope, json.loads(key), map(self._pass_on, rows))

    def _pass_on(self, row: Any) -> Any:
        self._reading.items_passed_on += 1
        return row[2:]

    def _group(self, key: str, person: str) -> int:
        run = self._database.execute
        found = run("SELECT id FROM groups WHERE key = ? AND person = ?", [key, person]).fetchone()
        added = found or [run("INSERT INTO groups VALUES (NULL, ?, ?)", [key, person]).lastrowid]
        return int(added[0] or 0)


def _conversation(
    place: str, envelope: dict[str, Any], key: str | None, rows: Iterator[tuple[str, str, str]]
) -> Record:
    places, messages, people, size = [], [], set(), 0
    for row_place, message, person in rows:
        places.append(json.loads(row_place))
        if (size := size + len(message)) > limits.IMPORT_RECORD_BYTES:
            limit = limits.describe_size(limits.IMPORT_RECORD_BYTES)
            return Unreadable(places[0], f"its conversation is over {limit}. Split it by id.")
        messages.append(json.loads(message))
        people.add(json.loads(person))
    named = f"{place}, conversation {key[:80]!r}" if key else place
    if len(people := people - {None}) > 1:
        return Unreadable(named, "its messages name several people, and a thread has one.")
    own = {"id": key, "user": next(iter(people), None)}
    for field in ("title", "project"):
        own[field] = next(filter(None, (Fields(each).text(field) for each in messages)), None)
    stated = {name: value for name, value in own.items() if value}
    return Conversation(named, messages, {**envelope, **stated}, rows=places)


def _name(fields: Fields, names: tuple[str, ...]) -> str:
    values = (value for value in map(fields.get, names) if type(value) in (str, int))
    return json.dumps(next((str(value) for value in values if value != ""), None))
