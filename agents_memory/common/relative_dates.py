"""Reads "yesterday", "three days ago" and "last Wednesday" as days. English only."""

import re
from collections.abc import Iterator
from datetime import date, timedelta
from typing import NamedTuple

from dateutil.relativedelta import relativedelta

WEEKDAYS = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"]
SATURDAY = WEEKDAYS.index("saturday")
_SPELT = "one two three four five six seven eight nine ten eleven twelve"
_COUNTS = {word: n for n, word in enumerate(_SPELT.split(), 1)} | {"a": 1, "a couple of": 2}
_DAYS = {
    "today": 0, "tonight": 0, "this morning": 0, "this afternoon": 0, "this evening": 0,
    "yesterday": -1, "last night": -1, "tomorrow": 1,
    "the day before yesterday": -2, "the day after tomorrow": 2,
}  # fmt: skip
_COUNT = rf"\d{{1,3}}|{'|'.join(_COUNTS)}"
_UNIT = "day|week|month|year"
_RELATIVE = re.compile(
    rf"\b(?:(?P<day>{'|'.join(_DAYS)})"
    rf"|(?<!the )(?P<which>last|next|this(?: past)?|until) "
    rf"(?P<period>weekend|week|month|year|{'|'.join(WEEKDAYS)})"
    rf"|(?P<back>{_COUNT}) (?P<back_unit>{_UNIT})s? ago"
    rf"|(?:in|for the next) (?P<forward>{_COUNT}) (?P<forward_unit>{_UNIT})s?)\b",
    re.IGNORECASE | re.ASCII,
)


class RelativeDate(NamedTuple):
    found: re.Match[str]
    # "day", "weekend", "week", "month" or "year".
    unit: str
    first: date
    # The day after the last.
    end: date


def relative_dates(text: str, today: date, *, is_past: bool) -> Iterator[RelativeDate]:
    """`is_past` says which way "this Friday" points."""
    for found in _RELATIVE.finditer(text):
        try:
            day, unit = _resolve(found, today, is_past)
            yield RelativeDate(found, unit, *_period_around(day, unit))
        except (OverflowError, ValueError):  # past either end of the calendar
            continue


def _resolve(found: re.Match[str], today: date, is_past: bool) -> tuple[date, str]:
    if found["day"]:
        return today + timedelta(_DAYS[found["day"].lower()]), "day"
    if count := (found["back"] or found["forward"] or "").lower():
        steps = int(count) if count.isdigit() else _COUNTS[count]
        unit = (found["back_unit"] or found["forward_unit"]).lower()
        return today + _length(unit) * (-steps if found["back"] else steps), unit
    which, period = found["which"].lower().replace("this past", "last"), found["period"].lower()
    if period in WEEKDAYS:
        return _weekday(WEEKDAYS.index(period), which, today, is_past), "day"
    if period == "weekend":
        # Its Sunday counts as its Saturday, so that "last weekend" is never the one in hand.
        today -= timedelta(max(today.weekday() - SATURDAY, 0))
        return _weekday(SATURDAY, which, today, is_past), period
    return today + _length(period) * {"last": -1, "next": 1}.get(which, 0), period


def _weekday(weekday: int, which: str, today: date, is_past: bool) -> date:
    ahead = (weekday - today.weekday()) % 7
    if which == "last" or (which == "this" and is_past and ahead):
        ahead -= 7
    elif which == "next" and not ahead:
        ahead = 7
    return today + timedelta(ahead)


def _period_around(day: date, unit: str) -> tuple[date, date]:
    first = {
        "week": day - timedelta(day.weekday()),
        "month": day.replace(day=1),
        "year": day.replace(month=1, day=1),
    }.get(unit, day)
    return first, first + _length(unit)


def _length(unit: str) -> relativedelta:
    if unit in ("month", "year"):
        return relativedelta(months=1 if unit == "month" else 12)
    return relativedelta(days={"day": 1, "weekend": 2, "week": 7}[unit])
