"""Times as people and spreadsheets write them. Day against month is never guessed."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, tzinfo
from functools import cached_property
from typing import Any

from dateutil import parser

from agents_memory.common import limits
from agents_memory.common.problems import Invalid
from agents_memory.messages.fields import Fields
from agents_memory.transfer.reading.records import Conversation, Record, WrittenFact

DATE_ORDERS = {"dmy": "day first", "mdy": "month first", "ymd": "year first"}
SHORT_YEARS = (
    "Dates with a two-digit year were read with the year last. "
    "If it comes first, as in 26-03-14 for 14 March 2026, give --date-order ymd."
)
TIME_FIELDS = (
    *("at", "timestamp", "created_at", "create_time", "created", "sent_at"),
    *("datetime", "ts", "date"),
)
_NUMBERED = re.compile(r"(?<![\d:./-])(\d\d?)([/.-]) ?(\d\d?)\2 ?(\d{4}|\d\d)(?![\d:/])")
_NUMBER = re.compile(r"\d+([.,]\d+)?([eE]\+?\d+)?")
_COMPACT = re.compile(r"(19|20)\d\d[01]\d[0-3]\d([0-2]\d[0-5]\d[0-5]\d)?")
_SPREADSHEET_EPOCH = datetime(1899, 12, 30, tzinfo=UTC)
# Abbreviations that name one offset only, in hours.
_ZONES = {"UTC": 0, "GMT": 0, "Z": 0, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "JST": 9}
_ZONES |= {"EST": -5, "EDT": -4, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7}


class AmbiguousDate(Invalid):
    """It would hold for the rest of the file too, so the import stops."""


def stated_time(item: Any) -> tuple[str, Any]:
    """The field of a message or conversation that holds its time, as it is spelt, and its value."""
    fields = Fields(item)
    # Pydantic AI dates a request's parts, and LangChain keeps extras in a field of their own.
    for holder in (fields, *fields.children("parts"), fields.child("additional_kwargs")):
        if name := next((name for name in TIME_FIELDS if holder.get(name) not in (None, "")), None):
            return next(key for key in holder.raw if name in Fields({key: 0})), holder.get(name)
    return "", None


@dataclass
class TimeParser:
    zone: tzinfo
    order: str | None
    # Reads the source once more, should a date need the others to settle it.
    records: Callable[[], Iterable[Record]]
    remark: Callable[[str], None]

    def parse(self, value: Any, field: str) -> datetime | None:
        if isinstance(value, str):
            value = value.strip() or None
        if value is None:
            return None
        try:
            time = self._parse(value, field)
            if isinstance(time, datetime):
                time = (time if time.tzinfo else time.replace(tzinfo=self.zone)).isoformat()
        except (ValueError, OverflowError, TypeError):
            raise Invalid(
                f"must be a date and time such as 2026-03-01 09:30, not {str(value)[:40]!r}.",
                field=field,
            ) from None
        return limits.optional_time(time, field)

    def _parse(self, value: Any, field: str) -> datetime | str | float:
        text = str(value)
        if type(value) not in (str, int, float):
            raise TypeError
        if _NUMBER.fullmatch(text) and not _COMPACT.fullmatch(text):
            return _counted_time(text)
        try:
            return datetime.fromisoformat(text)
        except ValueError:
            text = _NUMBERED.sub(lambda date: self._as_iso(date, field), text, count=1)
        # dateutil reads GMT+1 as POSIX does, with the sign turned round.
        text = re.sub(r"(?:GMT|UTC) ?(?=[+-]\d)|\(.*\)|\[.*\]|\bat\b", " ", text)
        first, second = (
            parser.parse(text, default=datetime(year, month, month), tzinfos=_offset)  # noqa: DTZ001
            for year, month in ((2000, 1), (2004, 3))
        )
        if first != second:  # part of the date came from the default
            raise ValueError
        return first

    def _as_iso(self, date: re.Match[str], field: str) -> str:
        first, second, year = int(date[1]), int(date[3]), int(date[4])
        has_short_year = len(date[4]) == 2
        if self.order == "ymd" and has_short_year:
            return _iso_date(first, second, year)
        if not self.order and has_short_year and len(date[1]) == 2 and second <= 12 and year <= 31:
            self.remark(SHORT_YEARS)
        order = self.order if self.order != "ymd" else None
        order = order or _order_shown(date) or ("dmy" if first == second else self._file_order)
        if order is None:
            raise AmbiguousDate(
                f"{date[0]} could have the day or the month first. "
                "Say which with --date-order dmy or --date-order mdy.",
                field=field,
            )
        day, month = (first, second) if order == "dmy" else (second, first)
        return _iso_date(year, month, day)

    @cached_property
    def _file_order(self) -> str | None:
        dates = (_NUMBERED.search(str(value)) for value in _time_values(self.records()))
        shown, dotted = set(), set()
        for date in filter(None, dates):
            shown.add(_order_shown(date))
            dotted.add(date[2] == ".")
        # Whoever writes dates with dots puts the day first.
        orders = shown - {None} or ({"dmy"} if dotted == {True} else set())
        return orders.pop() if len(orders) == 1 else None


def _iso_date(year: int, month: int, day: int) -> str:
    year += 0 if year > 99 else 2000 if year < 70 else 1900
    return f"{datetime(year, month, day, tzinfo=UTC):%Y-%m-%d}"


def _order_shown(date: re.Match[str]) -> str | None:
    return "dmy" if int(date[1]) > 12 else "mdy" if int(date[3]) > 12 else None


def _time_values(records: Iterable[Record]) -> Iterator[Any]:
    for record in records:
        if isinstance(record, Conversation):
            yield from (stated_time(item)[1] for item in (record.envelope, *record.messages))
        elif isinstance(record, WrittenFact):
            yield record.at


def _counted_time(text: str) -> datetime | float:
    number = float(text.replace(",", "."))
    if 20_000 < number < 80_000:  # a spreadsheet's count of days
        elapsed = timedelta(seconds=round(number * 86400))
        return (_SPREADSHEET_EPOCH + elapsed).replace(tzinfo=None)
    # A spreadsheet shows a long number as 1.77E+09, and saves it so.
    if number < 1e8 or number == float("inf") or re.fullmatch(r"\d[.,]\d{0,7}[eE].*", text):
        raise ValueError
    while number >= 1e14:  # microseconds or nanoseconds
        number /= 1000
    return number


def _offset(name: str | None, seconds: int | None) -> int | None:
    if seconds is None and name and name not in _ZONES:
        raise ValueError
    return seconds if seconds is not None or not name else _ZONES[name] * 3600
