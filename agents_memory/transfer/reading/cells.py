"""Splits a table into rows of cells. A stray quote costs its own row and no other.

On their own, the csv module and CleverCSV silently merge the rows that follow it into one cell.
"""

import csv
import re
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from typing import IO

from agents_memory.common import limits

# Well over what a turn may hold. It is also how far an unclosed quote is followed.
csv.field_size_limit(4 * limits.TEXT_BYTES)
_QUOTED = r' *+"((?:[^"]++|"")*+)" *+'


def split_rows(text: IO[str], delimiter: str) -> Iterator[tuple[int, list[str] | None]]:
    """Each with its first line. None stands for a row whose quote is never closed."""
    taken: list[str] = []  # the lines of the row in hand
    put_back: deque[str] = deque()  # lines that a stray quote swallowed, to be read again

    def lines() -> Iterator[str]:
        while True:
            line = put_back.popleft() if put_back else text.readline(limits.IMPORT_RECORD_BYTES)
            if not line:
                return
            taken.append(line)
            yield line

    # The csv module either drops misplaced quotes silently or, if strict, refuses padded cells.
    mark = re.escape(delimiter)
    cell = rf'(?:{_QUOTED}|(?! *")[^{mark}\n]*+)'
    well_quoted = re.compile(rf"{cell}(?:{mark}{cell})*+\n?")
    number = 1
    while True:
        cells = None
        with suppress(csv.Error):
            cells = next(csv.reader(lines(), delimiter=delimiter, skipinitialspace=True), None)
        if not taken:
            return
        if cells is None or not well_quoted.fullmatch("".join(taken)):
            put_back.extendleft(reversed(taken[1:]))
            del taken[1:]
            cells = _split_literally(taken[0].rstrip("\n"), delimiter)
        yield number, cells
        number += len(taken)
        taken.clear()


def _split_literally(line: str, delimiter: str) -> list[str] | None:
    """For a writer that never quotes, and so leaves a cell such as: "Hello" she said."""
    cells = []
    mark = re.escape(delimiter)
    for found in re.finditer(rf"(?:^|{mark})(?:{_QUOTED}(?={mark}|$)|([^{mark}]*))", line):
        quoted, bare = found.groups()
        if bare and bare.lstrip().startswith('"') and bare.count('"') % 2 == 1:
            return None
        cells.append(bare if quoted is None else quoted.replace('""', '"'))
    return cells
