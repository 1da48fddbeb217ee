"""What a spreadsheet changes in a table that it only opens and saves."""

import re
from datetime import date, datetime, timedelta

LONGEST_NUMBER = 20
# Every zone is a multiple of this from UTC, and none is further than the next.
ZONE_STEP_MINUTES, WIDEST_ZONE = 15, timedelta(hours=14, minutes=1)
_ROUNDED = re.compile(r"\d(?:[.,]\d+)?E\+\d\d")
# A formula or its error, or a number, a date or a time.
_CONVERTED = re.compile(
    r"[=+#-].*|(?=.{0,24}$)(?=.*\d)[\W\d]*[a-z]{0,3}[\W\d]*(?:[ap]m)?", re.I | re.S
)


def is_rounded(value: str) -> bool:
    """As 1.23457E+11 is, which may stand for a million different ids."""
    return _ROUNDED.fullmatch(value) is not None


def earlier_spellings(value: str | None) -> list[str]:
    """What an id may have been before it was taken for a number."""
    if not (value and value.isdecimal()) or value.startswith("0"):
        return []
    return [
        f"+{value}",
        *(value.zfill(width) for width in range(len(value) + 1, LONGEST_NUMBER + 1)),
    ]


def lasting_words(text: str) -> str:
    """What stays of a cell, whatever becomes of its spaces, quotes, symbols and numbers."""
    text = text.strip().removeprefix("'")
    return "" if _CONVERTED.fullmatch(text) else "".join(filter(str.isalnum, text.casefold()))


def lasting_times(at: datetime | None) -> list[str]:
    """What stays of a time without its seconds and zone: on the days around, then on its own."""
    if at is None:
        return [""]
    day = at.date().toordinal()
    days = [date.fromordinal(min(max(day + step, 1), date.max.toordinal())) for step in (-1, 1, 0)]
    return [f"{each} {at.minute % ZONE_STEP_MINUTES}" for each in days]
