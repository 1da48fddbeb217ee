"""The Facts tab: a person picker, beside their facts."""

from dataclasses import dataclass
from uuid import UUID

from django.db.models import Q, QuerySet
from django.http import HttpResponse
from django.shortcuts import redirect

from agents_memory.access import one
from agents_memory.console.pages import Visit, page
from agents_memory.facts.history import current_counts, having_status, versions, with_sources
from agents_memory.models import Bucket, Fact
from agents_memory.paging import page_of

STATUSES = {"current": "Current", "superseded": "Replaced", "all": "All"}


@dataclass
class Person:
    bucket: Bucket
    fact_count: int


@page
def facts(visit: Visit, bucket_id: int | None = None) -> HttpResponse:
    buckets = visit.access.buckets(visit.agent).select_related("thread")
    everything = visit.access.facts(visit.agent)
    if person := visit.text("person"):
        return redirect(visit.url("facts", one(buckets, "person", user=person).pk))

    people = buckets.filter(scope=Bucket.Scope.PERSON, user__icontains=visit.text("q").strip())
    picker = page_of(people, order=["user"], cursor=visit.text("people"))
    counts = current_counts(everything, picker.items)

    bucket = None if bucket_id is None else one(buckets, "person", pk=bucket_id)
    status = visit.text("status") if visit.text("status") in STATUSES else "current"
    shown = having_status(everything.filter(Q(bucket=bucket) if bucket else Q()), status)
    return visit.render(
        "facts/page.html",
        tab="facts",
        people=[Person(each, counts.get(each.pk, 0)) for each in picker.items],
        more_people=picker.next,
        bucket=bucket,
        status=status,
        statuses=STATUSES,
        facts=page_of(_for_display(shown), order=Fact.LATEST_FIRST, cursor=visit.text("cursor")),
    )


@page
def fact(visit: Visit, fact_id: UUID) -> HttpResponse:
    """One fact, with every version of it."""
    found = one(visit.access.facts(visit.agent), "fact", pk=fact_id)
    history = page_of(
        _for_display(versions(found)), order=Fact.LATEST_FIRST, cursor=visit.text("cursor")
    )
    return visit.render("facts/one.html", tab="facts", chosen=found, facts=history)


def _for_display(facts: QuerySet[Fact]) -> QuerySet[Fact]:
    return with_sources(facts).select_related("superseded_by").prefetch_related("replaced")
