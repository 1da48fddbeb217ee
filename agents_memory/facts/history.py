"""Reads facts by their place in time."""

from collections import defaultdict
from typing import Any
from uuid import UUID

from django.db.models import Count, Prefetch, Q, QuerySet

from agents_memory.models import Fact
from agents_memory.models.facts import FactQuerySet
from agents_memory.search.words import telling_stems
from agents_memory.tenancy.access import Access
from agents_memory.tenancy.buckets import with_linked_buckets


def _successors(fact: Fact) -> dict[UUID, UUID]:
    """In its chain, and in those that its versions lead to: an agent's fact has one of its own."""
    replaced = Fact.objects.filter(bucket=fact.bucket_id, superseded_by__isnull=False)
    steps = replaced.values_list("pk", "superseded_by", "chain", "superseded_by__chain")
    successors: dict[UUID, UUID] = {}
    seen: set[str] = set()
    chains = {fact.chain}
    while chains:
        seen |= chains
        into = steps.filter(superseded_by__bucket=fact.bucket_id, superseded_by__chain__in=chains)
        rows = list(steps.filter(chain__in=chains).union(into))
        successors |= {earlier: later for earlier, later, _, _ in rows}
        chains = {chain for _, _, *both in rows for chain in both} - seen
    return successors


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


def twins_of(fact: Fact, among: QuerySet[Fact]) -> list[Fact]:
    """Recall shows only one: of a written and a distilled fact, or of two under linked ids."""
    stems, linked = telling_stems(fact.text[:1000]), with_linked_buckets(fact.bucket)
    is_beside = Q(bucket=fact.bucket_id, user=fact.user) & ~Q(origin=fact.origin)
    others = among.filter(is_beside | Q(bucket__in=linked[1:]), closed_at=None)
    return [each for each in others if stems and telling_stems(each.text[:1000]) == stems]


def with_sources(facts: QuerySet[Fact], access: Access) -> QuerySet[Fact]:
    sources = access.sources().select_related("thread__agent", "turn")
    thread = (f"thread__{name}" for name in ("key", "user", "title", "opening", "agent__name"))
    light = sources.only("fact", "user", "quote", "effect", "turn__seq", *thread)
    loaded = Prefetch("sources", light, to_attr="loaded_sources")  # quicker than a manager for each
    return facts.prefetch_related(loaded)  # type: ignore[no-redef]


def current_counts(facts: FactQuerySet, field: str, among: list[Any]) -> dict[Any, int]:
    current = facts.current().filter(**{f"{field}__in": among})
    return dict(current.values_list(field).annotate(Count("id")))
