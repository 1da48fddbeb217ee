"""Tables: a message on each row, a question with its answer, or the rows of some tool."""

import io
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

from agents_memory.common.limits import counted
from agents_memory.transfer.reading.cells import split_rows
from agents_memory.transfer.reading.entries import read_log
from agents_memory.transfer.reading.files import File
from agents_memory.transfer.reading.formats import LogFormat, langfuse, librechat, mem0, n8n
from agents_memory.transfer.reading.records import Conversation, ReadingState, Record, Unreadable
from agents_memory.transfer.reading.roles import role_named, with_known_role
from agents_memory.transfer.reading.rows import RowGrouper
from agents_memory.transfer.reading.spreadsheets import is_rounded

DELIMITERS = ",;\t|"
ROWS_ABOVE_HEADER = 30
# Each column's names, the likeliest first, without case, spaces or punctuation.
MESSAGE_COLUMNS = {
    "text": "text content message messagetext messagecontent messagebody body utterance msg",
    "role": "role senderrole authorrole sendertype authortype speaker sender author from who "
    "direction type",
}
OPTIONAL_COLUMNS = {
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
EXCHANGE_COLUMNS = {
    "question": "usermessage userinput prompt question query input request human user",
    "answer": "assistantmessage assistantresponse botresponse botmessage response answer reply "
    "completion output assistant bot ai",
}
_CLOCK = re.compile(r"\d\d?(?:[:.]\d\d(?![./\d]\d{4})| ?[ap]\.?m)", re.IGNORECASE)


# Tools' own tables. The first have a chat log's columns too, and the rest only some of them.
FORMATS_BEFORE_CHAT_LOGS = [langfuse.LOG, librechat.LOG]
FORMATS_AFTER_CHAT_LOGS = [n8n.LOG, mem0.TABLE]
NO_HEADER = (
    "no header row that names a role and a text column, "
    "such as: conversation_id,user,role,text,timestamp"
)
# A row's number and its cells. None stands for a row whose quote is never closed.
Row = tuple[int, list[str] | None]


@dataclass
class Header:
    line: int
    titles: list[str]
    names: list[str]
    columns: dict[str, int]
    # None for a plain chat log.
    format: LogFormat | None = None


def read_delimited(file: File, head: str, reading: ReadingState) -> Iterator[Record] | None:
    """Known names show the delimiter too. A sniffer is misled by a title above the header."""

    def read(delimiter: str, header: Header) -> Iterator[Record]:
        reading.found("TSV" if delimiter == "\t" else "CSV")
        with file.text() as text:
            rows = split_rows(text, delimiter)
            yield from read_table(rows, header, file.place(), file.place("line"), reading)

    for delimiter in DELIMITERS:
        if header := find_header(split_rows(io.StringIO(head), delimiter)):
            return read(delimiter, header)
    return None


def find_header(rows: Iterable[Row]) -> Header | None:
    for line, cells in islice(rows, ROWS_ABOVE_HEADER):
        titles = [cell.strip() for cell in cells or []]
        names = _plain_names(titles)
        if log_format := _tools_format(names, FORMATS_BEFORE_CHAT_LOGS):
            return Header(line, titles, names, _find_columns(names, OPTIONAL_COLUMNS), log_format)
        for required in (MESSAGE_COLUMNS, EXCHANGE_COLUMNS):
            columns = _find_columns(names, required | OPTIONAL_COLUMNS)
            if all(column in columns for column in required):
                return Header(line, titles, names, columns)
        if log_format := _tools_format(names, FORMATS_AFTER_CHAT_LOGS):
            return Header(line, titles, names, _find_columns(names, OPTIONAL_COLUMNS), log_format)
    return None


def _tools_format(names: list[str], formats: list[LogFormat]) -> LogFormat | None:
    if sum(map(bool, names)) < 2:  # a title
        return None
    return next((each for each in formats if each.columns.issubset(names)), None)


def _plain_names(cells: list[str]) -> list[str]:
    return [re.sub(r"\(.*\)|[\W_]", "", cell[:100]).lower() for cell in cells]


def _find_columns(names: list[str], wanted: dict[str, str]) -> dict[str, int]:
    """Each column's index: that of its likeliest name which no earlier column has taken."""
    columns: dict[str, int] = {}
    for column, usual_names in wanted.items():
        for name in usual_names.split():
            if name in names and names.index(name) not in columns.values():
                columns[column] = names.index(name)
                break
    return columns


def read_table(
    rows: Iterable[Row],
    header: Header,
    place: str,
    row_label: str,
    reading: ReadingState,
) -> Iterator[Record]:
    """A row's place is its number after `row_label`."""
    body = _body(rows, header, row_label)
    if header.format is None:
        return _read_chat_log(body, header, place, reading)
    entries = (
        (row_place, row if isinstance(row, Unreadable) else _by_name(row, header))
        for row_place, row in body
    )
    return read_log(header.format, place, entries, reading)


def _body(
    rows: Iterable[Row], header: Header, row_label: str
) -> Iterator[tuple[str, list[str] | Unreadable]]:
    for line, cells in rows:
        if line <= header.line:
            continue
        place = f"{row_label} {line}"
        if cells is None:
            yield place, Unreadable(place, "a quote is opened and never closed.")
        elif "".join(cells).strip(" \t\x1a") and _plain_names(cells) != header.names:
            problem = _wrong_cell_count(cells, header) or _rounded_id(cells, header)
            yield place, Unreadable(place, problem) if problem else cells


def _by_name(cells: list[str], header: Header) -> dict[str, str | None]:
    return {name: cell.strip() or None for name, cell in zip(header.names, cells, strict=False)}


def _read_chat_log(
    body: Iterator[tuple[str, list[str] | Unreadable]],
    header: Header,
    place: str,
    reading: ReadingState,
) -> Iterator[Record]:
    _remark_on_unread(header, reading)
    rows = RowGrouper(reading)
    for row_place, cells in body:
        if rows.stop_if_full():
            break
        if isinstance(cells, Unreadable):
            yield cells
            continue
        for message in _messages(cells, header):
            message = with_known_role(message, reading.assistants)
            if role_named(message["role"]):
                rows.add(row_place, message)
            else:
                yield Unreadable(row_place, _unknown_role(message["role"]))
    for record in rows.conversations(place, {}):
        if isinstance(record, Conversation):
            # A log is no evidence of what the model was given.
            record.is_working_memory = False
            record.is_sorted = False
        yield record


def _remark_on_unread(header: Header, reading: ReadingState) -> None:
    """One of them may hold the conversation, the person or the time under a name of its own."""
    unread = [title for n, title in enumerate(header.titles) if n not in header.columns.values()]
    if listed := ", ".join(repr(title[:40]) for title in unread[:20] if title):
        reading.remark(f"Columns that were not read: {listed}.")


def _wrong_cell_count(cells: list[str], header: Header) -> str | None:
    """A row may lack optional cells at its end, or have empty ones to spare."""
    last_needed = max(
        header.columns.get(name, 0) for name in ("text", "role", "question", "thread")
    )
    spare = "".join(cells[len(header.names) :])
    if len(cells) > last_needed and not spare.strip():
        return None
    hint = "" if len(cells) < len(header.names) else " Check its quotes."
    return f"the row has {counted(len(cells), 'cell')}, and the header {len(header.names)}.{hint}"


def _rounded_id(cells: list[str], header: Header) -> str | None:
    for column in ("user", "thread"):
        cell = "".join(cells[header.columns.get(column, len(cells)) :][:1]).strip()
        if is_rounded(cell):
            return (
                f"a spreadsheet has rounded the id {cell}. Import the original file, "
                "or open it with that column as text."
            )
    return None


def _unknown_role(name: str) -> str:
    if not name:
        return "the row has no role."
    return (
        f"{name[:40]!r} is neither user nor assistant. If the column holds names, "
        "give the assistant's with --assistant."
    )


def _messages(cells: list[str], header: Header) -> list[dict[str, Any]]:
    row = {name: cells[index] for name, index in header.columns.items() if index < len(cells)}
    fields = {name: value.strip() for name, value in row.items() if value.strip()}
    if day := fields.pop("day", ""):
        fields["timestamp"] = _with_day(fields.get("timestamp", ""), day)
    if "text" in header.columns:
        return [{"role": "", **fields, "text": row["text"]}]
    for name in (*EXCHANGE_COLUMNS, "speaker"):
        fields.pop(name, None)
    return [
        {**fields, "role": "user", "text": row["question"]},
        {**fields, "role": "assistant", "text": row.get("answer", "")},
    ]


def _with_day(time: str, day: str) -> str:
    """For a table with the date and the time of day in columns of their own."""
    if not time:
        return day
    if not _CLOCK.match(time):  # it has a date already
        return time
    if ":" not in time:
        time = re.sub(r"(?<=\d)\.(?=\d)", ":", time)
    return f"{day} {time}"
