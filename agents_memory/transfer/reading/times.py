"""Times as people and spreadsheets write them.

dateutil does the parsing. This adds numbers, and stops it from guessing day against month, or a
missing part of a date.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, tzinfo
from typing import Any

from dateutil import parser
from django.utils.functional import cached_property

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
# Its groups are the first number, the separator, the second number and the year.
_NUMERIC_DATE = re.compile(r"(?<![\d:./-])(\d\d?)([/.-]) ?(\d\d?)\2 ?(\d{4}|\d\d)(?![\d:/])")
_NUMBER = re.compile(r"\d+([.,]\d+)?([eE]\+?\d+)?")
_COMPACT = re.compile(r"(19|20)\d\d[01]\d[0-3]\d([0-2]\d[0-5]\d[0-5]\d)?")
_SPREADSHEET_EPOCH = datetime(1899, 12, 30, tzinfo=UTC)
_DEFAULT_DATE = datetime(2000, 1, 1)  # noqa: DTZ001
_OTHER_DEFAULT_DATE = datetime(2004, 3, 3)  # noqa: DTZ001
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
        for name in TIME_FIELDS:
            value = holder.get(name)
            if value not in (None, ""):
                return holder.spelling(name), value
    return "", None


@dataclass
class TimeParser:
    zone: tzinfo
    order: str | None
    # Reads the files once more, should a date need the others to settle it.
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
                time = time.replace(tzinfo=time.tzinfo or self.zone).isoformat()
        except (ValueError, OverflowError, TypeError):
            raise Invalid(
                f"must be a date and time such as 2026-03-01 09:30, not {str(value)[:40]!r}.",
                field=field,
            ) from None
        return limits.time_as_written(time, field)

    def _parse(self, value: Any, field: str) -> datetime | str | float:
        text = str(value)
        if type(value) not in (str, int, float):
            raise TypeError
        if _NUMBER.fullmatch(text) and not _COMPACT.fullmatch(text):
            return _time_from_number(text)
        try:
            return datetime.fromisoformat(text)
        except ValueError:
            text = _NUMERIC_DATE.sub(lambda date: self._as_iso(date, field), text, count=1)
        # dateutil reads GMT+1 as POSIX does, with the sign turned round.
        text = re.sub(r"(?:GMT|UTC) ?(?=[+-]\d)|\(.*\)|\[.*\]|\bat\b", " ", text)
        time = parser.parse(text, default=_DEFAULT_DATE, tzinfos=_offset)
        if time != parser.parse(text, default=_OTHER_DEFAULT_DATE, tzinfos=_offset):
            raise ValueError  # part of the date came from the default
        return time

    def _as_iso(self, date: re.Match[str], field: str) -> str:
        first, second, year = int(date[1]), int(date[3]), int(date[4])
        has_short_year = len(date[4]) == 2
        if self.order == "ymd" and has_short_year:
            return _iso_date(year=first, month=second, day=year)
        could_be_year_first = has_short_year and len(date[1]) == 2 and second <= 12 and year <= 31
        if could_be_year_first and not self.order:
            self.remark(SHORT_YEARS)
        order = self._order_of(date)
        if order is None:
            raise AmbiguousDate(
                f"{date[0]} could have the day or the month first. "
                "Say which with --date-order dmy or --date-order mdy.",
                field=field,
            )
        if order == "dmy":
            return _iso_date(year, month=second, day=first)
        return _iso_date(year, month=first, day=second)

    def _order_of(self, date: re.Match[str]) -> str | None:
        if self.order in ("dmy", "mdy"):
            return self.order
        if shown := _order_shown(date):
            return shown
        if int(date[1]) == int(date[3]):  # either order gives the same day
            return "dmy"
        return self._file_order

    @cached_property
    def _file_order(self) -> str | None:
        """The order that the file's dates show, if they agree."""
        orders = set()
        separators = set()
        for value in _time_values(self.records()):
            if date := _NUMERIC_DATE.search(str(value)):
                separators.add(date[2])
                if order := _order_shown(date):
                    orders.add(order)
        if not orders and separators == {"."}:
            return "dmy"  # whoever writes dates with dots puts the day first
        return orders.pop() if len(orders) == 1 else None


def _iso_date(year: int, month: int, day: int) -> str:
    if year < 70:
        year += 2000
    elif year < 100:
        year += 1900
    return f"{datetime(year, month, day, tzinfo=UTC):%Y-%m-%d}"


def _order_shown(date: re.Match[str]) -> str | None:
    if int(date[1]) > 12:
        return "dmy"
    if int(date[3]) > 12:
        return "mdy"
    return None


def _time_values(records: Iterable[Record]) -> Iterator[Any]:
    for record in records:
        if isinstance(record, Conversation):
            yield from (stated_time(item)[1] for item in (record.envelope, *record.messages))
        elif isinstance(record, WrittenFact):
            yield from (record.at, record.last_day)


def _time_from_number(text: str) -> datetime | float:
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
    """Seconds east of UTC, for the zone's name or the offset that dateutil found."""
    if seconds is not None or not name:
        return seconds
    if name not in _ZONES:
        raise ValueError
    return _ZONES[name] * 3600
