"""Streams JSON: one value, several in a row, or one on each line.

The standard decoder parses each record. This only finds where records begin, so that reading goes
on after a bad one. ijson and json-stream cannot: they lose all that follows the first error.
"""

import json
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import IO, Any

from agents_memory.common import limits

CHUNK_CHARACTERS = 2**18
# A value larger than this is taken apart, so that its items are read one at a time.
WHOLE_CHARACTERS = 2**21
# An error this near the end of the buffer may be only a token that was read in part.
LONGEST_TOKEN = 16
_SPACE = re.compile(r"[\s\ufeff\x1a]*")
_TOKEN = re.compile(r'"(?:[^"\\\n]++|\\.)*+"|[\[\]{}"\n]')
_DECODER = json.JSONDecoder()


@dataclass
class BadJson(Exception):
    problem: str
    is_too_large: bool = False


@dataclass
class StreamedList:
    """A list, or an object around one, whose items are yet to be read. An item may be BadJson."""

    # The object's other members. It is complete once the items have been read.
    envelope: dict[str, Any]
    items: Iterator[Any]
    # The list's name in the object.
    key: str = ""

    def skip(self) -> None:
        """Takes the scanner past the remaining items."""
        for _ in self.items:
            pass


def decoded(value: Any) -> Any:
    """What a string holds, if it holds a JSON object, list or string. Otherwise, the value."""
    if isinstance(value, str) and value.lstrip().startswith(("{", "[", '"')):
        with suppress(ValueError, RecursionError):
            return json.loads(value)
    return value


