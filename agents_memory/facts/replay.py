"""Derives facts from statements and the links between them, in the order in which they were said.

Nothing else writes a fact, and no model is asked. So the order of processing does not matter, and
once statements are erased, what is left is what there would have been without them.
"""

import hashlib
from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime
from typing import NamedTuple

from django.db.models import Q, QuerySet

from agents_memory.facts.consequences import places_affected
from agents_memory.facts.fold import Excerpt, Fold, Lifespan
from agents_memory.jobs.enqueue import enqueue_digests
from agents_memory.models import Fact, Statement, StatementLink
from agents_memory.search.passages import index_facts
from agents_memory.summaries.invalidation import days_of_facts, discard_days

# A change that still spreads after so many rounds may run through the whole chain, a step a round.
MOST_ROUNDS = 6
# Each round may take in so many times as many statements of a fact as the last.
WIDENING = 8


class Change(NamedTuple):
    """A place in a chain that has to be replayed."""

    bucket_id: int
    chain: str
    at: datetime


def chain_key(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:32]


def delete_statements(statements: QuerySet[Statement]) -> set[Change]:
    """Returns what is then to be replayed: their own places, and what they bore on."""
    rows = list(statements.order_by().values_list("pk", "fact", "bucket", "chain", "at"))
    ids, facts = [pk for pk, *_ in rows], {fact for _, fact, *_ in rows}
    changes = {Change(bucket, chain, at) for _, _, bucket, chain, at in rows}
    for end in ("earlier", "later"):
        links = StatementLink.objects.filter(**{f"{end}__in": ids})
        for bucket, at, own_chain, earlier_bucket, fact, facts_chain in links.values_list(
            *("later__bucket", "later__at", "later__chain"),
            *("earlier__bucket", "earlier__fact", "earlier__fact__chain"),
        ):
            if fact and bucket == earlier_bucket:
                changes |= {Change(bucket, own_chain, at), Change(bucket, facts_chain, at)}
                facts.add(fact)
    leaving = Statement.objects.filter(pk__in=ids)
    # A marked fact may owe its mark to one of them, and a kept one may have had them for rivals.
    marked = Fact.objects.filter(
        bucket__in={each.bucket_id for each in changes}, chain__in={each.chain for each in changes}
    ).exclude(**dict.fromkeys(Statement.MARKS))
    concerned = marked.filter(Q(pk__in=facts - {None}) | Q(text__in=leaving.values("text")))
    changes.update(map(Change._make, concerned.values_list("bucket", "chain", "valid_from")))
    leaving.only("pk").delete()
    return changes


def replay(changes: Iterable[Change | Statement]) -> None:
    """Call it with statements that were added, marked or newly linked. Lock their buckets first."""
    by_bucket = defaultdict(list)
    for change in changes:
        by_bucket[change.bucket_id].append(change)
    for bucket, own in by_bucket.items():
        excerpt = Excerpt(bucket, {each.chain for each in own}, {each.at for each in own})
        _save(_settled(excerpt))


def _settled(excerpt: Excerpt) -> Fold:
    """Widens the excerpt until folding it changes nothing that the rest depends on."""
    rounds = 0
    while True:
        rounds += 1
        fold = Fold(excerpt)
        places = places_affected(fold, most_of_each=WIDENING**rounds)
        if not places:
            return fold
        excerpt.chains |= {place.chain for place in places}
        excerpt.moments |= {place.at for place in places}
        if rounds >= MOST_ROUNDS:
            rest = Statement.objects.filter(
                bucket=excerpt.bucket, chain__in=excerpt.chains, at__gte=min(places).at
            )
            excerpt.moments.update(rest.order_by().values_list("at", flat=True))


def _save(fold: Fold) -> None:
    _save_facts(fold)
    changed = [s for s in fold.statements if fold.effects_before[s.pk] != (s.fact_id, s.effect)]
    Statement.objects.bulk_update(changed, ["fact_id", "effect"], batch_size=200)


def _save_facts(fold: Fold) -> None:
    """With their passages, and the digests of the days that they join or leave."""
    Fact.objects.filter(pk__in=fold.unclaimed).only("pk").delete()
    new = [fact for fact in fold.facts.values() if fact.pk not in fold.before]
    old = [fact for fact in fold.facts.values() if fact.pk in fold.before]
    altered = [fact for fact in old if Lifespan.of(fact) != fold.before[fact.pk]]
    # Closed and kept ones first, so that two versions are never current at once.
    for fact in sorted(altered, key=lambda fact: not (fact.closed_at or fact.kept_at)):
        fact.save(update_fields=Lifespan._fields)

    left_their_day, joined_a_day = list(fold.unclaimed.values()), list(new)
    for fact in altered:
        was = fold.before[fact.pk]
        if (was.valid_from, was.rejected_at, was.approved_at) != (
            fact.valid_from,
            fact.rejected_at,
            fact.approved_at,
        ):
            fact.passages.update(at=fact.valid_from)
            as_it_was = Fact(
                bucket_id=fact.bucket_id, agent_id=fact.agent_id, valid_from=was.valid_from
            )
            left_their_day.append(as_it_was)
            joined_a_day.append(fact)
    index_facts(Fact.objects.bulk_create(new))
    discard_days(days_of_facts(left_their_day))
    enqueue_digests(days_of_facts(joined_a_day))
