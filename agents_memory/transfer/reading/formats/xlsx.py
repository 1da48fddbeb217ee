"""An Excel workbook. Each sheet is read as the table that it would be in a CSV file."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime, time, timedelta
from functools import cache
from itertools import chain, islice
from typing import IO, Any

from agents_memory.common.problems import Invalid, Problem
from agents_memory.transfer.reading.files import File
from agents_memory.transfer.reading.formats.tables import (
    NO_HEADER,
    ROWS_ABOVE_HEADER,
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
    with file.workbook() as stream:
        sheets = _sheets(stream, data_only=False)
        # The results of formulas take a second reading, which few workbooks need.
        calculated = cache(lambda: _sheets(stream, data_only=True))
        reading.found("xlsx")
        unread = []
        for title, sheet in sheets.items():
            rows = _rows(sheet, calculated, file)
            top = list(islice(rows, ROWS_ABOVE_HEADER))
            header = find_header(top) if sheet.sheet_state == "visible" else None
            if header is None:
                unread.append(repr(title))
                continue
            file.progress(file.size // len(sheets))
            place = file.place(f"sheet {title!r}")
            width = len(header.names)
            # A sheet does not store the empty cells at the end of a row.
            padded = ((n, (cells + [""] * width)[:width]) for n, cells in chain(top, rows))
            yield from read_table(padded, header, place, f"{place}, row", reading)
        if len(unread) == len(sheets):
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


def _sheets(stream: IO[bytes], *, data_only: bool) -> dict[str, Any]:
    from openpyxl import load_workbook  # here, so that it does not slow every start

    with _explaining_damage():
        workbook = load_workbook(stream, read_only=True, data_only=data_only, keep_links=False)
    sheets: dict[str, Any] = {sheet.title: sheet for sheet in workbook.worksheets}
    for sheet in sheets.values():
        sheet.reset_dimensions()  # many programs state them wrongly
    return sheets


def _rows(
    sheet: Any, calculated: Callable[[], dict[str, Any]], file: File
) -> Iterator[tuple[int, list[str]]]:
    results = cache(lambda: enumerate(calculated()[sheet.title].iter_rows(), start=1))

    def texts(number: int, cells: Any) -> list[str]:
        if any(cell.data_type == "f" for cell in cells):
            values = next(row for n, row in results() if n == number)
            # A script that writes the message "=)" makes it a formula, which has no result.
            cells = [
                cell if value.value is None and value.data_type != "str" else value
                for cell, value in zip(cells, values, strict=True)
            ]
        return list(map(_text, cells))

    rows = enumerate(islice(sheet.iter_rows(), MOST_ROWS), start=1)
    while True:
        with _explaining_damage():
            batch = [(n, texts(n, cells)) for n, cells in islice(rows, ROWS_BETWEEN_REPORTS)]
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
