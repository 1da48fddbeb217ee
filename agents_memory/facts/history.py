"""Reads facts by their place in time."""

from collections import defaultdict
from datetime import datetime
from typing import Any
from uuid import UUID

from django.db.models import Count, Prefetch, Q, QuerySet
from django.utils import timezone

from agents_memory.access import Access
from agents_memory.models import Fact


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


def having_status(
    facts: QuerySet[Fact], status: str, as_of: datetime | None = None
) -> QuerySet[Fact]:
    closed = Q(closed_at__isnull=False)
    if as_of:
        facts, closed = facts.filter(valid_from__lte=as_of), closed & Q(closed_at__lte=as_of)
    over = closed | Q(expires_at__isnull=False, expires_at__lte=as_of or timezone.now())
    return facts.filter(
        {
            "current": ~over,
            "superseded": over & Q(superseded_by__isnull=False),
            "ended": over & Q(superseded_by=None),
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
