"""Finds a person's facts that a later one of theirs, in another bucket, has outdated.

Recall reads several buckets for a person with linked ids, or after a change of scope. The facts
stay current in their own bucket, so undoing either has nothing to put back.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from datetime import datetime
from typing import NamedTuple
from uuid import UUID

from django.db.models import F, Max, Q
from django.db.models.functions import Greatest

from agents_memory.facts.fold import CERTAIN
from agents_memory.facts.replay import chain_key
from agents_memory.facts.statements import written_chain
from agents_memory.models import Agent, Bucket, Fact, StatementLink
from agents_memory.tenancy import sql
from agents_memory.tenancy.buckets import buckets_beside, with_linked_buckets

# Maps each id of some people to one that stands for that person.
_People = Mapping[str, str]


class _Rivalry(NamedTuple):
    earlier: UUID
    later: UUID
    # When the later was said.
    at: datetime


def outdated_across_buckets(buckets: Collection[int], ids: list[str]) -> set[UUID]:
    """Of one person, who has these ids, where these buckets are read together."""
    return {each.earlier for each in _replacements(buckets, dict.fromkeys(ids, ""))}


def outdated_in_recall(agent: Agent, users: Iterable[str | None]) -> set[UUID]:
    """Those that the agent's recall leaves out for these people, in a few queries for them all."""
    people = {user: user for user in users if user}
    if not (people and agent.pk):
        return set()
    for alias, main_id in sql.links_of_people(agent.integration_id, list(people)):
        people |= {alias: main_id, main_id: main_id}
    if agent.scope == Agent.Scope.PERSON and len(set(people.values())) == len(people):
        return set()
    theirs = Fact.objects.filter(agent__integration=agent.integration_id, user__in=people)
    read = theirs.filter(
        Q(bucket__agent=agent) | Q(bucket__agent=None),
        bucket__scope__in=[Agent.Scope.PERSON, agent.scope],
    )
    buckets = set(read.values_list("bucket", flat=True).distinct())
    return {each.earlier for each in _replacements(buckets, people)}


def replaced_across_buckets(fact: Fact) -> list[UUID]:
    """Those that this fact has outdated."""
    buckets = [*with_linked_buckets(fact.bucket), *buckets_beside(fact.bucket, fact.user)]
    if not (fact.user and buckets[1:]):
        return []
    person = dict.fromkeys(sql.ids_of_person(fact.integration_id, fact.user), "")
    return [each.earlier for each in _replacements(buckets, person) if each.later == fact.pk]


def _replacements(buckets: Collection[int], people: _People) -> list[_Rivalry]:
    """Not of a fact that has been said again since, or confirmed as still true."""
    rivalries = [*_rivals_by_link(buckets, people), *_rivals_by_name(buckets, people)]
    facts = Fact.objects.filter(pk__in=[each.earlier for each in rivalries])
    last_true = dict(facts.values_list("pk", Greatest(Max("sources__at"), "kept_at")))
    return [each for each in rivalries if last_true.get(each.earlier, each.at) < each.at]


def _rivals_by_link(buckets: Collection[int], people: _People) -> Iterator[_Rivalry]:
    links = StatementLink.objects.filter(
        Q(later__fact__needs_approval=False) | Q(later__fact__approved_at__isnull=False),
        kind=StatementLink.Kind.REPLACES,
        earlier__fact__bucket__in=buckets,
        earlier__fact__user__in=people,
        earlier__fact__closed_at=None,
        later__bucket__in=buckets,
        later__user__in=people,
        later__fact__isnull=False,
        later__rejected_at=None,
    ).exclude(later__bucket=F("earlier__bucket"))
    rows = links.values_list("later", "chance", "earlier__fact", "later__fact", "later__at")
    seen = set()
    for statement, chance, earlier, later, at in rows.order_by("-chance"):
        if statement not in seen or chance >= CERTAIN:
            yield _Rivalry(earlier, later, at)
        seen.add(statement)


def _rivals_by_name(buckets: Collection[int], people: _People) -> Iterator[_Rivalry]:
    named = Fact.objects.current().filter(bucket__in=buckets, user__in=people, name__isnull=False)
    namesakes: dict[tuple[str, str], list[Fact]] = defaultdict(list)
    said = named.select_related("bucket").defer("text").annotate(at=Max("sources__at"))
    said_at = {fact: vars(fact)["at"] for fact in said.order_by("at")}
    for fact in said_at:
        namesakes[people[fact.user or ""], _private_chain(fact)].append(fact)
    for facts in namesakes.values():
        for index, fact in enumerate(facts):
            # Two projects are never read together.
            rivals = [x for x in facts[index + 1 :] if not _are_both_shared(fact.bucket, x.bucket)]
            if rivals:
                yield _Rivalry(fact.pk, rivals[-1].pk, said_at[rivals[-1]])


def _private_chain(fact: Fact) -> str:
    """The chain that it would have had in a bucket of its person's own."""
    for pin in (None, fact.project):
        if fact.chain == written_chain(fact.bucket, fact.user, pin, fact.name):
            return chain_key(None, pin, fact.name, None)
    return fact.chain


def _are_both_shared(one: Bucket, other: Bucket) -> bool:
    return one.is_shared and other.is_shared
