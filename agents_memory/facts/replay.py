"""Derives facts from statements and the links between them, in the order in which they were said.

Nothing else writes a fact, and no model is asked. So the order of processing does not matter, and
once statements are erased, what is left is what there would have been without them.
"""

import hashlib
from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime
from typing import NamedTuple
from uuid import UUID

from django.db.models import Q, QuerySet

from agents_memory.jobs.enqueue import enqueue_digests
from agents_memory.models import Fact, Statement, StatementLink
from agents_memory.models.facts import IS_HELD
from agents_memory.search.passages import index_facts
from agents_memory.summaries.invalidation import days_of_facts, discard_days

Effect = Statement.Effect
# Below this chance, a statement replaces only the likeliest fact.
CERTAIN = 0.85


class Change(NamedTuple):
    """A place from which a chain has to be replayed."""

    bucket_id: int
    chain: str
    at: datetime


class _Lifespan(NamedTuple):
    """The fields of a fact that a replay may change."""

    valid_from: datetime
    closed_at: datetime | None
    superseded_by_id: UUID | None
    rejected_at: datetime | None
    kept_at: datetime | None
    reviewed_at: datetime | None
    approved_at: datetime | None

    @classmethod
    def of(cls, fact: Fact) -> "_Lifespan":
        return cls._make(getattr(fact, name) for name in cls._fields)


def chain_key(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:32]


def delete_statements(statements: QuerySet[Statement]) -> list[Change]:
    """Returns what is then to be replayed: their own chains, and those that they were linked to."""
    rows = list(statements.values_list("pk", "bucket", "chain", "at"))
    ids = [pk for pk, *_ in rows]
    changes = [Change(bucket, chain, at) for _, bucket, chain, at in rows]
    for own, other in [("later", "earlier"), ("earlier", "later")]:
        links = StatementLink.objects.within_a_bucket().filter(**{f"{own}__in": ids})
        places = links.values_list("later__bucket", f"{other}__chain", "later__at")
        changes += map(Change._make, places.distinct())
    Statement.objects.filter(pk__in=ids).only("pk").delete()
    return changes


def replay(changes: Iterable[Change | Statement]) -> None:
    """Call it with statements that were added or newly linked. Their buckets must be locked."""
    by_bucket = defaultdict(list)
    for change in changes:
        by_bucket[change.bucket_id].append(change)
    for bucket, own in by_bucket.items():
        since = min(change.at for change in own)
        _Replay(
            bucket, _with_linked_chains(bucket, {each.chain for each in own}, since), since
        ).run()


def _with_linked_chains(bucket: int, chains: set[str], since: datetime) -> set[str]:
    """A fact that an agent wrote and a distilled one may replace each other."""
    links = StatementLink.objects.within_a_bucket().filter(later__at__gte=since)
    found = chains
    while found:
        linked = set()
        for own, other in [("later", "earlier"), ("earlier", "later")]:
            ours = links.filter(**{f"{own}__bucket": bucket, f"{own}__chain__in": found})
            linked |= set(ours.values_list(f"{other}__chain", flat=True).distinct())
        found = linked - chains
        chains = chains | found
    return chains


