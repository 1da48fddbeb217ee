"""The chart of conversations and their troubles, above the list."""

import math
from dataclasses import dataclass
from datetime import date

from django.db.models import Max, Min, QuerySet
from django.http import HttpResponse
from django.utils import timezone

from agents_memory.console.pages import Visit, page
from agents_memory.console.thread_list import (
    TROUBLE_CHOICES,
    ThreadFilterForm,
    threads_matching_text,
    within_dates,
)
from agents_memory.inspection.activity import ALL, WEEK, Period, activity
from agents_memory.inspection.troubles import ANY, Troubles
from agents_memory.models import Thread

# How many days it offers to show. The first is the default.
SPANS = (7, 30)
TALLEST_BAR = 40
SHORTEST_BAR = 2
MOST_LABELS = 4


@dataclass
class Bar:
    period: Period
    troubled: int
    height: int
    troubled_height: int
    has_label: bool


@page
def activity_chart(visit: Visit) -> HttpResponse:
    filters = ThreadFilterForm(visit.request.GET)
    span = filters.cleaned["days"] if filters.cleaned["days"] in SPANS else SPANS[0]
    since, until = filters.cleaned["since"], filters.cleaned["until"]
    chosen_trouble = filters.cleaned["trouble"]
    threads = threads_matching_text(visit, filters)
    first, last = _usual_days(threads, span)
    # A click on a trouble narrows the list to the usual days, which is not a choice of dates.
    is_chosen = bool(until) or since not in (None, first)
    if is_chosen:
        first, last = _chosen_days(threads, since, until, span)
    counted = within_dates(threads, since or first, until)
    periods = activity(counted, Troubles(visit.access.integration), first, last)

    def total(name: str) -> int:
        return sum(period.counts[name] for period in periods)

    return visit.render(
        "conversations/activity.html",
        filters=filters,
        bars=_bars(periods, chosen_trouble or ANY),
        first=first,
        last=last,
        span=(last - first).days + 1,
        # A list that is narrowed to the chart's days follows it to another span.
        spans=[(days, _first_of(days, last) if since or until else None) for days in SPANS],
        chosen_since=since if is_chosen else None,
        total=total(ALL),
        drawn_trouble=chosen_trouble or ANY,
        chosen_trouble=chosen_trouble,
        troubles=[(name, label, total(name)) for name, label in TROUBLE_CHOICES.items()],
    )


def _usual_days(threads: QuerySet[Thread], span: int) -> tuple[date, date]:
    """Up to today or, if those are empty, up to the last day that was not."""
    today = timezone.localdate()
    latest = timezone.localdate(threads.aggregate(at=Max("last_activity_at"))["at"])
    last = latest if latest < _first_of(span, today) else today
    return _first_of(span, last), last


def _chosen_days(
    threads: QuerySet[Thread], since: date | None, until: date | None, span: int
) -> tuple[date, date]:
    """An end that is left open is today, or the first day on which any was last active."""
    last = until or max(timezone.localdate(), since or date.min)
    if since:
        return min(since, last), last
    earliest = timezone.localdate(threads.aggregate(at=Min("last_activity_at"))["at"])
    return min(earliest, _first_of(span, last)), last


def _first_of(span: int, last: date) -> date:
    return date.fromordinal(max(last.toordinal() - span + 1, 1))


def _bars(periods: list[Period], trouble: str) -> list[Bar]:
    busiest = max(period.counts[ALL] for period in periods)
    every = 1 if len(periods) <= WEEK else math.ceil(len(periods) / MOST_LABELS)

    def height(count: int) -> int:
        if count == 0:
            return 0
        return max(round(TALLEST_BAR * count / busiest), SHORTEST_BAR)

    return [
        Bar(
            period,
            troubled=period.counts[trouble],
            height=height(period.counts[ALL]),
            troubled_height=height(period.counts[trouble]),
            # A label is wider than its bar, so none stands at either end.
            has_label=index % every == every // 2 and (every == 1 or period is not periods[-1]),
        )
        for index, period in enumerate(periods)
    ]
