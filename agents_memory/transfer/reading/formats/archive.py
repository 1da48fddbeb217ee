"""Our own archive."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

from pydantic import ValidationError

from agents_memory.common import limits
from agents_memory.common.problems import Invalid
from agents_memory.transfer import archive_format as layout
from agents_memory.transfer.reading.files import File
from agents_memory.transfer.reading.formats import FileFormat
from agents_memory.transfer.reading.formats.archive_version_1 import Linker
from agents_memory.transfer.reading.records import ReadingState, Record, Unreadable


@dataclass
class ArchiveRecord(Record):
    line: layout.ArchiveLine


def _select(files: list[File]) -> list[File]:
    """Its manifest comes first."""
    for manifest in files:
        root, _, name = manifest.name.rpartition("/")
        if name == layout.MANIFEST and layout.FORMAT in manifest.head():
            names = {
                f"{root}/{each}".lstrip("/")
                for each in (*layout.FILES, layout.FACTS, layout.RECALLS)
            }
            return [manifest, *(file for file in files if file.name in names)]
    return []


def _read(files: list[File], reading: ReadingState) -> Iterator[Record]:
    reading.found("Memory Console archive")
    manifest = _read_manifest(files[0])
    has_several_agents = len(manifest.agents) > 1
    by_name = {file.name.rpartition("/")[2]: file for file in files}
    linker = None
    if manifest.version == 1:
        linker = Linker(text for _, text in _lines(by_name.get(layout.FACTS)))
    for name, line_type in layout.FILES.items():
        count = 0
        for place, text in _lines(by_name.get(name)):
            count += 1
            try:
                line = line_type.model_validate_json(text)
            except ValidationError as error:
                yield Unreadable(place, _describe(error))
            else:
                if linker and isinstance(line, layout.StatementLine):
                    line.links = linker.links_of(line)
                yield ArchiveRecord(place, line, agent=line.agent if has_several_agents else None)
        expected = manifest.lines.get(name, 0)
        if count < expected:
            yield Unreadable(name, f"has {count:,} lines, and the manifest lists {expected:,}.")


def _read_manifest(file: File) -> layout.Manifest:
    try:
        manifest = layout.Manifest.model_validate_json(file.whole())
    except ValidationError as error:
        raise Invalid(_describe(error), field=file.name) from None
    if manifest.version > layout.VERSION:
        raise Invalid("This archive is from a later version of Memory Console. Upgrade first.")
    return manifest


def _lines(file: File | None) -> Iterator[tuple[str, str]]:
    """Each with its place. A missing file has none."""
    if file is None:
        return
    with file.text() as text:
        # A line is a whole thread, which the API lets grow past the limit of other files.
        for number, line in enumerate(iter(partial(text.readline, limits.GIB), ""), start=1):
            if line.strip():
                yield file.place(f"line {number}"), line


def _describe(error: ValidationError) -> str:
    first = error.errors()[0]
    field = ".".join(str(step) for step in first["loc"])
    return f"{field}: {first['msg']}." if field else f"{first['msg']}."


FORMAT = FileFormat(_select, _read)
