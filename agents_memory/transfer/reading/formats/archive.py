"""Our own archive."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

from pydantic import ValidationError

from agents_memory.common import limits
from agents_memory.common.problems import Invalid
from agents_memory.transfer import archive_format as layout
from agents_memory.transfer.reading.files import File
from agents_memory.transfer.reading.records import ReadingState, Record, Unreadable


@dataclass
class ArchiveRecord(Record):
    line: layout.ArchiveLine


def archive_files(files: list[File]) -> list[File]:
    """Its manifest comes first."""
    for manifest in files:
        root, _, name = manifest.name.rpartition("/")
        if name == layout.MANIFEST and layout.FORMAT in manifest.head():
            names = {f"{root}/{each}".lstrip("/") for each in (*layout.FILES, layout.FACTS)}
            return [manifest, *(file for file in files if file.name in names)]
    return []


def read_archive(files: list[File], reading: ReadingState) -> Iterator[Record]:
    reading.found("Memory Console archive")
    try:
        manifest = layout.Manifest.model_validate_json(files[0].whole())
    except ValidationError as error:
        raise Invalid(_describe(error), field=files[0].name) from None
    if manifest.version > layout.VERSION:
        raise Invalid("This archive is from a later version of Memory Console. Upgrade first.")
    by_name = {file.name.rpartition("/")[2]: file for file in files}
    for name, kind in layout.FILES.items():
        count = 0
        for place, text in _lines(by_name[name]) if name in by_name else ():
            count += 1
            try:
                line = kind.model_validate_json(text)
                yield ArchiveRecord(
                    place, line, agent=line.agent if len(manifest.agents) > 1 else None
                )
            except ValidationError as error:
                yield Unreadable(place, _describe(error))
        if count < (listed := manifest.lines.get(name, 0)):
            yield Unreadable(name, f"has {count:,} lines, and the manifest lists {listed:,}.")


def _lines(file: File) -> Iterator[tuple[str, str]]:
    with file.text() as text:
        # A line is a whole thread, which the API lets grow past the limit of other files.
        for number, line in enumerate(iter(partial(text.readline, limits.GIB), ""), start=1):
            if line.strip():
                yield file.place(f"line {number}"), line


def _describe(error: ValidationError) -> str:
    first = error.errors()[0]
    return ": ".join(filter(None, [".".join(map(str, first["loc"])), f"{first['msg']}."]))
