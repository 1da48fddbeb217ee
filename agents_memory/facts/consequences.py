"""Finds the statements outside an excerpt that folding it may have changed the effect of.

A statement depends only on the facts that it meets: its own, those of the same words or name,
those that were rejected with it, and those of the statements that it is linked to.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Hashable, Iterator
from datetime import UTC, datetime
from typing import NamedTuple

from django.db.models import Case, Q, TextField, Value, When

from agents_memory.facts.fold import Excerpt, Fold, Lifespan, affirmed, identity, is_set_aside
from agents_memory.models import Fact, Statement

NEVER = datetime.max.replace(tzinfo=UTC)
_WORDS = Case(
    When(origin=Statement.Origin.AGENT, then=Value("")), default="text", output_field=TextField()
)


class Place(NamedTuple):
    at: datetime
    chain: str


class _Doubt(NamedTuple):
    """Whatever met this fact between these times, or at either, has to be folded too."""

    fact: Fact
    first: datetime
    last: datetime


def places_affected(fold: Fold, *, most_of_each: int) -> set[Place]:
    """With none, the fold is what a fold of the whole bucket would be.

    Only the earliest are given for each fact, since they often settle it: a version that is open
    again is closed by the next, and the thousand after that stay as they are.
    """
    moved = [
        each
        for each in fold.statements
        if fold.fact_of[each.pk] != affirmed(*fold.effects_before[each.pk])
    ]
    doubts = list(_doubts(fold, moved))
    if not (doubts or moved):
        return set()
    meeting = _places_meeting(fold.excerpt, doubts, moved)
    found = {place for each in moved for place in meeting[each.pk]}
    for fact, first, last in doubts:
        for key in (fact.pk, identity(fact), (fact.chain, fact.rejected_at)):
            start = bisect_left(meeting[key], (first,))
            found |= {p for p in meeting[key][start : start + most_of_each] if p.at <= last}
        if first == last and not fold.excerpt.has(fact.chain, first):
            found.add(Place(first, fact.chain))
    return found


def _doubts(fold: Fold, moved: list[Statement]) -> Iterator[_Doubt]:
    earliest = min(fold.excerpt.moments)
    losing_marks = {fold.effects_before[each.pk][0] for each in moved if any(_marks(each))}
    for pk, fact in (fold.facts | fold.unclaimed).items():
        was = fold.before.get(pk) or Lifespan.of(fact)
        now = was if pk in fold.unclaimed else Lifespan.of(fact)
        starts = sorted(each.valid_from for each in (was, now))
        ends = sorted(each.closed_at or NEVER for each in (was, now))
        comes_or_goes = pk not in fold.before or pk in fold.unclaimed
        # Its marks come from all of its statements, and "still true" bears on each rival.
        is_marked = pk in losing_marks or _marks(was) != _marks(now)
        is_kept = now.kept_at is not None and now.kept_at >= earliest
        if comes_or_goes or is_marked or is_kept:
            # Statements go on joining one that is set aside, though it is closed.
            is_joinable = is_set_aside(fact) or was.closed_at == was.valid_from
            yield _Doubt(fact, starts[0], NEVER if is_joinable else ends[1])
        else:
            yield from (_Doubt(fact, *pair) for pair in (starts, ends) if pair[0] != pair[1])
        # Nothing notes which statement closed it, so all those of that moment go together.
        if was.closed_at and was.closed_at in fold.excerpt.moments:
            yield _Doubt(fact, was.closed_at, was.closed_at)


def _marks(marked: Statement | Lifespan) -> list[datetime | None]:
    return [getattr(marked, name) for name in Statement.MARKS]


def _places_meeting(
    excerpt: Excerpt, doubts: list[_Doubt], moved: list[Statement]
) -> dict[Hashable, list[Place]]:
    """Outside the excerpt and in order: by fact, identity, rejection and linked statement."""
    facts = [each.fact for each in doubts]
    ids = {fact.pk for fact in facts}
    since = min([*(each.first for each in doubts), *(each.at for each in moved)])
    found: dict[Hashable, set[Place]] = defaultdict(set)

    alike = Q(origin=Statement.Origin.AGENT) | Q(text__in={identity(fact)[1] for fact in facts})
    alike |= Q(rejected_at__in={fact.rejected_at for fact in facts} - {None})
    own = Statement.objects.filter(
        Q(alike, chain__in={fact.chain for fact in facts}, bucket=excerpt.bucket) | Q(fact__in=ids),
        at__gte=since,
    )
    rows = own.order_by().values_list("at", "chain", "fact", _WORDS, "rejected_at")
    for at, chain, fact, words, rejected_at in rows:
        for key in filter(None, [fact, (chain, words), rejected_at and (chain, rejected_at)]):
            found[key].add(Place(at, chain))

    sources = Statement.objects.filter(Q(fact__in=ids) | Q(pk__in=[each.pk for each in moved]))
    links = sources.filter(later_links__later__at__gte=since).order_by()
    later = [f"later_links__later__{field}" for field in ("bucket", "at", "chain")]
    for source, fact, bucket, at, chain in links.values_list("pk", "fact", *later):
        if bucket == excerpt.bucket:
            found[source].add(Place(at, chain))
            found[fact].add(Place(at, chain))
    return defaultdict(
        list,
        {
            key: sorted(place for place in places if not excerpt.has(place.chain, place.at))
            for key, places in found.items()
        },
    )
