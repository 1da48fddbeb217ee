"""What somebody says of a fact without editing it: wrong, still true, reviewed or approved.

A mark is stored on the fact's statements, and facts.replay works out what follows from it.
"""

from collections.abc import Sequence
from enum import Enum

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from agents_memory.common.problems import Conflict, Forbidden
from agents_memory.facts.history import twins_of
from agents_memory.facts.replay import Change, replay
from agents_memory.models import Fact
from agents_memory.tenancy.access import Access, one
from agents_memory.tenancy.audit import Action, record
from agents_memory.tenancy.buckets import lock_buckets, with_linked_buckets


class Mark(Enum):
    """Each is its field, and how the audit log names it."""

    REJECTED = "rejected_at", "wrong"
    KEPT = "kept_at", "still true"
    REVIEWED = "reviewed_at", "reviewed"
    APPROVED = "approved_at", "approved"

    def __init__(self, field: str, label: str) -> None:
        self.field, self.label = field, label


@transaction.atomic
def mark_facts(
    access: Access, *, agent: str, fact_ids: Sequence[object], mark: Mark, is_set: bool = True
) -> list[Fact]:
    """Returns what has become of each. Setting or taking off a mark again changes nothing."""
    own = access.own_facts(agent)
    buckets = {one(own, "fact", pk=each).bucket for each in fact_ids}
    locked = lock_buckets(pk__in=[pk for bucket in buckets for pk in with_linked_buckets(bucket)])
    facts = [one(own, "fact", pk=each) for each in fact_ids]  # one may have gone while we waited
    statements = access.own_statements().affirming()
    firsts = [statements.filter(fact=fact).values_list("pk", flat=True).first() for fact in facts]
    changes: list[Change] = []
    asked = mark
    for fact in facts:
        mark = _meaning(asked, fact, is_set=is_set)
        if mark is Mark.APPROVED and access.user_pin:
            raise Forbidden("A key pinned to a person cannot approve what they said.")
        if is_set:
            marked = _to_mark(fact, mark, own)
        else:
            at = getattr(fact, mark.field)
            marked = list(own.filter(bucket__in=locked, **{mark.field: at})) if at else []
        sources = statements.filter(fact__in=marked)
        if sources.update(**{mark.field: timezone.now() if is_set else None}):
            changes += map(Change._make, sources.values_list("bucket", "chain", "at"))
            changes += [Change(each.bucket_id, each.chain, each.valid_from) for each in marked]
            what = f"fact: {mark.label}" if is_set else f"fact: {mark.label}, undone"
            record(access, Action.CHANGE, what, agent=agent, user=fact.user)
    replay(changes)
    # A fact that is no longer rejected may turn out to repeat another.
    return [
        Fact.objects.filter(sources=first or 0).first() or fact
        for first, fact in zip(firsts, facts, strict=True)
    ]


def _meaning(mark: Mark, fact: Fact, *, is_set: bool) -> Mark:
    """To keep a held fact is to approve it."""
    is_approval = fact.is_held if is_set else fact.approved_at and not fact.kept_at
    return Mark.APPROVED if mark is Mark.KEPT and is_approval else mark


def _to_mark(fact: Fact, mark: Mark, among: QuerySet[Fact]) -> list[Fact]:
    if mark is Mark.KEPT:
        if fact.rejected_at:
            raise Conflict("This fact is marked as wrong. Undo that instead.")
        if fact.has_expired:
            raise Conflict("This fact named its own end, which has passed. Write a new one.")
        return [] if fact.kept_at and not fact.closed_at else [fact]
    if mark is Mark.APPROVED:
        return [fact] if fact.is_held else []
    if getattr(fact, mark.field):
        return []
    # Recall would give its twin in its place.
    return [fact, *twins_of([fact], among)] if mark is Mark.REJECTED else [fact]
