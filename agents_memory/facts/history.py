"""The versions of a named fact. Their order follows from their sources' times and nothing else."""

from datetime import datetime
from itertools import groupby

from django.db.models import Count, Prefetch, Q, QuerySet

from agents_memory.models import Bucket, Fact, FactSource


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
    """Puts the versions right after sources came or went. The bucket must be locked."""
    chain = list(versions(fact).prefetch_related("sources"))
    for version in chain:
        version.valid_from = min(source.at for source in version.sources.all())
    chain.sort(key=lambda version: (version.valid_from, version.learned_at))

    distinct: list[Fact] = []
    for _, group in groupby(chain, key=lambda version: (version.text, version.project)):
        first, *repeats = group
        distinct.append(first)
        if repeats:
            FactSource.objects.filter(fact__in=repeats).update(fact=first)
            Fact.objects.filter(pk__in=[repeat.pk for repeat in repeats]).delete()

    for version, successor in zip(distinct, [*distinct[1:], None], strict=False):
        state = {
            "valid_from": version.valid_from,
            "valid_to": successor and successor.valid_from,
            "superseded_by": successor,
        }
        # Oldest first, so that two are never current at once.
        Fact.objects.filter(pk=version.pk).exclude(**state).update(**state)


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