class _Replay:
    """Applies some chains' statements from `since` on, to the facts that were open at that time."""

    def __init__(self, bucket: int, chains: set[str], since: datetime) -> None:
        later = Statement.objects.filter(bucket=bucket, chain__in=chains, at__gte=since)
        self.statements = list(later.defer("vector"))
        links = StatementLink.objects.filter(later__in=[each.pk for each in self.statements])
        self.links = defaultdict(list)
        # The fact that each statement begins or repeats, as far as the replay has come.
        self.fact_of: dict[int, UUID | None] = {}
        for link in links.order_by("-chance", "-earlier__at", "-earlier").values_list(
            *("later", "earlier", "kind", "chance", "earlier__at", "earlier__fact"),
            "earlier__effect",
            named=True,
        ):
            self.links[link.later].append(link)
            if link.earlier__at < since and link.earlier__effect != Effect.ENDS:
                self.fact_of[link.earlier] = link.earlier__fact

        facts = Fact.objects.filter(bucket=bucket, chain__in=chains)
        may_change = Q(pk__in={*self.fact_of.values()} - {None}) | Q(origin=Fact.Origin.AGENT)
        may_change |= Q(text__in=later.values("text"))
        was_open = Q(closed_at__gte=since) | (Q(closed_at=None) & may_change)
        self.facts = facts.filter(was_open, valid_from__lt=since).order_by("valid_from").in_bulk()
        self.by_identity = defaultdict(list)
        for fact in self.facts.values():
            self.by_identity[_identity(fact)].append(fact)
        # Kept facts that would be closed by now. They must not shield their successors.
        self.spared: set[Fact] = set()
        # Statements that were rejected together are one fact, as are held ones in the same words.
        self.set_aside: dict[tuple[object, ...], Fact] = {}
        if any(each.rejected_at or each.is_held for each in self.statements):
            moments = {each.rejected_at for each in self.statements} - {None}
            earlier = facts.filter(Q(rejected_at__in=moments) | IS_HELD, valid_from__lt=since)
            self.set_aside = {_set_aside_as(fact): fact for fact in earlier}
        # These keep their ids if the same words begin them again, and are deleted if not.
        self.unclaimed = facts.filter(valid_from__gte=since).in_bulk()
        self.before = {pk: _Lifespan.of(f) for pk, f in (self.facts | self.unclaimed).items()}

    def run(self) -> None:
        effects = {each.pk: (each.fact_id, each.effect) for each in self.statements}
        for fact in self.facts.values():
            fact.closed_at = fact.superseded_by = None
        for statement in self.statements:
            self._apply(statement)
            if statement.effect != Effect.ENDS:
                self.fact_of[statement.pk] = statement.fact_id
        self._save_facts()
        changed = [s for s in self.statements if effects[s.pk] != (s.fact_id, s.effect)]
        Statement.objects.bulk_update(changed, ["fact_id", "effect"], batch_size=200)

    def _apply(self, statement: Statement) -> None:
        # A held statement may repeat, word for word, a fact that has been approved.
        if statement.rejected_at or (statement.is_held and not self._namesakes(statement)):
            self._set_aside(statement)
            return
        if same := self._repeated_by(statement):
            statement.fact_id, statement.effect = same.pk, Effect.REPEATS
            _take_marks(same, statement)
            if same.kept_at:  # then its rival is open beside it
                self._close([f for f in self._outdated_by(statement) if f != same], statement, same)
            return
        ended = self._outdated_by(statement)
        if statement.traits.get("tentative") and all(_is_kept(f, statement) for f in ended):
            statement.fact_id, statement.effect = None, Effect.REPEATS
            return
        # A retraction of something that we never heard of is itself worth knowing.
        successor = None if statement.retracts and ended else self._begin(statement)
        self._close(ended, statement, successor)
        statement.fact_id = (successor or ended[0]).pk
        statement.effect = Effect.BEGINS if successor else Effect.ENDS

    def _set_aside(self, statement: Statement) -> None:
        """It replaces nothing, and nothing replaces it."""
        together = _set_aside_as(statement)
        statement.effect = Effect.REPEATS if together in self.set_aside else Effect.BEGINS
        if together not in self.set_aside:
            self.set_aside[together] = self._begin(statement)
            self.set_aside[together].closed_at = statement.at
        statement.fact_id = self.set_aside[together].pk

    def _close(self, facts: list[Fact], statement: Statement, successor: Fact | None) -> None:
        for fact in facts:
            if _is_kept(fact, statement):
                self.spared.add(fact)
            else:
                fact.closed_at = statement.at
                fact.superseded_by_id = successor.pk if successor else None

    def _repeated_by(self, statement: Statement) -> Fact | None:
        same = [fact for fact in self._namesakes(statement) if fact.text == statement.text]
        return next(iter(same or self._linked(statement, StatementLink.Kind.REPEATS)), None)

    def _outdated_by(self, statement: Statement) -> list[Fact]:
        chances = self._linked(statement, StatementLink.Kind.REPLACES)
        for fact in self.spared:
            if _is_kept(fact, statement):
                chances.pop(fact, None)
        # The same thing may be known twice: as the agent wrote it, and as it was distilled.
        likeliest = {fact.origin: fact for fact in reversed(chances)}.values()
        ended = [fact for fact in chances if fact in likeliest or chances[fact] >= CERTAIN]
        return [*self._namesakes(statement), *ended]

    def _namesakes(self, statement: Statement) -> list[Fact]:
        """There are several only where one was kept as still true."""
        namesakes = self.by_identity[_identity(statement)]
        namesakes[:] = [fact for fact in namesakes if _is_open_at(fact, statement.at)]
        return namesakes

    def _linked(self, statement: Statement, kind: str) -> dict[Fact, float]:
        """The open facts that it has such a link to, likeliest first."""
        chances: dict[Fact, float] = {}
        for link in self.links[statement.pk]:
            fact = self.facts.get(self.fact_of.get(link.earlier))
            if link.kind == kind and fact and _is_open_at(fact, statement.at):
                chances.setdefault(fact, link.chance)
        return chances

    def _begin(self, statement: Statement) -> Fact:
        content = {field: getattr(statement, field) for field in Statement.FIELDS}
        fact = self.unclaimed.get(statement.fact_id)
        if fact and content == {field: getattr(fact, field) for field in Statement.FIELDS}:
            del self.unclaimed[fact.pk]
        else:
            fact = Fact(**content)
        fact.valid_from, fact.closed_at, fact.superseded_by_id = statement.at, None, None
        for name in Statement.MARKS:
            setattr(fact, name, getattr(statement, name))
        self.facts[fact.pk] = fact
        self.by_identity[_identity(fact)].append(fact)
        return fact

    def _save_facts(self) -> None:
        """With their passages, and the digests of the days that they join or leave."""
        Fact.objects.filter(pk__in=self.unclaimed).delete()
        new = [fact for fact in self.facts.values() if fact.pk not in self.before]
        old = [fact for fact in self.facts.values() if fact.pk in self.before]
        altered = [fact for fact in old if _Lifespan.of(fact) != self.before[fact.pk]]
        # Closed and kept ones first, so that two versions are never current at once.
        for fact in sorted(altered, key=lambda fact: not (fact.closed_at or fact.kept_at)):
            fact.save(update_fields=_Lifespan._fields)

        left_their_day, joined_a_day = list(self.unclaimed.values()), list(new)
        for fact in altered:
            was = self.before[fact.pk]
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


def _take_marks(fact: Fact, statement: Statement) -> None:
    for name in Statement.MARKS:
        if at := getattr(statement, name):
            setattr(fact, name, max(at, getattr(fact, name) or at))


def _set_aside_as(said: Fact | Statement) -> tuple[object, ...]:
    return said.chain, said.rejected_at or said.text


def _is_kept(fact: Fact, statement: Statement) -> bool:
    """Somebody has confirmed it as still true since this was said."""
    return fact.kept_at is not None and fact.kept_at >= statement.at


def _identity(said: Fact | Statement) -> tuple[str, str]:
    """Only one open fact has it, apart from kept ones. A written fact's chain is its name."""
    return said.chain, "" if said.origin == Fact.Origin.AGENT else said.text


def _is_open_at(fact: Fact, moment: datetime) -> bool:
    """So far in the replay, which has not reached what closes it later."""
    return fact.closed_at is None and (fact.expires_at is None or fact.expires_at > moment)
