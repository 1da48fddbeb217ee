"""n8n's table of chat histories: a session's id and a LangChain message on each row."""

import re
from collections.abc import Iterator

from agents_memory.common.json_object import Json
from agents_memory.messages import decode_message
from agents_memory.messages.fields import Fields
from agents_memory.transfer.reading.entries import grouped
from agents_memory.transfer.reading.formats import Entry, LogFormat
from agents_memory.transfer.reading.json_values import decoded
from agents_memory.transfer.reading.records import Conversation, ReadingState, Record, Unreadable

# n8n writes these into the assistant's text itself.
_CALLING = re.compile(r"Calling (?:tools?: |.+ with input: )")
_USED_TOOLS = "[Used tools: "


def _matches(row: Fields) -> bool:
    names_a_role = any(name in row for name in ("role", "sender", "type"))
    return "session_id" in row and not names_a_role and _message(row) is not None


def _read(place: str, entries: Iterator[Entry], reading: ReadingState) -> Iterator[Record]:
    for rows in grouped(entries, lambda entry: str(entry[1].get("session_id")), reading):
        if all(str(row.get("id")).isdecimal() for _, row in rows):
            rows.sort(key=lambda entry: str(entry[1].get("id")).zfill(20))
        places, messages = [], []
        for row_place, row in rows:
            if "session_id" not in row:
                yield Unreadable(row_place, "the row has no session_id.")
            elif message := _message(row):
                places.append(row_place)
                messages.append(message)
            else:
                yield Unreadable(
                    row_place, "there is no role, and the message is not JSON that names one."
                )
        if messages:
            first = rows[0][1]
            envelope = {"id": first.get("session_id"), "user": first.get("user_id")}
            yield Conversation(place, messages, envelope, rows=places)


def _message(row: Fields) -> Json | None:
    message = decoded(row.get("message"))
    if not isinstance(message, dict) or decode_message(message) is None:
        return None
    fields = Fields(message)
    if fields.text("type") == "ai" and (words := fields.text("content")):
        is_call = bool(fields.get("tool_calls") and _CALLING.match(words))
        message = {**message, "content": "" if is_call else _after_used_tools(words)}
    at = row.get("created_at", "timestamp")  # a column that many add
    return {**message, "at": at} if at else message


def _after_used_tools(words: str) -> str:
    if words.startswith(_USED_TOOLS):
        depth = 0
        for bracket in re.finditer(r"[\[\]]", words):
            depth += 1 if bracket[0] == "[" else -1
            if depth == 0:
                return words[bracket.end() :].lstrip()
    return words


LOG = LogFormat("n8n chat histories", _matches, _read, frozenset({"sessionid", "message"}))
