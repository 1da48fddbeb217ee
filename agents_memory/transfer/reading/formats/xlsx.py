"""An Excel workbook. Each sheet is read as the table that it would be in a CSV file."""

import warnings
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import datetime, time, timedelta
from itertools import chain, islice
from typing import Any

from agents_memory.common.problems import Invalid, Problem
from agents_memory.transfer.reading.files import File
from agents_memory.transfer.reading.formats.tables import (
    NO_HEADER,
    ROWS_ABOVE_HEADER,
    Row,
    find_header,
    read_table,
)
from agents_memory.transfer.reading.records import ReadingState, Record

# Excel keeps 15 digits of a number.
ROUNDED_FROM = 10**15
MOST_ROWS = 2**20
ROWS_BETWEEN_REPORTS = 1000

# It warns of the styles and extensions that it would lose if we saved the workbook.
warnings.filterwarnings("ignore", category=UserWarning, module="openpyxl")


def read_workbook(file: File, reading: ReadingState) -> Iterator[Record]:
    from openpyxl import load_workbook  # here, so that it does not slow every start

    with file.workbook() as stream:
        with _explaining_damage():
            workbook = load_workbook(stream, read_only=True, data_only=True, keep_links=False)
        reading.found("xlsx")
        unread = []
        with closing(workbook):
            for sheet in workbook.worksheets:
                rows = _rows(sheet, file)
                top = list(islice(rows, ROWS_ABOVE_HEADER))
                header = find_header(top) if sheet.sheet_state == "visible" else None
                if header is None:
                    unread.append(repr(sheet.title))
                    continue
                file.progress(file.size // len(workbook.worksheets))
                place = file.place(f"sheet {sheet.title!r}")
                width = len(header.names)
                # A sheet does not store the empty cells at the end of a row.
                padded = (
                    (n, [*(cells or []), *[""] * width][:width]) for n, cells in chain(top, rows)
                )
                yield from read_table(padded, header, place, f"{place}, row", reading)
        if len(unread) == len(workbook.worksheets):
            raise Invalid(f"its sheets have {NO_HEADER}")
        if unread:
            reading.remark(f"Sheets that were not read: {', '.join(unread[:20])}.")


@contextmanager
def _explaining_damage() -> Iterator[None]:
    try:
        yield
    except Problem:
        raise
    except Exception:  # openpyxl passes on whatever its parsers raise
        raise Invalid("the workbook is damaged. Open it, and save it again.") from None


def _rows(sheet: Any, file: File) -> Iterator[Row]:
    sheet.reset_dimensions()  # many programs state them wrongly
    rows = enumerate(islice(sheet.iter_rows(), MOST_ROWS), start=1)
    while True:
        with _explaining_damage():
            batch = [
                (n, list(map(_text, cells))) for n, cells in islice(rows, ROWS_BETWEEN_REPORTS)
            ]
        if not batch:
            return
        file.progress(0)
        yield from batch


def _text(cell: Any) -> str:
    from openpyxl.utils.escape import unescape

    value = cell.value
    if value is None:
        return ""
    if isinstance(value, str):
        return unescape(value).replace("\r\n", "\n")
    if isinstance(value, datetime):  # a day has no time, which may be in the next column
        return value.date().isoformat() if value.time() == time() else value.isoformat()
    if isinstance(value, timedelta | time | bool) or not isinstance(value, int | float):
        return str(value)
    if abs(value) >= ROUNDED_FROM:
        return f"{value:.14E}"
    if value % 1:
        return str(value)
    # A format of zeros is how a sheet shows an id such as 00123.
    return str(int(value)).zfill(0 if cell.number_format.strip("0") else len(cell.number_format))
