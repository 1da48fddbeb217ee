"""Finds the facts under one id of a person that a later fact under another id has outdated.

They stay current in their own bucket, so undoing an alias has nothing to put back.
"""

from collections.abc import Iterator
from datetime import datetime
from typing import NamedTuple
from uuid import UUID

from django.db.models import F, Max
from django.db.models.functions import Greatest

from agents_memory.facts.fold import CERTAIN
from agents_memory.models import Fact, StatementLink
from agents_memory.tenancy.buckets import with_linked_buckets


class _Rivalry(NamedTuple):
    earlier: UUID
    later: UUID
    # When the later was said.
    at: datetime


def outdated_across_ids(buckets: list[int]) -> set[UUID]:
    """Takes one person's own buckets."""
    return {each.earlier for each in _replacements(buckets)}


def replaced_across_ids(fact: Fact) -> list[UUID]:
    """Those that this fact has outdated."""
    linked = with_linked_buckets(fact.bucket)
    return (
        [each.earlier for each in _replacements(linked) if each.later == fact.pk]
        if linked[1:]
        else []
    )


def _replacements(buckets: list[int]) -> list[_Rivalry]:
    """Not of a fact that has been said again since, or confirmed as still true."""
    rivalries = [*_rivals_by_link(buckets), *_rivals_by_name(buckets)]
    facts = Fact.objects.filter(pk__in=[each.earlier for each in rivalries])
    last_true = dict(facts.values_list("pk", Greatest(Max("sources__at"), "kept_at")))
    return [each for each in rivalries if last_true.get(each.earlier, each.at) < each.at]


def _rivals_by_link(buckets: list[int]) -> Iterator[_Rivalry]:
    links = StatementLink.objects.filter(
        kind=StatementLink.Kind.REPLACES,
        earlier__bucket__in=buckets,
        earlier__fact__isnull=False,
        earlier__fact__closed_at=None,
        later__bucket__in=buckets,
        later__fact__isnull=False,
        later__rejected_at=None,
    ).exclude(later__bucket=F("earlier__bucket"))
    rows = links.values_list("later", "chance", "earlier__fact", "later__fact", "later__at")
    seen = set()
    for statement, chance, earlier, later, at in rows.order_by("-chance"):
        if statement not in seen or chance >= CERTAIN:
            yield _Rivalry(earlier, later, at)
        seen.add(statement)


def _rivals_by_name(buckets: list[int]) -> Iterator[_Rivalry]:
    named = Fact.objects.current().filter(bucket__in=buckets, name__isnull=False)
    rows = sorted(named.values_list("pk", "chain", Max("sources__at")), key=lambda row: row[2])
    latest = {chain: (fact, at) for fact, chain, at in rows}
    return (_Rivalry(fact, *latest[chain]) for fact, chain, _ in rows if latest[chain][0] != fact)
