"""Reads facts by their place in time."""

from collections import defaultdict
from collections.abc import Collection
from typing import Any
from uuid import UUID

from django.db.models import Count, Prefetch, Q, QuerySet

from agents_memory.models import Fact
from agents_memory.models.facts import FactQuerySet
from agents_memory.search.words import telling_stems
from agents_memory.tenancy.access import Access
from agents_memory.tenancy.buckets import with_linked_buckets


def _successors(facts: Collection[Fact]) -> dict[UUID, UUID]:
    """In their chains, and in those that their versions lead to: an agent's fact has its own."""
    buckets = {fact.bucket_id for fact in facts}
    stored = Fact.objects.filter(bucket__in=buckets)
    successors: dict[UUID, UUID] = {}
    seen: set[str] = set()
    chains = {fact.chain for fact in facts}
    while chains:
        seen |= chains
        # With no join, whose plan would be quadratic while the statistics are behind.
        own = dict(stored.filter(chain__in=chains).values_list("pk", "superseded_by"))
        successors |= {earlier: later for earlier, later in own.items() if later}
        beside = Q(pk__in={*own.values()} - {None, *own}) | Q(superseded_by__in=list(own))
        chains = set(Fact.objects.filter(beside).values_list("chain", flat=True).distinct()) - seen
    return successors


def earlier_versions(*facts: Fact) -> list[UUID]:
    predecessors = defaultdict(list)
    for earlier, later in _successors(facts).items():
        predecessors[later].append(earlier)
    found = [fact.pk for fact in facts]
    for version in found:
        found += predecessors.pop(version, [])
    return found[len(facts) :]


def later_versions(*facts: Fact) -> list[UUID]:
    """Those of one fact are in order."""
    successors, found = _successors(facts), [fact.pk for fact in facts]
    for version in found:
        if version in successors:
            found.append(successors.pop(version))
    return found[len(facts) :]


def twins_of(fact: Fact, among: QuerySet[Fact]) -> list[Fact]:
    """Recall shows only one: of a written and a distilled fact, or of two under linked ids."""
    stems, linked = telling_stems(fact.text[:1000]), with_linked_buckets(fact.bucket)
    is_beside = Q(bucket=fact.bucket_id, user=fact.user) & ~Q(origin=fact.origin)
    others = among.filter(is_beside | Q(bucket__in=linked[1:]), closed_at=None)
    return [each for each in others if stems and telling_stems(each.text[:1000]) == stems]


def with_sources(facts: QuerySet[Fact], access: Access) -> QuerySet[Fact]:
    sources = access.sources().select_related("thread__agent", "turn")
    light = sources.defer("vector", "traits", "turn__text", "turn__metadata")
    return facts.prefetch_related(Prefetch("sources", light))


def current_counts(facts: FactQuerySet, field: str, among: list[Any]) -> dict[Any, int]:
    current = facts.current().filter(**{f"{field}__in": among})
    return dict(current.values_list(field).annotate(Count("id")))
