"""Reads the days that a query names: "8 May 2023", "in June", "2026-03-01", "three days ago"."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, timedelta

from agents_memory.common.relative_dates import WEEKDAYS, relative_dates

# The first day, and the day after the last.
Period = tuple[date, date]

RECENT_YEARS = 10
MOST_PERIODS = 48

_MONTHS = "january february march april may june july august september october november december"
_NUMBERS = {month[:3]: number for number, month in enumerate(_MONTHS.split(), start=1)}
_MONTH = "|".join([*_MONTHS.split(), "sept", *_NUMBERS])
_DAY = r"(?:[0-3]?\d)(?=(?:st|nd|rd|th)?\b)"
_YEAR = r"(?:19|20)\d\d"
_NAMED = re.compile(
    rf"\b(?:(?P<iso_year>{_YEAR})[-/年](?P<iso_month>[01]?\d)(?!\d)(?:[-/月](?P<iso_day>[0-3]?\d))?"
    rf"|(?:(?P<day_first>{_DAY})\w*(?: of)? )?(?P<month>{_MONTH})\b\.?"
    rf"(?: (?P<day>{_DAY})\w*)?(?:,? ?(?:of )?(?P<year>{_YEAR})\b)?"
    rf"|(?:in|during|of) (?P<whole_year>{_YEAR})\b)",
    re.IGNORECASE,
)
_ON_A_WEEKDAY = re.compile(rf"\bon (?=(?:{'|'.join(WEEKDAYS)})\b(?!,? \d))", re.IGNORECASE)
# Alone, these are more often a verb or a name.
_AMBIGUOUS = {"march", "april", "june", "august", *_NUMBERS}
_BEFORE_A_MONTH = re.compile(r"\b(in|of|during|since|early|mid|late|last|this)[ -]$", re.IGNORECASE)


def named_periods(query: str, today: date) -> list[Period]:
    """A month with no year stands for that month in each recent year."""
    relative = relative_dates(_ON_A_WEEKDAY.sub("this ", query), today, is_past=True)
    # Nothing has been said yet on a day to come.
    periods = [(each.first, each.end) for each in relative if each.first <= today]
    for found in _NAMED.finditer(query):
        with suppress(ValueError):  # 31 February
            periods += _periods(found, today)
    return periods[:MOST_PERIODS]


def _periods(found: re.Match[str], today: date) -> Iterator[Period]:
    if found["whole_year"]:
        yield _whole_year(int(found["whole_year"]))
    elif found["iso_year"]:
        yield _day_or_month(int(found["iso_year"]), int(found["iso_month"]), found["iso_day"])
    else:
        month, day, year = found["month"].lower(), found["day"] or found["day_first"], found["year"]
        is_introduced = _BEFORE_A_MONTH.search(found.string[: found.start()])
        if day or year or is_introduced or month not in _AMBIGUOUS:
            for each in [int(year)] if year else range(today.year - RECENT_YEARS, today.year + 1):
                yield _day_or_month(each, _NUMBERS[month[:3]], day)


def _day_or_month(year: int, month: int, day: str | None = None) -> Period:
    if day:
        return date(year, month, int(day)), date(year, month, int(day)) + timedelta(1)
    return date(year, month, 1), date(year + month // 12, month % 12 + 1, 1)


def _whole_year(year: int) -> Period:
    return date(year, 1, 1), date(year + 1, 1, 1)
