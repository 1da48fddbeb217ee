"""The chart of conversations and their troubles, above the list."""

from dataclasses import dataclass
from datetime import date, timedelta

from django.http import HttpResponse

from agents_memory.console.pages import Visit, page
from agents_memory.console.thread_list import (
    TROUBLE_CHOICES,
    ThreadFilterForm,
    threads_matching_text,
)
from agents_memory.inspection.activity import ALL, DayCounts, activity
from agents_memory.inspection.troubles import ANY, Troubles

# How many days it can show. The first is the default.
SPANS = (7, 30)
TALLEST_BAR = 40
SHORTEST_BAR = 2


@dataclass
class Bar:
    day: DayCounts
    troubled: int
    height: int
    troubled_height: int


@page
def activity_chart(visit: Visit) -> HttpResponse:
    filters = ThreadFilterForm(visit.request.GET)
    span = filters.cleaned["days"] if filters.cleaned["days"] in SPANS else SPANS[0]
    chosen_trouble = filters.cleaned["trouble"]
    threads = threads_matching_text(visit, filters)
    days = activity(threads, Troubles(visit.access.integration), span)
    first = days[0].date
    last = days[-1].date

    def total(name: str) -> int:
        return sum(day.counts[name] for day in days)

    return visit.render(
        "conversations/activity.html",
        filters=filters,
        bars=_bars(days, chosen_trouble or ANY),
        first=first,
        last=last,
        span=span,
        spans=_span_links(filters["since"].value(), first, last),
        total=total(ALL),
        drawn_trouble=chosen_trouble or ANY,
        chosen_trouble=chosen_trouble,
        troubles=[(name, label, total(name)) for name, label in TROUBLE_CHOICES.items()],
    )


def _bars(days: list[DayCounts], trouble: str) -> list[Bar]:
    busiest = max(day.counts[ALL] for day in days)

    def height(count: int) -> int:
        if count == 0:
            return 0
        return max(round(TALLEST_BAR * count / busiest), SHORTEST_BAR)

    return [
        Bar(day, day.counts[trouble], height(day.counts[ALL]), height(day.counts[trouble]))
        for day in days
    ]


def _span_links(since: str, first: date, last: date) -> list[tuple[int, str]]:
    """Each span, with the `since` that its link gives the list."""
    if since != first.isoformat():
        return [(span, since) for span in SPANS]
    # A list that the chart narrowed to its days follows it to another span, so their counts agree.
    return [(span, (last - timedelta(days=span - 1)).isoformat()) for span in SPANS]
