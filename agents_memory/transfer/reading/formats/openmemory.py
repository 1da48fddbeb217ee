"""OpenMemory's backup: a zip that holds its memories twice, and names their person once."""

from collections.abc import Iterator

from agents_memory.common.problems import Problem
from agents_memory.messages.fields import Fields
from agents_memory.transfer.reading.files import File
from agents_memory.transfer.reading.formats import FileFormat, JsonFormat
from agents_memory.transfer.reading.formats.mem0 import read_memory
from agents_memory.transfer.reading.records import ReadingState, Record, Unreadable


def _matches(document: Fields) -> bool:
    return "user_id" in document.child("user") and isinstance(document.get("memories"), list)


def _read(place: str, document: Fields) -> Iterator[Record]:
    # Each memory's own `user_id` is a key in OpenMemory's database.
    user = document.child("user").get("user_id")
    for index, memory in enumerate(document.children("memories")):
        yield read_memory(f"{place}: memories[{index}]", memory, user)


def _select(files: list[File]) -> list[File]:
    names = {file.name for file in files}
    return [
        file
        for file in files
        if file.name.endswith("memories.json") and f"{file.name}l.gz" in names
    ]


def _read_files(files: list[File], reading: ReadingState) -> Iterator[Record]:
    reading.found(FORMAT.name)
    for file in files:
        try:
            yield from _read(file.place(), file.json_object())
        except Problem as problem:
            yield Unreadable(file.place(), str(problem))


FORMAT = JsonFormat("OpenMemory export", "memories", _matches, _read)
FOLDER = FileFormat(_select, _read_files)
