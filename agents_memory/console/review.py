"""The Review page, and marking or forgetting one fact or many."""

from dataclasses import dataclass, field

from django.core.exceptions import ValidationError
from django.db.models import Q
from django.http import HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_POST

from agents_memory.common import limits
from agents_memory.common.paging import page_of
from agents_memory.console.confirmations import confirm
from agents_memory.console.fact_rows import fact_rows
from agents_memory.console.forms import (
    ConsoleForm,
    DayField,
    OneOfField,
    TextField,
    TextListField,
    between,
)
from agents_memory.console.pages import Visit, page
from agents_memory.console.people_search import person_meant
from agents_memory.facts.distillers.relations import CLAIM, RELATIONS
from agents_memory.facts.marks import Mark, mark_facts
from agents_memory.models import Fact
from agents_memory.models.facts import IS_HELD
from agents_memory.tenancy.audit import Action, record

WRITTEN = "written"
MOST_COUNTED, HELD_AT_THE_TOP = 1000, 3


@dataclass
class Listing:
    label: str
    # The time by which it is ordered and filtered.
    time: str = "valid_from"
    condition: Q = field(default_factory=Q)


LISTINGS = {
    "new": Listing("To review"),
    "held": Listing("Waiting for approval", condition=IS_HELD),
    "all": Listing("All"),
    "replaced": Listing("Replaced", "closed_at", Q(superseded_by__isnull=False)),
    "rejected": Listing("Marked wrong", "rejected_at", Q(rejected_at__isnull=False)),
    "kept": Listing("Still true", "kept_at", Q(kept_at__isnull=False)),
}
MARKS = {
    f"{prefix}{mark.name.lower()}": (mark, not prefix) for mark in Mark for prefix in ("", "undo-")
}
MARKED = {
    Mark.REVIEWED: "Marked as right.",
    Mark.REJECTED: "Marked as wrong, and no longer recalled.",
    Mark.KEPT: "Marked as still true.",
    Mark.APPROVED: "Approved.",
}


class ReviewFilterForm(ConsoleForm):
    show = OneOfField(LISTINGS, default="new")
    person = TextField()
    kind = OneOfField([WRITTEN, CLAIM, *RELATIONS])
    since = DayField()
    until = DayField()
    cursor = TextField(strip=False)


class SelectionForm(ConsoleForm):
    fact = TextListField()

    def clean_fact(self) -> list[str]:
        chosen = list(dict.fromkeys(self.cleaned_data["fact"]))
        if not 1 <= len(chosen) <= limits.FACTS_AT_ONCE:
            raise ValidationError(f"select from 1 to {limits.FACTS_AT_ONCE}.")
        return chosen


class MarkForm(SelectionForm):
    mark = OneOfField(MARKS)

    def clean_mark(self) -> str:
        if self.cleaned_data["mark"] is None:
            raise ValidationError(f"must be one of {', '.join(MARKS)}.")
        return str(self.cleaned_data["mark"])


@page
def review(visit: Visit) -> HttpResponse:
    filters = ReviewFilterForm(visit.request.GET)
    asked, listing = filters.cleaned, LISTINGS[filters.cleaned["show"]]
    facts = visit.access.facts(visit.agent).filter(agent=visit.access.agent(visit.agent))
    if person := person_meant(visit, asked["person"]):
        facts = facts.filter(user__in=visit.access.ids_of(person))
    if asked["kind"]:
        facts = facts.filter(relation=None if asked["kind"] == WRITTEN else asked["kind"])
    held, held_count = None, facts.filter(IS_HELD)[: MOST_COUNTED + 1].count()
    facts = facts.filter(listing.condition, between(listing.time, asked["since"], asked["until"]))
    if asked["show"] == "new":
        if not asked["cursor"]:
            waiting = facts.filter(IS_HELD)
            held = page_of(waiting, order=Fact.LATEST_FIRST, cursor=None, limit=HELD_AT_THE_TOP)
        facts = facts.unreviewed()
    record(visit.access, Action.READ, "facts", agent=visit.agent, user=person)
    listed = page_of(facts, order=[f"-{listing.time}", "-id"], cursor=asked["cursor"])
    return visit.render(
        "facts/review.html",
        tab="review",
        filters=filters,
        on_top=fact_rows(held.items) if held else [],
        has_more_held=bool(held and held.next),
        held_count=held_count,
        show=asked["show"],
        count=facts[: MOST_COUNTED + 1].count(),
        most_counted=MOST_COUNTED,
        listings=LISTINGS,
        relations=sorted([CLAIM, *RELATIONS]),
        is_filtered=any(asked[name] for name in ("person", "kind", "since", "until")),
        rows=fact_rows(listed.items),
        next=listed.next,
    )


@require_POST
@page
def mark(visit: Visit) -> HttpResponse:
    """Answers the Review page with the changed rows, and any other with the fact's own page."""
    visit.require_support()
    asked = MarkForm(visit.request.POST).cleaned
    chosen, is_set = MARKS[asked["mark"]]
    facts = mark_facts(
        visit.access, agent=visit.agent, fact_ids=asked["fact"], mark=chosen, is_set=is_set
    )
    if not visit.request.htmx:
        done = MARKED[chosen] if is_set else "The mark is undone."
        confirm(visit.request, done)
        return redirect(visit.url("fact", facts[0].pk) if len(facts) == 1 else visit.url("review"))
    fresh = {
        row.fact: row for row in fact_rows(Fact.objects.filter(pk__in=[each.pk for each in facts]))
    }
    changes = [(old_id, fresh.get(fact)) for old_id, fact in zip(asked["fact"], facts, strict=True)]
    return visit.render("facts/review_changes.html", changes=changes)
