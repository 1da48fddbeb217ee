"""Sorts a flat list of messages, such as a table's rows, into conversations."""

from dataclasses import dataclass, field
from typing import Any

from agents_memory.messages import decode_message
from agents_memory.messages.fields import Fields

CONVERSATION_FIELDS = ("thread", "thread_id", "conversation_id", "session_id")
USER_FIELDS = ("user", "user_id")


@dataclass
class Group:
    key: str | None
    people: set[str] = field(default_factory=set)
    indexes: list[int] = field(default_factory=list)


def group_messages(messages: list[Any]) -> list[Group]:
    """By conversation, or else by person. A message that names neither stays with the last."""
    keys = [_name(message, CONVERSATION_FIELDS) for message in messages]
    groups: dict[tuple[str | None, str | None], Group] = {}
    people = _people(messages)
    first = next((pair for pair in zip(keys, people, strict=True) if any(pair)), (None, None))
    current = groups[first[0], None if first[0] else first[1]] = Group(first[0])
    for index, (key, person) in enumerate(zip(keys, people, strict=True)):
        if key:
            current = groups.setdefault((key, None), Group(key))
        elif person and person not in current.people:
            current = groups.setdefault((None, person), Group(None))
        current.indexes.append(index)
        if person:
            current.people.add(person)
    return list(groups.values())


def _people(messages: list[Any]) -> list[str | None]:
    """On a reply, the field may hold the person who is answered or the bot's own account."""
    names = [_name(message, USER_FIELDS) for message in messages]
    speakers = {
        name
        for name, item in zip(names, messages, strict=True)
        if name and (message := decode_message(item)) and message.role == "user"
    }
    return [name if name in speakers or not speakers else None for name in names]


def _name(message: Any, names: tuple[str, ...]) -> str | None:
    values = map(Fields(message).get, names)
    return next((str(value) for value in values if type(value) in (str, int) and value != ""), None)
