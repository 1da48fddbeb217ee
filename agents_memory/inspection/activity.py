"""Conversations and their troubles, by the day on which each was last active."""

from dataclasses import dataclass
from datetime import date, datetime, time, timedelta

from django.db.models import Count, QuerySet
from django.db.models.functions import TruncDate
from django.utils import timezone

from agents_memory.inspection.troubles import ANY, LABELS, Troubles
from agents_memory.models import Thread

ALL = "all"


@dataclass
class Day:
    date: date
    # By ALL, ANY and each trouble's name.
    counts: dict[str, int]


def activity(threads: QuerySet[Thread], troubles: Troubles, days: int) -> list[Day]:
    """Up to today or, if those days are empty, up to the last that was not."""
    today, zone = timezone.localdate(), timezone.get_current_timezone()
    latest = (
        threads.order_by("-last_activity_at").values_list("last_activity_at", flat=True).first()
    )
    last = timezone.localdate(latest) if latest else today
    last = last if last <= today - timedelta(days) else today
    dates = [last - timedelta(back) for back in reversed(range(days))]
    span = datetime.combine(dates[0], time.min, zone), datetime.combine(last, time.max, zone)
    names = [ALL, ANY, *LABELS]
    counts = {
        f"count{n}": Count("id", filter=None if name == ALL else troubles.condition(name))
        for n, name in enumerate(names)
    }
    rows = (
        threads.filter(last_activity_at__range=span)
        .values(day=TruncDate("last_activity_at"))
        .annotate(**counts)
        .values_list("day", *counts)
    )
    found = {day: numbers for day, *numbers in rows}
    return [
        Day(day, dict(zip(names, found.get(day, [0] * len(names)), strict=True))) for day in dates
    ]
