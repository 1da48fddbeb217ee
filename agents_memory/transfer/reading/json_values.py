"""Streams JSON: one value, several in a row, or one on each line.

Streaming parsers stop at the first error and cannot say where it is. This hands each record to
the standard decoder, and after a bad one carries on where the next begins.
"""

import json
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import IO, Any

from agents_memory.common import limits

CHUNK_CHARACTERS = 2**18
# A value larger than this is taken apart, so that its items are read one at a time.
WHOLE_CHARACTERS = 2**21
_SPACE = re.compile(r"[\s\ufeff\x1a]*")
_TOKEN = re.compile(r'"(?:[^"\\\n]++|\\.)*+"|[\[\]{}"\n]')
_DECODER = json.JSONDecoder()


@dataclass
class BadJson(Exception):
    problem: str
    is_large: bool = False


@dataclass
class StreamedList:
    """A list, or an object around one, whose items are yet to be read. An item may be BadJson."""

    # The object's other members. It is complete once the items have been read.
    envelope: dict[str, Any]
    items: Iterator[Any]


class JsonScanner:
    def __init__(self, text: IO[str], list_keys: Collection[str]) -> None:
        """`list_keys` are the members of an object that may hold its records."""
        self._text, self._list_keys = text, list_keys
        self._buffer, self._at = "", 0
        self._line, self._column = 1, 0

    def values(self) -> Iterator[tuple[int, Any]]:
        """Each with its line. A StreamedList must be read to its end before the next value."""
        has_read = False
        while first := self._peek():
            if first == ",":  # lines that were copied out of a list
                self._move(self._at + 1)
                continue
            line = self._line
            try:
                yield line, self._value(WHOLE_CHARACTERS)
            except BadJson as broken:
                # The last of several lines is no document either, and is not stored in part.
                is_document = not (has_read or self._is_one_of_several_lines())
                if first in "[{" and (broken.is_large or is_document):
                    yield from self._taken_apart(line)
                else:
                    self._skip_to_line_opening(0)
                    is_one_line = self._line <= line + (self._at == len(self._buffer))
                    yield line, broken if is_one_line else self._with_gap(broken)
            has_read = True

    def _is_one_of_several_lines(self) -> bool:
        """The lines within a document are indented, or end in a comma."""
        line, _, rest = self._buffer[self._at :].partition("\n")
        following = rest.lstrip("\n").partition("\n")[0].rstrip()
        return len(line.strip()) > 1 and following.startswith(("[", "{")) and following[-1] != ","

    def _taken_apart(self, line: int) -> Iterator[tuple[int, Any]]:
        envelope: dict[str, Any] = {}
        try:
            if self._peek() == "[":
                yield line, StreamedList(envelope, self._items())
                return
            self._take("{")
            has_list = self._members(envelope, up_to_list=True)
            yield line, StreamedList(envelope, self._items(envelope)) if has_list else envelope
        except BadJson as broken:
            if not self._is_at_next_record():
                self._skip_to_line_opening(0)
            yield line, self._with_gap(broken)

    def _is_at_next_record(self) -> bool:
        return self._peek() == "{" and self._column == 0

    def _members(self, envelope: dict[str, Any], *, up_to_list: bool) -> bool:
        while not self._takes("}"):
            if self._takes(","):
                continue
            if self._peek() != '"':
                raise BadJson(self._describe(self._at, "Expecting a name in double quotes"))
            key = self._value(WHOLE_CHARACTERS)
            self._take(":")
            if up_to_list and key.lower() in self._list_keys and self._peek() == "[":
                return True
            if self._is_at_next_record():
                raise BadJson(self._describe(self._at, "Expecting value"))
            envelope[key] = self._value(limits.IMPORT_RECORD_BYTES)
        return False

    def _items(self, envelope: dict[str, Any] | None = None) -> Iterator[Any]:
        self._take("[")
        try:
            while not self._takes("]"):
                if self._takes(","):
                    continue
                try:
                    yield self._value(limits.IMPORT_RECORD_BYTES)
                except BadJson as broken:
                    if not (self._skip_within_line() or self._skip_to_line_opening(self._column)):
                        raise
                    yield self._with_gap(broken)
            if envelope is not None:
                self._members(envelope, up_to_list=False)
        except BadJson as broken:
            self._skip_to_line_opening(0)
            yield self._with_gap(broken)

    def _with_gap(self, broken: BadJson) -> BadJson:
        """Damage can hide where a record ends, so the report says how much was passed over."""
        if not self._peek():
            return BadJson(f"{broken.problem} Nothing after it was read.")
        place = f"line {self._line}, column {self._column + 1}"
        return BadJson(f"{broken.problem} Reading went on at {place}.")

    def _value(self, most: int) -> Any:
        self._peek()
        while True:
            try:
                value, end = _DECODER.raw_decode(self._buffer, self._at)
                if end < len(self._buffer) or not self._fill():  # a number may go on
                    self._move(end)
                    return value
            except json.JSONDecodeError as error:
                is_cut = len(self._buffer) - error.pos < 16 or error.msg.startswith("Unterminated")
                problem = self._describe(error.pos, error.msg)
                if is_cut and len(self._buffer) - self._at > most:
                    limit = limits.describe_size(most)
                    raise BadJson(f"a record may be {limit} at most.", is_large=True) from None
                if not is_cut:
                    raise BadJson(problem) from None
                if not self._fill():
                    is_closed = self._buffer.rstrip().endswith(("]", "}"))
                    raise BadJson(problem + " The file may be cut off." * (not is_closed)) from None
            except (ValueError, RecursionError):
                raise BadJson("JSON that is nested too deeply or has an endless number.") from None

    def _describe(self, position: int, cause: str) -> str:
        line, column = self._place_of(position)
        return f"not valid JSON at line {line}, column {column + 1}: {cause.removesuffix(' at')}."

    def _place_of(self, position: int) -> tuple[int, int]:
        if breaks := self._buffer.count("\n", self._at, position):
            return self._line + breaks, position - self._buffer.rindex("\n", self._at, position) - 1
        return self._line, self._column + position - self._at

    def _move(self, position: int) -> None:
        self._line, self._column = self._place_of(position)
        self._at = position

    def _fill(self) -> bool:
        """Doubles what is held, so that a long value is decoded only a few times."""
        if more := self._text.read(max(CHUNK_CHARACTERS, len(self._buffer) - self._at)):
            self._buffer, self._at = self._buffer[self._at :] + more, 0
        return bool(more)

    def _peek(self) -> str:
        while True:
            self._move(_SPACE.match(self._buffer, self._at).end())  # type: ignore[union-attr]
            if self._at < len(self._buffer) or not self._fill():
                return self._buffer[self._at : self._at + 1]

    def _takes(self, mark: str) -> bool:
        if found := self._peek() == mark:
            self._move(self._at + 1)
        return found

    def _take(self, mark: str) -> None:
        if not self._takes(mark):
            raise BadJson(self._describe(self._at, f"Expecting '{mark}'"))

    def _skip_within_line(self) -> bool:
        """Passes a bad record by its brackets, for a list that is all on one line."""
        while self._buffer[self._at : self._at + 1] in ("[", "{"):
            depth = 0
            for token in _TOKEN.finditer(self._buffer, self._at):
                if token[0] in ('"', "\n"):
                    break
                depth += (token[0] in ("[", "{")) - (token[0] in ("]", "}"))
                if not depth:
                    self._move(token.end())
                    return True
            is_large = len(self._buffer) - self._at > limits.IMPORT_RECORD_BYTES
            if is_large or self._buffer.find("\n", self._at) >= 0 or not self._fill():
                break
        return False

    def _skip_to_line_opening(self, indent: int) -> bool:
        """Returns whether the line is of the same list. One indented less is outside it."""
        opening = re.compile(rf"\n([ \t]{{0,{min(indent, 100)}}})[\[{{]")
        while not (found := opening.search(self._buffer, self._at)):
            self._move(max(self._at, len(self._buffer) - 128))
            if not self._fill():
                self._move(len(self._buffer))
                return False
        self._move(found.start())
        return len(found[1]) == indent
