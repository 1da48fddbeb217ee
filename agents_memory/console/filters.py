"""How templates write numbers, times and the names of things."""

import calendar
from collections.abc import Sequence
from datetime import UTC, datetime
from datetime import date as Day

from django.utils import dateformat, timezone
from markupsafe import Markup

from agents_memory.inspection.troubles import LABELS
from agents_memory.models import Bucket, Fact, Thread

MINUTE = 60
HOUR = 60 * MINUTE
DAY = 24 * HOUR
# `ago` runs for each row of a page, where `strftime` costs too much.
_WEEKDAYS, _MONTHS = list(calendar.day_abbr), list(calendar.month_abbr)[1:]


def intcomma(number: int) -> str:
    return f"{number:,}"


def trouble_labels(thread: Thread) -> list[str]:
    return [LABELS[name] for name in thread.troubles]


def bucket_name(bucket: Bucket) -> str:
    if bucket.user:
        return bucket.user
    if bucket.project:
        return f"Project {bucket.project}"
    shared = {"agent": "This agent's people", "integration": "The whole integration"}
    return shared.get(bucket.scope, "A conversation with no person")


def turn_range(seqs: Sequence[int]) -> str:
    return f"turn {seqs[0]:,}" if len(seqs) == 1 else f"turns {seqs[0]:,}–{seqs[-1]:,}"


def days_through(first: Day, last: Day) -> str:
    """With the year only once, where both have the same."""
    end = _day(last)
    if first == last:
        return end
    return f"{first.day} {first:%b}{f' {first.year}' if first.year != last.year else ''} – {end}"


def status_label(fact: Fact) -> str:
    labels = {"superseded": "replaced", "rejected": "marked wrong", "held": "waiting"}
    return labels.get(fact.status, fact.status)


def date(when: Day, pattern: str) -> str:
    """In Django's notation. A moment is shown on the reader's clock."""
    local = timezone.localtime(when) if isinstance(when, datetime) else when
    return dateformat.format(local, pattern)


def exactly(moment: datetime) -> str:
    return _in_full(timezone.localtime(moment))


def _in_full(local: datetime) -> str:
    clock = local.time().isoformat("seconds")
    return f"{_WEEKDAYS[local.weekday()]} {_day(local)}, {clock} {local.tzname()}"


def _day(day: Day) -> str:
    return f"{day.day} {_MONTHS[day.month - 1]} {day.year}"


def ago(moment: datetime) -> Markup:
    local = moment.astimezone(timezone.get_current_timezone())
    title, age = _in_full(local), _age_or_date(local)
    return Markup(f'<time datetime="{moment.isoformat()}" title="{title}">{age}</time>')


def _age_or_date(local: datetime) -> str:
    seconds = (datetime.now(UTC) - local).total_seconds()
    if seconds <= -MINUTE or seconds >= 30 * DAY:
        return _day(local)
    if seconds < MINUTE:
        return "just now"
    if seconds < HOUR:
        return f"{int(seconds // MINUTE)} min ago"
    if seconds < DAY:
        return f"{int(seconds // HOUR)} h ago"
    return f"{int(seconds // DAY)} d ago"
