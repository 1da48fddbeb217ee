"""One module for each format. `detect`, `documents` and `tables` list them."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from agents_memory.messages.fields import Fields
from agents_memory.transfer.reading.files import File
from agents_memory.transfer.reading.records import ReadingState, Record

# An object in a log, or a table's row, with its place in the file.
Entry = tuple[str, Fields]


@dataclass(frozen=True)
class FileFormat:
    """A kind of file, or of folder."""

    # The files that are in this format, if there are any.
    select: Callable[[list[File]], list[File]]
    read: Callable[[list[File], ReadingState], Iterator[Record]]


@dataclass(frozen=True)
class JsonFormat:
    """A kind of JSON object that stands by itself, whether alone, on a line or in a list."""

    name: str
    # The member that sets it apart from a message.
    key: str
    matches: Callable[[Fields], bool]
    # Given the object's place in the file, and the object.
    read: Callable[[str, Fields], Record | Iterable[Record]]


@dataclass(frozen=True)
class LogFormat:
    """Entries that make records only together: the lines of a file, a list, or a table's rows."""

    name: str
    # One such entry among the first few decides for all of them.
    matches: Callable[[Fields], bool]
    # Given the log's place in the file, and its entries.
    read: Callable[[str, Iterator[Entry], ReadingState], Iterator[Record]]
    # What a table's header must name, in lower case and without punctuation.
    columns: frozenset[str] = frozenset()
