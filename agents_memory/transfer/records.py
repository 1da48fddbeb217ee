"""Reads a JSON or JSON Lines file as a stream of conversations."""

import codecs
import io
import json
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any, BinaryIO

from agents_memory.messages import decode_message, message_list
from agents_memory.problems import Invalid
from agents_memory.transfer.grouping import group_messages

LINES_TO_TELL_BY = 5
_SPACE = re.compile(r"[\s\ufeff]*")


@dataclass
class Record:
    place: str
    document: Any = None
    problem: str | None = None
    # Where each message was in the file, as the start of a field's name, if they were regrouped.
    prefixes: list[str] | None = None


def _as_windows_1252(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


codecs.register_error("windows-1252", _as_windows_1252)


def read_records(file: io.BufferedReader) -> Iterator[Record]:
    """JSON Lines streams. A JSON document is read whole."""
    lines = enumerate(_text(file, file.peek(4)[:4]), start=1)
    head: list[tuple[int, str]] = []
    for number, line in lines:
        head.append((number, line))
        if sum(bool(line.strip()) for _, line in head) == LINES_TO_TELL_BY:
            break
    filled = [line for _, line in head if line.strip()]
    if not filled:
        raise Invalid("The file is empty.")
    # A document's first line is an unfinished value; a damaged first record's neighbours are whole.
    is_lines = _parse("", filled[0]).problem is None or (
        filled[0].strip() not in ("[", "{") and any(map(_is_whole_conversation, filled[1:]))
    )
    if is_lines:
        values = (_parse(f"line {n}", line) for n, line in chain(head, lines) if line.strip())
        yield from _conversations(values)
    else:
        yield from _conversations(_documents("".join(line for _, line in chain(head, lines))))


def _text(file: BinaryIO, start: bytes) -> io.TextIOWrapper:
    encoding = json.detect_encoding(start)
    # Bytes that are not UTF-8 nearly always come from a Windows editor.
    errors = "windows-1252" if encoding.startswith("utf-8") else "replace"
    return io.TextIOWrapper(file, encoding=encoding, errors=errors)


def _parse(place: str, line: str) -> Record:
    return _attempt(place, lambda: json.loads(line.strip("\ufeff \t\r\n\x1a")), "column")


def _attempt(place: str, parse: Callable[[], Any], unit: str) -> Record:
    try:
        return Record(place, parse())
    except json.JSONDecodeError as error:
        where = f"line {error.lineno}, " * (unit == "line") + f"column {error.colno}"
        return Record(place, problem=f"not valid JSON at {where}: {error.msg}.")
    except (ValueError, RecursionError):
        return Record(place, problem="JSON that is nested too deeply or has an endless number.")


def _is_whole_conversation(line: str) -> bool:
    return not line[0].isspace() and message_list(_parse("", line).document) is not None


def _documents(text: str) -> Iterator[Record]:
    """One JSON value, or several in a row as jq writes them."""
    decoder, position = json.JSONDecoder(), 0
    line = 1
    while (start := _SPACE.match(text, position).end()) < len(text):  # type: ignore[union-attr]
        line += text.count("\n", position, start)
        record = _attempt(f"line {line}", lambda: decoder.raw_decode(text, start), "line")
        if record.problem:
            yield record
            return
        record.document, position = record.document
        line += text.count("\n", start, position)
        yield record


def _conversations(values: Iterable[Record]) -> Iterator[Record]:
    """Unpacks lists of conversations, and gathers a file of single messages."""
    loose: list[Record] = []
    for value in values:
        document = value.document
        if isinstance(document, dict) and message_list(document) is None:
            if decode_message(document):
                loose.append(value)
                continue
            document = document.get("conversations") or document.get("data") or document
        if isinstance(document, list) and any(
            message_list(item) is not None and not decode_message(item)
            for item in islice(document, 20)
        ):
            for number, item in enumerate(document, start=1):
                yield from _unpacked(Record(f"conversation {number}", item))
        else:
            yield from _unpacked(value)
    if loose:
        messages = [value.document for value in loose]
        yield from _grouped("the messages", messages, [f"{value.place}: " for value in loose])


def _unpacked(record: Record) -> Iterator[Record]:
    """A list with nothing around it to name the conversation may hold several."""
    messages = message_list(record.document)
    if messages and (messages is record.document or len(record.document) == 1):
        prefixes = [f"messages[{index}]." for index in range(len(messages))]
        yield from _grouped(record.place, messages, prefixes)
    else:
        yield record


def _grouped(place: str, messages: list[Any], prefixes: list[str]) -> Iterator[Record]:
    for group in group_messages(messages):
        named = f"{place}, conversation {group.key!r}" if group.key else place
        if len(group.people) > 1:
            yield Record(named, problem="its messages name several people, and a thread has one.")
            continue
        document = {
            "id": group.key,
            "user": next(iter(group.people), None),
            "messages": [messages[index] for index in group.indexes],
        }
        yield Record(named, document, prefixes=[prefixes[index] for index in group.indexes])
