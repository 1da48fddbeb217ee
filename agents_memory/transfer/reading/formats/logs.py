"""Files that are each read alone, as JSON or as a table, whichever they turn out to hold."""

import re
from collections.abc import Iterator

from agents_memory.common.problems import Invalid, Problem
from agents_memory.transfer.reading.files import File
from agents_memory.transfer.reading.formats import FileFormat
from agents_memory.transfer.reading.formats.documents import read_json
from agents_memory.transfer.reading.formats.tables import find_header, read_table
from agents_memory.transfer.reading.records import ReadingState, Record, Unreadable

_LOG_NAME = re.compile(r".*\.(json|jsonl|ndjson|csv|tsv)(\.gz)?", re.IGNORECASE)
# Large exports are split into numbered files.
_EXPORT_NAME = re.compile(r"(.*/)?conversations(-\d+)?\.json")
_JSON_START = re.compile(r'[\s\ufeff]*(\{\s*["}]|\[\s*[\[\]{"])')


def _select_logs(files: list[File]) -> list[File]:
    """A file on its own has no name here, and is tried whatever it was called."""
    return [file for file in files if not file.name or _LOG_NAME.fullmatch(file.name)]


def _select_export(files: list[File]) -> list[File]:
    """Beside its conversations, an export has files of settings, feedback and pictures."""
    found = [file for file in files if _EXPORT_NAME.fullmatch(file.name)]
    if found and re.search('"(mapping|chat_messages)"', found[0].head()):
        return found
    return []


def _read(files: list[File], reading: ReadingState) -> Iterator[Record]:
    for file in files:
        try:
            yield from _read_file(file, reading)
        except Problem as problem:
            yield Unreadable(file.place(), str(problem))


def _read_file(file: File, reading: ReadingState) -> Iterator[Record]:
    head = file.head()
    if not head.strip():
        raise Invalid("it is empty.")
    if not _JSON_START.match(head) and (header := find_header(head)):
        return read_table(file, header, reading)
    if "\0" in head[:1024]:
        raise Invalid("it is not text, a zip or gzip.")
    if re.search(r"^\s*[\[{]", head, re.MULTILINE):
        return read_json(file, reading)
    raise Invalid(
        "it is not JSON, and has no header row that names a role and a text column, "
        "such as: conversation_id,user,role,text,timestamp"
    )


CHATGPT_OR_CLAUDE_FOLDER = FileFormat(_select_export, _read)
FORMAT = FileFormat(_select_logs, _read)
