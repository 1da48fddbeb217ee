"""The list of conversations, and its filters."""

import hashlib
from datetime import date
from typing import Any

from django.db.models import QuerySet
from django.http import HttpResponse

from agents_memory.common.paging import page_of
from agents_memory.console.forms import (
    DayField,
    MetadataForm,
    NumberField,
    OneOfField,
    TextField,
    between,
)
from agents_memory.console.pages import Visit, nothing_new, page
from agents_memory.conversations.threads import matching
from agents_memory.inspection.troubles import ANY, LABELS, Troubles
from agents_memory.models import Thread
from agents_memory.people.shown import people_in
from agents_memory.tenancy.audit import Action, record

TROUBLE_CHOICES = {ANY: "Any trouble", **LABELS}


class ThreadFilterForm(MetadataForm):
    q = TextField(strip=False)
    person = TextField(strip=False)
    since = DayField()
    until = DayField()
    # A bar of the activity chart, and its last day if it has several.
    day = DayField()
    through = DayField()
    trouble = OneOfField(TROUBLE_CHOICES)
    cursor = TextField(strip=False)
    # These do not narrow the list, but they outlast a change of filter.
    days = NumberField()
    view = TextField(strip=False)

    def has_filter(self) -> bool:
        names = ("q", "person", "metadata", "since", "until", "day", "trouble")
        return any(self[name].value() for name in names)


class ListNewsForm(ThreadFilterForm):
    seen = TextField(strip=False)  # the state of the list that the page shows
    open = NumberField()  # the id of the open thread


def threads_matching_text(visit: Visit, filters: ThreadFilterForm) -> QuerySet[Thread]:
    """By the filter's words, person and metadata. The chart counts these, whatever their day."""
    threads = visit.access.threads(visit.agent)
    if words := filters.cleaned["q"]:
        threads = threads.filter(matching(words))
    return narrowed(visit, threads, filters, filters.cleaned["person"])


def narrowed(
    visit: Visit, threads: QuerySet[Thread], filters: MetadataForm, person: str | None
) -> QuerySet[Thread]:
    if person:
        threads = threads.filter(user__in=visit.access.ids_of(person))
    if filters.metadata_error:
        return threads.none()
    if filters.metadata_filter:
        threads = threads.filter(filters.metadata_filter.threads)
    return threads


def within_dates(
    threads: QuerySet[Thread], since: date | None, until: date | None
) -> QuerySet[Thread]:
    """A conversation belongs to every day between its first turn and its last."""
    if not (since or until):
        return threads
    if since and until and since > until:
        return threads.none()
    return threads.filter(
        between("last_activity_at", since, None), between("created_at", None, until)
    )


def thread_list(visit: Visit, filters: ThreadFilterForm) -> dict[str, Any]:
    since, until, day = (filters.cleaned[name] for name in ("since", "until", "day"))
    threads = within_dates(threads_matching_text(visit, filters), since, until)
    through = filters.cleaned["through"] or day
    if day:  # the chart counts a conversation only on its last day
        threads = threads.filter(between("last_activity_at", day, through))
    troubles = Troubles(visit.access.integration)
    trouble = filters.cleaned["trouble"]
    if trouble:
        threads = threads.filter(troubles.condition(trouble))
    listed = page_of(threads, order=Thread.LATEST_FIRST, cursor=filters.cleaned["cursor"])
    troubles.mark(listed.items)
    return {
        "filters": filters,
        "threads": listed,
        "list_state": _state_of(listed.items),
        "is_filtered": filters.has_filter(),
        "trouble_label": TROUBLE_CHOICES.get(trouble),
        "day": day,
        "through": through,
        "since": since,
        "until": until,
    }


def _state_of(threads: list[Thread]) -> str:
    """A short hash that changes when the list would look different."""
    state = [(thread.pk, thread.turn_count, thread.troubles) for thread in threads]
    return hashlib.sha256(str(state).encode()).hexdigest()[:12]


def record_listing(visit: Visit, threads: Any, person: str | None = None) -> None:
    what, shown = "list of conversations", people_in(threads)
    record(visit.access, Action.READ, what, agent=visit.agent, user=person, shown=shown)


@page
def list_news(visit: Visit) -> HttpResponse:
    form = ListNewsForm(visit.request.GET)
    context = thread_list(visit, form)
    if context["list_state"] == form.cleaned["seen"]:
        return nothing_new()
    record_listing(visit, context["threads"], form.cleaned["person"])
    response = visit.render("conversations/list.html", open_id=form.cleaned["open"], **context)
    response["HX-Trigger"] = "list-changed"
    return response
