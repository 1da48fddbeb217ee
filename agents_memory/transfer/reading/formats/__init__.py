"""One module for each format. `detect.FORMATS` and `documents.JSON_FORMATS` list them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from agents_memory.messages.fields import Fields
from agents_memory.transfer.reading.files import File
from agents_memory.transfer.reading.records import ReadingState, Record


@dataclass(frozen=True)
class FileFormat:
    """A kind of file, or of folder."""

    # The files that are in this format, if there are any.
    select: Callable[[list[File]], list[File]]
    read: Callable[[list[File], ReadingState], Iterator[Record]]


@dataclass(frozen=True)
class JsonFormat:
    """A kind of JSON object that is one record, whether alone, on a line or in a list."""

    name: str
    # The member that sets it apart from a message.
    key: str
    matches: Callable[[Fields], bool]
    # Given the object's place in the file, and the object.
    read: Callable[[str, Fields], Record]
