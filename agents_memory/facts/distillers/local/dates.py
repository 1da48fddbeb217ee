"""Pins "yesterday" and "next Friday" to the calendar: a fact is read long after it is said."""

import re
from datetime import date, datetime, time, timedelta

WEEKDAYS = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"]
_COUNTS = ["a", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"]
_DAYS = {
    "today": 0, "tonight": 0, "this morning": 0, "yesterday": -1, "last night": -1, "tomorrow": 1,
    "the day before yesterday": -2, "the day after tomorrow": 2,
}  # fmt: skip
_COUNT = rf"\d{{1,3}}|one|{'|'.join(_COUNTS)}"
_UNIT = "day|week|month|year"
_RELATIVE = re.compile(
    rf"\b(?:(?P<day>{'|'.join(_DAYS)})"
    rf"|(?<!the )(?P<which>last|next|this|until) (?P<period>weekend|{_UNIT}|{'|'.join(WEEKDAYS)})"
    rf"|(?P<back>{_COUNT}) (?P<back_unit>{_UNIT})s? ago"
    rf"|(?P<forward>(?:in|for the next) (?:{_COUNT})) (?P<forward_unit>{_UNIT})s?)\b(?!')",
    re.IGNORECASE,
)
_LASTING = re.compile(r"\b(until|till|through) $", re.IGNORECASE)


def pin_dates(text: str, said_at: datetime, *, is_past: bool) -> tuple[str, datetime | None]:
    """The text with each relative date spelt out, and when it stops holding, if it says."""
    expires_at = None

    def spell(found: re.Match[str]) -> str:
        nonlocal expires_at
        words = found[0].lower()
        if found.start() and found[0][0].isupper():  # a title, such as USA Today
            return found[0]
        if words.startswith("in ") and (
            is_past or re.search(r"\b(must|can|usually)\b", text)
        ):  # "read it in two days" is a duration
            return found[0]
        day, unit = _resolve(found, said_at.date(), is_past)
        if not is_past and (
            words.startswith(("until", "for")) or _LASTING.search(text[: found.start()])
        ):
            expires_at = datetime.combine(_day_after(day, unit), time.min, said_at.tzinfo)
        label = {
            "week": f"week of {day - timedelta(day.weekday())}",
            "month": f"{day:%Y-%m}",
            "year": f"{day.year}",
        }
        return f"{found[0]} ({label.get(unit, day)})"

    return _RELATIVE.sub(spell, text), expires_at


def _resolve(found: re.Match[str], today: date, is_past: bool) -> tuple[date, str]:
    if found["day"]:
        return today + timedelta(_DAYS[found["day"].lower()]), "day"
    if count := (found["back"] or found["forward"] or "").lower().rpartition(" ")[2]:
        steps = int(count) if count.isdigit() else _COUNTS.index(count.replace("one", "a")) + 1
        unit = (found["back_unit"] or found["forward_unit"]).lower()
        return _shift(today, -steps if found["back"] else steps, unit), unit
    which, period = found["which"].lower(), found["period"].lower()
    if period not in [*WEEKDAYS, "weekend"]:
        return _shift(today, {"last": -1, "next": 1}.get(which, 0), period), period
    ahead = (WEEKDAYS.index(period.replace("weekend", "saturday")) - today.weekday()) % 7
    if which == "last" or (which == "this" and is_past and ahead):
        ahead -= 7
    return today + timedelta(ahead or 7 * (which == "next")), "day"


def _shift(day: date, steps: int, unit: str) -> date:
    if unit in ("day", "week"):
        return day + timedelta(steps * (7 if unit == "week" else 1))
    year, month = divmod(day.year * 12 + day.month - 1 + steps * (12 if unit == "year" else 1), 12)
    return date(year, month + 1, 1)


def _day_after(day: date, unit: str) -> date:
    if unit == "year":
        return date(day.year + 1, 1, 1)
    return _shift(day - timedelta(day.weekday()) if unit == "week" else day, 1, unit)
