"""Chooses the files that matter, and the reader for them."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from agents_memory.common.problems import Invalid, Problem
from agents_memory.transfer.reading.files import File
from agents_memory.transfer.reading.formats.archive import archive_files, read_archive
from agents_memory.transfer.reading.formats.documents import read_json
from agents_memory.transfer.reading.formats.octo import octo_files, read_octo
from agents_memory.transfer.reading.formats.tables import find_header, read_table
from agents_memory.transfer.reading.formats.workspace import read_workspace, workspace_files
from agents_memory.transfer.reading.records import ReadingState, Record, Unreadable

Reader = Callable[[list[File], ReadingState], Iterator[Record]]
_LOG = re.compile(r"|.*\.(json|jsonl|ndjson|csv|tsv)(\.gz)?", re.IGNORECASE)
# Large exports are split into numbered files.
_EXPORTED = re.compile(r"(.*/)?conversations(-\d+)?\.json")
_JSON = re.compile(r'[\s\ufeff]*(\{\s*["}]|\[\s*[\[\]{"])')


@dataclass
class DetectedFiles:
    files: list[File]
    reader: Reader
    left_out: int

    def records(self, reading: ReadingState) -> Iterator[Record]:
        if self.left_out:
            reading.remark(f"Files that hold no memory were left out: {self.left_out:,}.")
        return self.reader(self.files, reading)


def detect(files: list[File]) -> DetectedFiles:
    names = {file.name for file in files}
    if "[Content_Types].xml" in names or "META-INF/manifest.xml" in names:
        raise Invalid("This is a spreadsheet or a document. Save it as CSV, and import that.")
    if "manifest.json" in names and any(name.endswith(".copy") for name in names):
        raise Invalid("This is a backup. The `restore` command reads it.")
    for choose, reader in _LAYOUTS:
        if chosen := choose(files):
            return DetectedFiles(chosen, reader, len(files) - len(chosen))
    raise Invalid(
        "Nothing here can be imported. Expected JSON, JSON Lines, CSV or TSV files, "
        "an Octo folder, a CowAgent workspace or an archive."
    )


def _exported_files(files: list[File]) -> list[File]:
    """Beside its conversations, an export has files of settings, feedback and pictures."""
    found = [file for file in files if _EXPORTED.fullmatch(file.name)]
    return found if found and re.search('"(mapping|chat_messages)"', found[0].head()) else []


def _log_files(files: list[File]) -> list[File]:
    return [file for file in files if _LOG.fullmatch(file.name)]


def _read_logs(files: list[File], reading: ReadingState) -> Iterator[Record]:
    for file in files:
        try:
            yield from _read_log(file, reading)
        except Problem as problem:
            yield Unreadable(file.place(), str(problem))


def _read_log(file: File, reading: ReadingState) -> Iterator[Record]:
    head = file.head()
    if not head.strip():
        raise Invalid("it is empty.")
    if not _JSON.match(head) and (header := find_header(head)):
        return read_table(file, header, reading)
    if "\0" in head[:1024]:
        raise Invalid("it is not text, a zip or gzip.")
    if re.search(r"^\s*[\[{]", head, re.MULTILINE):
        return read_json(file, reading)
    raise Invalid(
        "it is not JSON, and has no header row that names a role and a text column, "
        "such as: conversation_id,user,role,text,timestamp"
    )


_LAYOUTS: list[tuple[Callable[[list[File]], list[File]], Reader]] = [
    (archive_files, read_archive),
    (octo_files, read_octo),
    (_exported_files, _read_logs),
    (workspace_files, read_workspace),
    (_log_files, _read_logs),
]
