"""CSV and TSV chat logs: a message on each row, or a question with its answer."""

import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

from agents_memory.common.limits import counted
from agents_memory.transfer.reading.cells import split_rows
from agents_memory.transfer.reading.files import File
from agents_memory.transfer.reading.records import Conversation, ReadingState, Record, Unreadable
from agents_memory.transfer.reading.roles import role_named, with_known_role
from agents_memory.transfer.reading.rows import RowGrouper

DELIMITERS = ",;\t|"
ROWS_ABOVE_HEADER = 30
# Each column's names, the likeliest first, without case, spaces or punctuation.
COLUMNS = {
    "text": "text content message messagetext messagecontent messagebody body utterance msg",
    "role": "role senderrole authorrole sendertype authortype speaker sender author from who "
    "direction type",
    "speaker": "speaker speakername sendername authorname sender author from name",
    "thread": "thread threadid threadkey conversationid conversation convid sessionid session "
    "chatid chat dialogueid dialogid ticketid ticket",
    "user": "userid user customerid customer personid person email useremail customeremail "
    "username contactid clientid visitorid",
    "timestamp": "at timestamp createdat sentat datetime created createtime sent ts dateandtime "
    "messagetimestamp timestamputc messagetime senttime time createddate messagedate sentdate date",
    "day": "date day messagedate sentdate createddate",
    "seq": "seq turn turnindex turnnumber sequence messageindex",
    "title": "title conversationtitle subject",
    "project": "project projectid",
}
# The person's column and the assistant's, in a log with an exchange on each row.
PAIRS = {
    "said": "usermessage userinput prompt question query input request human user",
    "answered": "assistantmessage assistantresponse botresponse botmessage response answer reply "
    "completion output assistant bot ai",
}
_CLOCK = re.compile(r"\d\d?(?:[:.]\d\d(?![./\d]\d{4})| ?[ap]\.?m)", re.IGNORECASE)


@dataclass
class Header:
    delimiter: str
    line: int
    names: list[str]
    columns: dict[str, int]


def find_header(head: str) -> Header | None:
    for delimiter in DELIMITERS:
        for line, row in islice(split_rows(io.StringIO(head), delimiter), ROWS_ABOVE_HEADER):
            names = list(map(_plain, row or []))
            for needed in ({"text": COLUMNS["text"], "role": COLUMNS["role"]}, PAIRS):
                others = {c: n for c, n in COLUMNS.items() if c not in ("text", "role")}
                columns = _assign(names, {**needed, **others})
                if needed.keys() <= columns.keys():
                    return Header(delimiter, line, names, columns)
    return None


def _plain(name: str) -> str:
    return re.sub(r"\(.*\)|[\W_]", "", name[:100]).lower()


def _assign(names: list[str], wanted: dict[str, str]) -> dict[str, int]:
    columns: dict[str, int] = {}
    for column, known in wanted.items():
        free = (names.index(name) for name in known.split() if name in names)
        if (index := next((n for n in free if n not in columns.values()), None)) is not None:
            columns[column] = index
    return columns


def read_table(file: File, header: Header, reading: ReadingState) -> Iterator[Record]:
    reading.found("TSV" if header.delimiter == "\t" else "CSV")
    rows = RowGrouper(reading)
    with file.text() as text:
        for line, cells in split_rows(text, header.delimiter):
            place = file.place(f"line {line}")
            if rows.is_full:
                break
            if cells and line == header.line:
                _remark_on_unread(cells, header, reading)
            if line <= header.line:
                continue
            if cells is None:
                yield Unreadable(place, "a quote is opened and never closed.")
                continue
            if not "".join(cells).strip(" \t\x1a") or list(map(_plain, cells)) == header.names:
                continue
            if problem := _misfit(cells, header):
                yield Unreadable(place, problem)
                continue
            for message in _messages(cells, header):
                message = with_known_role(message, reading.assistants)
                if role_named(message["role"]):
                    rows.add(place, message)
                else:
                    yield Unreadable(place, _unknown_role(message["role"]))
    for record in rows.conversations(file.place(), {}):
        if isinstance(record, Conversation):
            # A log is no evidence of what the model was given.
            record.is_working_memory = record.is_sorted = False
        yield record


def _remark_on_unread(titles: list[str], header: Header, reading: ReadingState) -> None:
    """One of them may hold the conversation, the person or the time under a name of its own."""
    unread = [title.strip() for n, title in enumerate(titles) if n not in header.columns.values()]
    if listed := ", ".join(repr(title[:40]) for title in unread[:20] if title):
        reading.remark(f"Columns that were not read: {listed}.")


def _misfit(cells: list[str], header: Header) -> str | None:
    needed = max(header.columns.get(name, 0) for name in ("text", "role", "said", "thread"))
    if len(cells) > needed and not "".join(cells[len(header.names) :]).strip():
        return None
    hint = "" if len(cells) < len(header.names) else " Check its quotes."
    return f"the row has {counted(len(cells), 'cell')}, and the header {len(header.names)}.{hint}"


def _unknown_role(name: str) -> str:
    if not name:
        return "the row has no role."
    return (
        f"{name[:40]!r} is neither user nor assistant. If the column holds names, "
        "give the assistant's with --assistant."
    )


def _messages(cells: list[str], header: Header) -> list[dict[str, Any]]:
    cell = {name: cells[index] for name, index in header.columns.items() if index < len(cells)}
    shared = {name: value.strip() for name, value in cell.items() if value.strip()}
    day, clock = shared.pop("day", ""), shared.get("timestamp", "")
    if day and (not clock or _CLOCK.match(clock)):
        clock = clock if ":" in clock else re.sub(r"(?<=\d)\.(?=\d)", ":", clock)
        shared["timestamp"] = f"{day} {clock}".strip()
    if "text" in header.columns:
        return [{"role": "", **shared, "text": cell["text"]}]
    sides = {"user": "said", "assistant": "answered"}
    rest = {name: value for name, value in shared.items() if name not in (*PAIRS, "speaker")}
    return [{**rest, "role": role, "text": cell.get(side, "")} for role, side in sides.items()]
