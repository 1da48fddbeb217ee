"""The list of conversations, its filters, and the activity chart above it."""

import hashlib
from dataclasses import dataclass
from datetime import time, timedelta
from typing import Any

from django.db.models import QuerySet
from django.http import HttpResponse

from agents_memory.common.paging import page_of
from agents_memory.console.pages import Visit, nothing_new, page
from agents_memory.conversations.threads import matching
from agents_memory.inspection.activity import ALL, Day, activity
from agents_memory.inspection.troubles import ANY, LABELS, Troubles, troubles_of
from agents_memory.models import Thread
from agents_memory.tenancy.audit import Action, record

FILTERS = ("q", "person", "since", "until", "day", "trouble")
CHOICES = {ANY: "Any trouble", **LABELS}
SPANS = (7, 30)
CHART_HEIGHT, LEAST_BAR = 40, 2


def _people_and_words(visit: Visit) -> QuerySet[Thread]:
    threads = visit.access.threads(visit.agent).filter(matching(visit.text("q")))
    return threads.filter(user=visit.text("person")) if visit.text("person") else threads


def _chosen_trouble(visit: Visit) -> str | None:
    return visit.text("trouble") if visit.text("trouble") in CHOICES else None


def thread_list(visit: Visit) -> dict[str, Any]:
    threads, troubles = _people_and_words(visit), Troubles(visit.access.integration)
    if trouble := _chosen_trouble(visit):
        threads = threads.filter(troubles.condition(trouble))
    # A conversation belongs to every day between its first turn and its last.
    bounds = [
        ("last_activity_at__gte", visit.day("since", time.min)),
        ("created_at__lte", visit.day("until", time.max)),
        ("last_activity_at__gte", visit.day("day", time.min)),
        ("last_activity_at__lte", visit.day("day", time.max)),
    ]
    threads = troubles.marked(threads.filter(*(bound for bound in bounds if bound[1])))
    listed = page_of(threads, order=Thread.LATEST_FIRST, cursor=visit.text("cursor"))
    state = [(each.pk, each.turn_count, troubles_of(each)) for each in listed.items]
    return {
        "threads": listed,
        "list_state": hashlib.sha256(str(state).encode()).hexdigest()[:12],
        "filtered": any(map(visit.text, FILTERS)),
        "trouble": trouble and CHOICES[trouble],
        **{name: visit.day(name, time.min) for name in ("day", "since")},
    }


def record_listing(visit: Visit) -> None:
    person = visit.text("person")
    record(visit.access, Action.READ, "list of conversations", agent=visit.agent, user=person)


@page
def list_news(visit: Visit) -> HttpResponse:
    listed = thread_list(visit)
    if listed["list_state"] == visit.text("seen"):
        return nothing_new()
    record_listing(visit)
    response = visit.render("conversations/list.html", open_id=visit.number("open"), **listed)
    response["HX-Trigger"] = "list-changed"
    return response


@dataclass
class Bar:
    day: Day
    troubled: int
    height: int
    troubled_height: int


@page
def activity_chart(visit: Visit) -> HttpResponse:
    span = visit.number("days") if visit.number("days") in SPANS else SPANS[0]
    days = activity(_people_and_words(visit), Troubles(visit.access.integration), span)
    trouble, most = _chosen_trouble(visit) or ANY, max(day.counts[ALL] for day in days)

    def height(count: int) -> int:
        return count and max(round(CHART_HEIGHT * count / most), LEAST_BAR)

    bars = [
        Bar(day, day.counts[trouble], height(day.counts[ALL]), height(day.counts[trouble]))
        for day in days
    ]
    totals = {name: sum(day.counts[name] for day in days) for name in (ALL, *CHOICES)}
    first, last, since = days[0].date, days[-1].date, visit.text("since")
    # A list that the chart narrowed to its days follows it to another span, so their counts agree.
    follows = since == first.isoformat()
    return visit.render(
        "conversations/activity.html",
        bars=bars,
        first=first,
        last=last,
        span=span,
        spans=[(n, last - timedelta(n - 1) if follows else since) for n in SPANS],
        total=totals[ALL],
        shown=trouble,
        chosen=_chosen_trouble(visit),
        troubles=[(name, label, totals[name]) for name, label in CHOICES.items()],
    )
