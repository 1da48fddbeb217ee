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
# The assistant may address somebody before they have spoken, and so before they have a group.
_TO_THEIR_PERSON = """
    UPDATE rows SET grp = own.id FROM groups own
    WHERE own.key = 'null' AND own.person = rows.person
        AND grp NOT IN (SELECT id FROM groups WHERE key <> 'null')
"""
_UNNAMED = "null"
# Of the rows that come before any conversation or person is named.
_NO_GROUP = 0


class RowGrouper:
    """By conversation, or else by person. A message that names neither stays with the last."""

    def __init__(self, reading: ReadingState) -> None:
        self._reading = reading
        self._database = scratch_database(_SCHEMA)
        self._current_group = _NO_GROUP
        self._row_count = 0

    def stop_if_full(self) -> bool:
        """Whether a preview has all the rows that it wants. The reading is then marked partial."""
        if self._reading.most_rows is None or self._row_count < self._reading.most_rows:
            return False
        self._reading.is_partial = True
        return True

    def add(self, place: str, item: Any) -> None:
        execute = self._database.execute
        fields = Fields(item)
        key = _name_as_json(fields, CONVERSATION_FIELDS)
        person = _name_as_json(fields, USER_FIELDS)
        # On a reply, the field may hold the person who is answered or the bot's own account.
        message = decode_message(item)
        is_speaker = person != _UNNAMED and message is not None and message.role == "user"

        group = self._choose_group(key, person, is_speaker=is_speaker)
        if self._current_group == _NO_GROUP and group != _NO_GROUP:
            # A system prompt comes before anyone is named.
            execute("UPDATE rows SET grp = ?", [group])
        self._current_group = group
        if is_speaker:
            execute("INSERT OR REPLACE INTO speakers VALUES (?, ?)", [person, group])
        row = [group, json.dumps(place), person, json.dumps(item)]
        execute("INSERT INTO rows VALUES (?, ?, ?, ?)", row)
        self._row_count += 1
        self._reading.items_read += 1

    def conversations(self, place: str, envelope: dict[str, Any]) -> Iterator[Record]:
        with closing(self._database) as database:
            database.execute(_TO_THEIR_PERSON)
            found = database.execute(
                """
                SELECT grp, coalesce(key, 'null'), place, message,
                    CASE WHEN rows.person IN (SELECT person FROM speakers)
                        OR NOT EXISTS (SELECT 1 FROM speakers) THEN rows.person ELSE 'null' END
                FROM rows LEFT JOIN groups ON groups.id = grp ORDER BY grp, rows.rowid
                """
            )
            for (_, key), rows in groupby(found, key=lambda row: row[:2]):
                yield _conversation(place, envelope, json.loads(key), self._passing_on(rows))

    def _passing_on(self, rows: Iterator[Any]) -> Iterator[tuple[str, str, str]]:
        for _group, _key, place, message, person in rows:
            self._reading.items_passed_on += 1
            yield place, message, person

    def _choose_group(self, key: str, person: str, *, is_speaker: bool) -> int:
        if key != _UNNAMED:
            return self._ensure_group(key, _UNNAMED)
        found = self._database.execute("SELECT grp FROM speakers WHERE person = ?", [person])
        if last_spoke_in := found.fetchone():
            return int(last_spoke_in[0])
        if is_speaker:
            return self._ensure_group(_UNNAMED, person)
        return self._current_group

    def _ensure_group(self, key: str, person: str) -> int:
        execute = self._database.execute
        execute("INSERT OR IGNORE INTO groups VALUES (NULL, ?, ?)", [key, person])
        found = execute("SELECT id FROM groups WHERE key = ? AND person = ?", [key, person])
        return int(found.fetchone()[0])


def _conversation(
    place: str, envelope: dict[str, Any], key: str | None, rows: Iterator[tuple[str, str, str]]
) -> Record:
    places = []
    messages = []
    people = set()
    size = 0
    for row_place, message, person in rows:
        places.append(json.loads(row_place))
        size += len(message)
        if size > limits.IMPORT_RECORD_BYTES:
            limit = limits.describe_size(limits.IMPORT_RECORD_BYTES)
            return Unreadable(places[0], f"its conversation is over {limit}. Split it by id.")
        messages.append(json.loads(message))
        if person != _UNNAMED:
            people.add(json.loads(person))

    if key:
        place = f"{place}, conversation {key[:80]!r}"
    if len(people) > 1:
        return Unreadable(place, "its messages name several people, and a thread has one.")
    from_rows = {
        "id": key,
        "user": next(iter(people), None),
        "title": _first_text(messages, "title"),
        "project": _first_text(messages, "project"),
    }
    stated = {name: value for name, value in from_rows.items() if value}
    return Conversation(place, messages, envelope | stated, rows=places)


def _first_text(messages: list[Any], field: str) -> str | None:
    for message in messages:
        if text := Fields(message).text(field):
            return text
    return None


def _name_as_json(fields: Fields, keys: tuple[str, ...]) -> str:
    for key in keys:
        value = fields.get(key)
        if type(value) in (str, int) and value != "":
            return json.dumps(str(value))
    return _UNNAMED