class JsonScanner:
    def __init__(self, text: IO[str], list_keys: Collection[str]) -> None:
        """`list_keys` are the members of an object that may hold its records."""
        self._text = text
        self._list_keys = list_keys
        self._buffer = ""
        # The next character's index in the buffer, and its line and column in the file.
        self._at = 0
        self._line = 1
        self._column = 0

    def values(self) -> Iterator[tuple[int, Any]]:
        """Each with its line. A StreamedList must be read to its end before the next value."""
        is_first_value = True
        while opening := self._peek():
            if self._accept(","):  # lines that were copied out of a list
                continue
            line = self._line
            try:
                # A string may be a whole document, encoded twice, and cannot be taken apart.
                most = limits.IMPORT_RECORD_BYTES if opening == '"' else WHOLE_CHARACTERS
                yield line, self._value(most)
            except BadJson as error:
                # The last of several lines is no document either, and is not stored in part.
                is_document = is_first_value and not self._is_one_of_several_lines()
                if opening in "[{" and (error.is_too_large or is_document):
                    yield line, self._streamed()
                else:
                    yield line, self._skip_bad_line(error)
            is_first_value = False

    def _skip_bad_line(self, error: BadJson) -> BadJson:
        last_line = self._line
        self._skip_to_line_opening(0)
        if self._at == len(self._buffer):
            last_line += 1  # the file's final line break
        return error if self._line <= last_line else self._with_gap(error)

    def _is_one_of_several_lines(self) -> bool:
        """The lines within a document are indented, or end in a comma."""
        line, _, rest = self._buffer[self._at :].partition("\n")
        following = rest.lstrip("\n").partition("\n")[0].rstrip()
        return len(line.strip()) > 1 and following.startswith(("[", "{")) and following[-1] != ","

    def _streamed(self) -> StreamedList | dict[str, Any] | BadJson:
        """A list or an object that could not be decoded whole."""
        envelope: dict[str, Any] = {}
        try:
            if self._peek() == "[":
                return StreamedList(envelope, self._items())
            self._expect("{")
            if key := self._read_members(envelope, stop_at_list=True):
                return StreamedList(envelope, self._items(envelope), key)
            return envelope
        except BadJson as error:
            if not self._is_at_next_record():
                self._skip_to_line_opening(0)
            return self._with_gap(error)

    def _is_at_next_record(self) -> bool:
        return self._peek() == "{" and self._column == 0

    def _read_members(self, envelope: dict[str, Any], *, stop_at_list: bool) -> str | None:
        """Adds an object's members to `envelope`. Returns the name of a list that it stopped at."""
        while not self._accept("}"):
            if self._accept(","):
                continue
            if self._peek() != '"':
                raise BadJson(self._describe(self._at, "Expecting a name in double quotes"))
            key = self._value(WHOLE_CHARACTERS)
            self._expect(":")
            if stop_at_list and key.lower() in self._list_keys and self._peek() == "[":
                return str(key)
            if self._is_at_next_record():
                raise BadJson(self._describe(self._at, "Expecting value"))
            envelope[key] = self._value(limits.IMPORT_RECORD_BYTES)
        return None

    def _items(self, envelope: dict[str, Any] | None = None) -> Iterator[Any]:
        """With `envelope`, it goes on to read the members that follow the list."""
        self._expect("[")
        try:
            while not self._accept("]"):
                if self._accept(","):
                    continue
                try:
                    yield self._value(limits.IMPORT_RECORD_BYTES)
                except BadJson as error:
                    if not (self._skip_within_line() or self._skip_to_line_opening(self._column)):
                        raise
                    yield self._with_gap(error)
            if envelope is not None:
                self._read_members(envelope, stop_at_list=False)
        except BadJson as error:
            self._skip_to_line_opening(0)
            yield self._with_gap(error)

    def _with_gap(self, error: BadJson) -> BadJson:
        """Damage can hide where a record ends, so the report says how much was passed over."""
        if not self._peek():
            return BadJson(f"{error.problem} Nothing after it was read.")
        place = f"line {self._line}, column {self._column + 1}"
        return BadJson(f"{error.problem} Reading went on at {place}.")

    def _value(self, most_characters: int) -> Any:
        self._peek()
        while True:
            try:
                value, end = _DECODER.raw_decode(self._buffer, self._at)
            except json.JSONDecodeError as error:
                self._read_more_or_raise(error, most_characters)
                continue
            except (ValueError, RecursionError):
                raise BadJson("JSON that is nested too deeply or has an endless number.") from None
            if end < len(self._buffer) or not self._read_more():  # a number may go on
                self._move(end)
                return value

    def _read_more_or_raise(self, error: json.JSONDecodeError, most_characters: int) -> None:
        """The decoder also fails where the buffer ends before a sound value does."""
        problem = self._describe(error.pos, error.msg)
        is_near_end = len(self._buffer) - error.pos < LONGEST_TOKEN
        if not (is_near_end or error.msg.startswith("Unterminated")):
            raise BadJson(problem) from None
        if len(self._buffer) - self._at > most_characters:
            limit = limits.describe_size(most_characters)
            raise BadJson(f"a record may be {limit} at most.", is_too_large=True) from None
        if self._read_more():
            return
        if not self._buffer.rstrip().endswith(("]", "}")):
            problem += " The file may be cut off."
        raise BadJson(problem) from None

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

    def _read_more(self) -> bool:
        """Doubles what is held, so that a long value is decoded only a few times."""
        more = self._text.read(max(CHUNK_CHARACTERS, len(self._buffer) - self._at))
        if not more:
            return False
        self._buffer = self._buffer[self._at :] + more
        self._at = 0
        return True

    def _peek(self) -> str:
        """Moves past any space, and gives the next character. At the end there is none."""
        while True:
            self._move(_SPACE.match(self._buffer, self._at).end())  # type: ignore[union-attr]
            if self._at < len(self._buffer) or not self._read_more():
                return self._buffer[self._at : self._at + 1]

    def _accept(self, mark: str) -> bool:
        """Moves past this character, if it comes next."""
        if self._peek() != mark:
            return False
        self._move(self._at + 1)
        return True

    def _expect(self, mark: str) -> None:
        if not self._accept(mark):
            raise BadJson(self._describe(self._at, f"Expecting '{mark}'"))

    def _skip_within_line(self) -> bool:
        """Passes a bad record by its brackets, for a list that is all on one line."""
        while self._buffer[self._at : self._at + 1] in ("[", "{"):
            depth = 0
            for token in _TOKEN.finditer(self._buffer, self._at):
                if token[0] in ('"', "\n"):
                    break
                if token[0] in ("[", "{"):
                    depth += 1
                elif token[0] in ("]", "}"):
                    depth -= 1
                if depth == 0:
                    self._move(token.end())
                    return True
            is_too_large = len(self._buffer) - self._at > limits.IMPORT_RECORD_BYTES
            has_line_ended = self._buffer.find("\n", self._at) >= 0
            if is_too_large or has_line_ended or not self._read_more():
                break
        return False

    def _skip_to_line_opening(self, indent: int) -> bool:
        """Moves to the next line that opens a list or an object, indented no more than this.

        Returns whether that line is of the same list. One indented less is outside it.
        """
        opening = re.compile(rf"\n([ \t]{{0,{min(indent, 100)}}})[\[{{]")
        while not (found := opening.search(self._buffer, self._at)):
            self._move(max(self._at, len(self._buffer) - 128))  # an opening may span two reads
            if not self._read_more():
                self._move(len(self._buffer))
                return False
        self._move(found.start())
        return len(found[1]) == indent
