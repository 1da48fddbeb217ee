"""Spells out "yesterday" and "next Friday", since a fact is read long after it is said."""

import re
from datetime import datetime, time

from agents_memory.common.relative_dates import RelativeDate, relative_dates
from agents_memory.search.english import IRREGULAR

_PAST = {"was", "were", "had", "did", "got", *IRREGULAR} - {"children", "men", "women"}
_AHEAD = re.compile(r"\b(will|is|are|am|to|for|until|booked)\b|['’](ll|m|re)\b", re.IGNORECASE)
_DURATION = re.compile(r"\b(must|can|usually)\b", re.IGNORECASE)
_UNTIL = re.compile(r"\b(until|till?|through) $", re.IGNORECASE)


def pin_dates(text: str, said_at: datetime) -> tuple[str, datetime | None]:
    """The text with each relative date spelt out, and when it stops holding, if it says."""
    is_past = _is_past(text)
    pinned, position, expires_at = "", 0, None
    for each in relative_dates(text, said_at.date(), is_past=is_past):
        start, stop = each.found.span()
        words = each.found[0].lower()
        is_title = start > 0 and each.found[0].istitle() and not text.isupper()  # USA Today
        is_duration = words.startswith("in ") and (is_past or _DURATION.search(text))
        if is_title or is_duration or text[stop : stop + 1] in ("'", "’"):
            continue
        if not is_past and (words.startswith(("until", "for")) or _UNTIL.search(text[:start])):
            expires_at = datetime.combine(each.end, time.min, said_at.tzinfo)
        pinned += f"{text[position:stop]} ({_label(each)})"
        position = stop
    return pinned + text[position:], expires_at


def _is_past(text: str) -> bool:
    words = re.findall(r"[a-z]+", text.lower())
    has_past_verb = any(word in _PAST or re.fullmatch(r"\w+[^e]ed", word) for word in words)
    return has_past_verb and not _AHEAD.search(text.replace(" went to ", " "))


def _label(period: RelativeDate) -> str:
    labels = {
        "week": f"week of {period.first}",
        "month": f"{period.first:%Y-%m}",
        "year": f"{period.first.year}",
    }
    return labels.get(period.unit, f"{period.first}")
