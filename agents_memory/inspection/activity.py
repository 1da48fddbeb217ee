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
class DayCounts:
    date: date
    # By ALL, ANY and each trouble's name.
    counts: dict[str, int]


def activity(threads: QuerySet[Thread], troubles: Troubles, days: int) -> list[DayCounts]:
    last = _last_day(threads, days)
    dates = [last - timedelta(days=back) for back in reversed(range(days))]
    zone = timezone.get_current_timezone()
    span = datetime.combine(dates[0], time.min, zone), datetime.combine(last, time.max, zone)
    counters = {ALL: Count("id")}
    for name in (ANY, *LABELS):
        counters[name] = Count("id", filter=troubles.condition(name))
    rows = (
        threads.filter(last_activity_at__range=span)
        .values(day=TruncDate("last_activity_at"))
        .annotate(**counters)
        .values_list("day", *counters)
    )
    by_day = {day: dict(zip(counters, numbers, strict=True)) for day, *numbers in rows}
    return [DayCounts(day, by_day.get(day, dict.fromkeys(counters, 0))) for day in dates]


def _last_day(threads: QuerySet[Thread], days: int) -> date:
    """Today or, if that many days up to today are empty, the last that was not."""
    today = timezone.localdate()
    times = threads.order_by("-last_activity_at").values_list("last_activity_at", flat=True)
    latest = times.first()
    if latest is None:
        return today
    last_active = timezone.localdate(latest)
    return last_active if last_active <= today - timedelta(days=days) else today
