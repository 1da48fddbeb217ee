"""Reads facts by their place in time."""

from collections import defaultdict
from datetime import datetime
from typing import Any
from uuid import UUID

from django.db.models import Count, Prefetch, Q, QuerySet
from django.utils import timezone

from agents_memory.models import Fact
from agents_memory.tenancy.access import Access


def _successors(fact: Fact) -> dict[UUID, UUID]:
    replaced = Fact.objects.filter(
        bucket=fact.bucket_id, chain=fact.chain, superseded_by__isnull=False
    )
    return dict(replaced.values_list("pk", "superseded_by"))


def earlier_versions(fact: Fact) -> list[UUID]:
    predecessors = defaultdict(list)
    for earlier, later in _successors(fact).items():
        predecessors[later].append(earlier)
    found = [fact.pk]
    for version in found:
        found += predecessors[version]
    return found[1:]


def later_versions(fact: Fact) -> list[UUID]:
    successors, found = _successors(fact), [fact.pk]
    while found[-1] in successors:
        found.append(successors[found[-1]])
    return found[1:]


def is_current(via: str = "", as_of: datetime | None = None) -> Q:
    """`via` leads from another table to its fact. A row with no fact counts as current."""

    def lasts(end: str, beyond: datetime | None) -> Q:
        return Q((via + end, None)) | (Q((f"{via}{end}__gt", beyond)) if beyond else Q())

    return lasts("closed_at", as_of) & lasts("expires_at", as_of or timezone.now())


def having_status(
    facts: QuerySet[Fact], status: str, as_of: datetime | None = None
) -> QuerySet[Fact]:
    if as_of:
        facts = facts.filter(valid_from__lte=as_of)
    current = is_current(as_of=as_of)
    return facts.filter(
        {
            "current": current,
            "superseded": ~current & Q(superseded_by__isnull=False),
            "ended": ~current & Q(superseded_by=None),
            "all": Q(),
        }[status]
    )


def with_sources(facts: QuerySet[Fact], access: Access) -> QuerySet[Fact]:
    sources = access.sources().select_related("thread__agent", "turn")
    light = sources.defer("vector", "traits", "turn__text", "turn__metadata")
    return facts.prefetch_related(Prefetch("sources", light))


def current_counts(facts: QuerySet[Fact], field: str, among: list[Any]) -> dict[Any, int]:
    current = having_status(facts, "current").filter(**{f"{field}__in": among})
    return dict(current.values_list(field).annotate(Count("id")))
