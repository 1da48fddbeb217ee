"""Conversations and their troubles, by the day on which each was last active."""

import math
from collections import Counter
from dataclasses import dataclass, field
from datetime import date, timedelta

from django.db.models import Count, QuerySet
from django.db.models.functions import TruncDate

from agents_memory.inspection.troubles import ANY, LABELS, Troubles
from agents_memory.models import Thread

ALL = "all"
MOST_PERIODS = 31
WEEK = 7


@dataclass
class Period:
    first: date
    last: date
    # By ALL, ANY and each trouble's name.
    counts: Counter[str] = field(default_factory=Counter)


def activity(
    threads: QuerySet[Thread], troubles: Troubles, first: date, last: date
) -> list[Period]:
    """Days or, if those are many, weeks. None of the threads may have ended before `first`.

    The last period reaches as far as any of them went on, so that each is counted.
    """
    days = (last - first).days + 1
    step = 1 if days <= MOST_PERIODS else WEEK * math.ceil(days / WEEK / MOST_PERIODS)
    periods = [
        Period(first + timedelta(start), first + timedelta(min(start + step, days) - 1))
        for start in range(0, days, step)
    ]
    counters = {ALL: Count("id")}
    for name in (ANY, *LABELS):
        counters[name] = Count("id", filter=troubles.condition(name))
    rows = threads.values(day=TruncDate("last_activity_at")).annotate(**counters)
    for day, *numbers in rows.values_list("day", *counters):
        period = periods[(min(day, last) - first).days // step]
        period.counts.update(dict(zip(counters, numbers, strict=True)))
        period.last = max(period.last, day)
    return periods
