"""Langfuse's traces and observations. A trace is one exchange, and a session is a conversation."""

import re
from collections.abc import Iterator
from itertools import takewhile
from typing import Any

from agents_memory.common.json_object import Json
from agents_memory.common.problems import Problem
from agents_memory.messages import decode_message, message_list
from agents_memory.messages.fields import Fields
from agents_memory.transfer.reading.entries import grouped, read_log
from agents_memory.transfer.reading.files import File
from agents_memory.transfer.reading.formats import Entry, FileFormat, LogFormat
from agents_memory.transfer.reading.json_values import decoded
from agents_memory.transfer.reading.records import (
    Conversation,
    LeftOut,
    ReadingState,
    Record,
    Unreadable,
)

# Where applications usually put the words, in a trace's input and in its output.
_KEYS = {
    "user": "message user_message user_input question query input prompt text content kwargs args",
    "assistant": "choices message answer response reply output result completion text content",
}
MOST_WRAPPERS = 4
_DOWNLOAD = re.compile(r"(.*/)?trace-[^/]+\.json")


def _matches(item: Fields) -> bool:
    if "traces" in _session(item):
        return "project_id" in _session(item)
    if "trace" in item:
        return "observations" in item
    if _is_observation(item):
        return "type" in item and ("level" in item or "project_id" in item)
    return "timestamp" in item and any(mark in item for mark in ("bookmarked", "html_path"))


def _session(item: Fields) -> Fields:
    return item.child("session") if "session" in item else item


def _is_observation(item: Fields) -> bool:
    return "trace_id" in item and "start_time" in item


def _read(place: str, entries: Iterator[Entry], reading: ReadingState) -> Iterator[Record]:
    traces = grouped(_pieces(entries), lambda entry: entry[1].get("trace_id", "id"), reading)
    exchanges = ((pieces[0][0], _exchange([piece for _, piece in pieces])) for pieces in traces)
    for session in grouped(exchanges, lambda entry: entry[1].get("thread"), reading):
        session.sort(key=lambda entry: str(entry[1].get("at")))
        yield from _conversation(place, session)


def _pieces(entries: Iterator[Entry]) -> Iterator[Entry]:
    """Each trace and each observation, out of whatever holds them."""
    for place, entry in entries:
        session = _session(entry)
        for trace in session.children("traces") or [
            entry.child("trace") if "trace" in entry else entry
        ]:
            if not isinstance(trace.raw, dict):
                continue
            own = {key: value for key, value in trace.raw.items() if key != "observations"}
            if "traces" in session:
                own["sessionId"] = session.get("id", "session_id")
            yield place, Fields(own)
            for observation in entry.children("observations") or trace.children("observations"):
                if isinstance(observation.raw, dict):
                    yield place, Fields({**observation.raw, "traceId": trace.get("id")})


def _exchange(pieces: list[Fields]) -> Fields:
    """From the outermost piece that has words. Those within hold prompts that nobody typed."""
    pieces.sort(key=lambda piece: (_is_observation(piece), piece.text("start_time")))
    calls = [piece for piece in pieces if piece.text("type").upper() == "GENERATION"]
    outer = [piece for piece in pieces if not piece.get("parent_observation_id")]
    outer = [piece for piece in outer if piece.text("type").upper() not in ("GENERATION", "TOOL")]
    inputs = (_messages(piece.get("input"), "user") for piece in [*outer, *calls])
    asked = next((each for each in inputs if _said(each, "user")), [])
    question = _said(asked, "user")[-1:]
    # A call that routes, or that writes a title, is given something else.
    own = [c for c in calls if _said(_messages(c.get("input"), "user"), "user")[-1:] == question]
    outputs = (_reply(piece.get("output")) for piece in [*outer, *reversed(own or calls)])
    reply = next(filter(None, outputs), [])

    def first(*names: str) -> Any:
        return next(filter(None, (piece.get(*names) for piece in pieces)), None)

    return Fields(
        {
            "thread": first("session_id") or first("trace_id", "id"),
            "user": first("user_id"),
            "at": first("timestamp", "start_time"),
            "asked": asked,
            "reply": reply,
            "context": _messages(own[-1].get("input"), "user") + reply if own else None,
        }
    )


def _messages(value: Any, role: str, depth: int = 0) -> list[Json]:
    """An input or output may be anything, and its JSON is often a string."""
    value = decoded(decoded(value))
    if isinstance(value, str):
        return [{"role": role, "content": value}] if value.strip() else []
    if isinstance(value, dict) and decode_message(value):
        return [value]
    listed = message_list(value) or []
    if known := [item for item in listed if isinstance(item, dict) and decode_message(item)]:
        return known
    inner = value[:1] if isinstance(value, list) else map(Fields(value).get, _KEYS[role].split())
    if depth == MOST_WRAPPERS:
        return []
    return next(filter(None, (_messages(each, role, depth + 1) for each in inner if each)), [])


def _said(messages: list[Json], role: str) -> list[str]:
    found = map(decode_message, messages)
    return [each.text for each in found if each and each.is_turn and each.role == role]


def _reply(output: Any) -> list[Json]:
    """A graph's output is its whole state, of which the reply is what follows the question."""
    latest_first = reversed(_messages(output, "assistant"))
    after = takewhile(lambda message: not _said([message], "user"), latest_first)
    return [message for message in after if _said([message], "assistant")][::-1]


def _conversation(place: str, session: list[Entry]) -> Iterator[Record]:
    places: list[str] = []
    messages: list[Json] = []
    before = Fields({})
    for trace_place, exchange in session:
        asked = exchange.get("asked")
        if not asked:
            yield LeftOut(
                trace_place, "Traces in which no person's words were found were left out."
            )
            continue
        if asked == before.get("asked") and not before.get("reply"):  # a second try
            asked = []
        elif messages:  # each call sends the history again
            asked = list(takewhile(lambda each: _said([each], "user"), reversed(asked)))[::-1]
        for message in (*asked, *exchange.get("reply")):
            places.append(trace_place)
            messages.append({**message, "at": exchange.get("at")})
        before = exchange
    people = {str(exchange.get("user")) for _, exchange in session if "user" in exchange}
    if len(people) > 1:
        yield Unreadable(session[0][0], "its session names several people, and a thread has one.")
    elif messages:
        envelope = {"id": before.get("thread"), "user": next(iter(people), None)}
        context = before.get("context")
        yield Conversation(
            place, messages, envelope, rows=places, is_working_memory=bool(context), context=context
        )


def _select_downloads(files: list[File]) -> list[File]:
    """A session's traces are downloaded one to a file, and have to be read together."""
    found = [file for file in files if _DOWNLOAD.fullmatch(file.name)]
    return found if found == files and found and '"projectId"' in found[0].head() else []


def _read_downloads(files: list[File], reading: ReadingState) -> Iterator[Record]:
    def value_in(file: File) -> object:
        try:
            return file.json_object().raw
        except Problem as problem:
            return Unreadable(file.place(), str(problem))

    values = ((file.place(), value_in(file)) for file in files)
    return read_log(LOG, "the traces", values, reading)


LOG = LogFormat("Langfuse export", _matches, _read, frozenset({"bookmarked", "input", "output"}))
FOLDER = FileFormat(_select_downloads, _read_downloads)
