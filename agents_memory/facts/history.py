"""The versions of a named fact. Their order follows from their sources' times and nothing else."""

from copy import copy
from datetime import datetime
from itertools import groupby, zip_longest
from uuid import uuid4

from django.db.models import Count, Prefetch, Q, QuerySet

from agents_memory.models import Bucket, Fact, FactSource
from agents_memory.retrieval.index import index_fact


def versions(fact: Fact) -> QuerySet[Fact]:
    """Oldest first. A fact with no name is its own only version."""
    if fact.name is None:
        return Fact.objects.filter(pk=fact.pk)
    same = Fact.objects.filter(bucket=fact.bucket_id, user=fact.user, name=fact.name)
    return same.order_by("valid_from", "learned_at")


def with_earlier_versions(fact: Fact) -> list[Fact]:
    """Newest first, starting with the fact itself."""
    chain = list(versions(fact))
    return chain[chain.index(fact) :: -1]


def settle(fact: Fact) -> None:
    """Puts the versions right after sources came or went. The bucket must be locked.

    Each unbroken run of statements that say the same thing is one version.
    """
    spare = {version.pk: version for version in versions(fact)}
    known = dict(spare)
    statements = FactSource.objects.filter(fact__in=known).order_by("at", "id")
    chain: list[tuple[Fact, datetime]] = []
    for _, group in groupby(statements, key=lambda source: _claim(known[source.fact_id])):
        run = list(group)
        version = spare.pop(run[0].fact_id, None) or _restate(known[run[0].fact_id])
        if strays := [source.pk for source in run if source.fact_id != version.pk]:
            FactSource.objects.filter(pk__in=strays).update(fact=version)
        chain.append((version, run[0].at))
    Fact.objects.filter(pk__in=spare).delete()

    # Oldest first, so that two are never current at once.
    for (version, began), later in zip_longest(chain, chain[1:]):
        state = (began, later[1], later[0].pk) if later else (began, None, None)
        if state != (version.valid_from, version.valid_to, version.superseded_by_id):
            version.valid_from, version.valid_to, version.superseded_by_id = state
            version.save(update_fields=["valid_from", "valid_to", "superseded_by"])


def _claim(fact: Fact) -> tuple[str, str | None]:
    return fact.text, fact.project


def _restate(fact: Fact) -> Fact:
    """A second version with the same words, for when another came between two statements."""
    twin = copy(fact)
    twin.pk, twin.valid_to = uuid4(), fact.valid_from
    twin.save(force_insert=True)
    index_fact(twin)
    return twin


def having_status(
    facts: QuerySet[Fact], status: str, as_of: datetime | None = None
) -> QuerySet[Fact]:
    over = Q(valid_to__isnull=False)
    if as_of:
        facts, over = facts.filter(valid_from__lte=as_of), over & Q(valid_to__lte=as_of)
    return facts.filter(
        {
            "current": ~over,
            "superseded": over & Q(superseded_by__isnull=False),
            "ended": over & Q(superseded_by=None),
            "all": Q(),
        }[status]
    )


def with_sources(facts: QuerySet[Fact]) -> QuerySet[Fact]:
    sources = FactSource.objects.filter(thread__isnull=False).select_related(
        "thread__agent", "turn"
    )
    return facts.prefetch_related(
        Prefetch("sources", sources.defer("turn__text", "turn__metadata"))
    )


def current_counts(facts: QuerySet[Fact], buckets: list[Bucket]) -> dict[int, int]:
    current = having_status(facts, "current").filter(bucket__in=buckets)
    return dict(current.values_list("bucket").annotate(Count("id")))
