"""Reads facts by their place in time."""

from collections.abc import Collection, Sequence
from typing import Any
from uuid import UUID

from django.db.models import Count, Prefetch, Q, QuerySet

from agents_memory.common import sql
from agents_memory.models import Fact
from agents_memory.models.facts import FactQuerySet
from agents_memory.search.words import telling_stems
from agents_memory.tenancy.access import Access
from agents_memory.tenancy.buckets import with_linked_buckets

# Each step is a subquery, since a join may be planned as a scan of the table for every version.
_VERSIONS = """
    WITH RECURSIVE version (id) AS (
        SELECT unnest(%s::uuid[])
        UNION
        SELECT unnest(ARRAY(SELECT {next} FROM agent_user_memories WHERE {this} = version.id))
        FROM version
    )
    SELECT id FROM version WHERE id IS NOT NULL
"""


def earlier_versions(*facts: Fact) -> list[UUID]:
    return _versions(facts, _VERSIONS.format(this="superseded_by_id", next="id"))


def later_versions(*facts: Fact) -> list[UUID]:
    return _versions(facts, _VERSIONS.format(this="id", next="superseded_by_id"))


def _versions(facts: Collection[Fact], query: str) -> list[UUID]:
    """The nearest first."""
    own = {fact.pk for fact in facts}
    rows = sql.rows(query, [sql.array(own)], is_prepared=False) if own else []
    return [pk for (pk,) in rows if pk not in own]


def twins_of(facts: Sequence[Fact], among: QuerySet[Fact]) -> list[Fact]:
    """Recall shows only one: of a written and a distilled fact, or of two under linked ids.

    The facts have one bucket, person and origin.
    """
    first, stems = facts[0], {frozenset(telling_stems(each.text[:1000])) for each in facts}
    linked = with_linked_buckets(first.bucket)
    is_beside = Q(bucket=first.bucket_id, user=first.user) & ~Q(origin=first.origin)
    others = among.filter(is_beside | Q(bucket__in=linked[1:]), closed_at=None)
    stems.discard(frozenset())
    return [each for each in others if frozenset(telling_stems(each.text[:1000])) in stems]


def with_sources(facts: QuerySet[Fact], access: Access) -> QuerySet[Fact]:
    sources = access.sources().select_related("thread__agent", "turn")
    thread = (f"thread__{name}" for name in ("key", "user", "title", "opening", "agent__name"))
    light = sources.only("fact", "user", "quote", "effect", "turn__seq", *thread)
    loaded = Prefetch("sources", light, to_attr="loaded_sources")  # quicker than a manager for each
    return facts.prefetch_related(loaded)  # type: ignore[no-redef]


def current_counts(facts: FactQuerySet, field: str, among: list[Any]) -> dict[Any, int]:
    current = facts.current().filter(**{f"{field}__in": among})
    return dict(current.values_list(field).annotate(Count("id")))
