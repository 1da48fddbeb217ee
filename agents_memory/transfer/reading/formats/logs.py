"""Files that are each read alone, as JSON or as a table, whichever they turn out to hold."""

import re
from collections.abc import Iterator
from contextlib import suppress

from agents_memory.common.problems import Invalid, Problem
from agents_memory.transfer.reading.files import File
from agents_memory.transfer.reading.formats import FileFormat
from agents_memory.transfer.reading.formats.documents import read_json
from agents_memory.transfer.reading.formats.tables import NO_HEADER, read_delimited
from agents_memory.transfer.reading.formats.xlsx import read_workbook
from agents_memory.transfer.reading.records import ReadingState, Record, Unreadable

SESSIONS_SAMPLED = 20
_LOG_NAME = re.compile(r".*\.(json|jsonl|ndjson|af|csv|tsv|xlsx|zip)(\.gz|\.zst)?", re.IGNORECASE)
# Large exports are split into numbered files.
_EXPORT_NAME = re.compile(r"(.*/)?conversations(-\d+)?\.json")
# As Claude Code, Codex and Gemini CLI name them.
_SESSION_NAME = re.compile(
    r"(.*/)?([\da-f-]{36}\.jsonl|(rollout|session)-\d{4}-\d\d-\d\d[^/]*\.jsonl?(\.zst)?)"
)
_SESSION_MARK = re.compile(
    '"(parentUuid|leafUuid|trackedFileBackups|session_meta|record_type|projectHash)"'
)
_JSON_START = re.compile(r'[\s\ufeff]*(\{\s*["}]|\[\s*[\[\]{"])')
_ENCODED_TWICE = re.compile(r'\s*"[\[{]')


def _select_logs(files: list[File]) -> list[File]:
    """A file on its own has no name here, and is tried whatever it was called."""
    return [file for file in files if not file.name or _LOG_NAME.fullmatch(file.name)]


def _select_export(files: list[File]) -> list[File]:
    """Beside its conversations, an export has files of settings, feedback and pictures."""
    found = [file for file in files if _EXPORT_NAME.fullmatch(file.name)]
    if found and re.search('"(mapping|chat_messages)"', found[0].head()):
        return found
    return []


def _select_sessions(files: list[File]) -> list[File]:
    """Beside its sessions, a coding agent keeps settings, notes and the logs of sub-agents."""
    found = [file for file in files if _SESSION_NAME.fullmatch(file.name) and file.size]
    with suppress(Problem):  # reading the file will report it
        if any(_SESSION_MARK.search(file.head()) for file in found[:SESSIONS_SAMPLED]):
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
    if head.startswith("PK\x03"):
        return read_workbook(file, reading)
    if not _JSON_START.match(head) and (table := read_delimited(file, head, reading)):
        return table
    if "\0" in head[:1024]:
        raise Invalid("it is not text, an xlsx workbook, a zip or gzip.")
    if _ENCODED_TWICE.match(head) or re.search(r"^\s*[\[{]", head, re.MULTILINE):
        return read_json(file, reading)
    raise Invalid(f"it is not JSON, and has {NO_HEADER}")


CHATGPT_OR_CLAUDE_FOLDER = FileFormat(_select_export, _read)
CODING_AGENT_FOLDER = FileFormat(_select_sessions, _read)
FORMAT = FileFormat(_select_logs, _read)
