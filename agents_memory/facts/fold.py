"""Works out what some statements make of the facts. It stores nothing."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime
from operator import attrgetter
from typing import NamedTuple
from uuid import UUID

from django.db.models import Q, QuerySet

from agents_memory.models import Fact, Statement, StatementLink
from agents_memory.models.facts import IS_HELD

Effect = Statement.Effect
# Below this chance, a statement replaces only the likeliest fact.
CERTAIN = 0.85


@dataclass
class Excerpt:
    """Of a bucket's history: what was said in any of these chains at any of these moments."""

    bucket: int
    chains: set[str]
    moments: set[datetime]

    def has(self, chain: str, at: datetime | None) -> bool:
        return chain in self.chains and at in self.moments


class Lifespan(NamedTuple):
    """The fields of a fact that a replay may change."""

    valid_from: datetime
    closed_at: datetime | None
    superseded_by_id: UUID | None
    rejected_at: datetime | None
    kept_at: datetime | None
    reviewed_at: datetime | None
    approved_at: datetime | None

    @classmethod
    def of(cls, fact: Fact) -> "Lifespan":
        return cls._make(getattr(fact, name) for name in cls._fields)


class Fold:
    """Applies an excerpt's statements in order. What the others did to a fact stays as stored."""

    def __init__(self, excerpt: Excerpt) -> None:
        self.excerpt = excerpt
        said = Statement.objects.filter(
            bucket=excerpt.bucket, chain__in=excerpt.chains, at__in=excerpt.moments
        )
        self.statements = list(said.defer("vector", "quote"))
        self.effects_before = {each.pk: (each.fact_id, each.effect) for each in self.statements}
        self.links = defaultdict(list)
        # The fact that each statement begins or repeats, as far as the fold has come.
        self.fact_of: dict[int, UUID | None] = {}
        links = StatementLink.objects.filter(later__in=list(self.effects_before))
        linked: set[UUID | None] = set()
        for link in links.order_by("-chance", "-earlier__at", "-earlier").values_list(
            "later", "earlier", "kind", "chance", "earlier__fact", "earlier__effect", named=True
        ):
            self.links[link.later].append(link)
            linked.add(link.earlier__fact)
            if link.earlier not in self.effects_before:
                self.fact_of[link.earlier] = affirmed(link.earlier__fact, link.earlier__effect)

        self.facts: dict[UUID, Fact] = {}
        # These keep their ids if the same words begin them again, and are to be deleted if not.
        self.unclaimed: dict[UUID, Fact] = {}
        self.before: dict[UUID, Lifespan] = {}
        for fact in self._stored_facts(linked):
            self.before[fact.pk] = Lifespan.of(fact)
            if excerpt.has(fact.chain, fact.closed_at) and not is_set_aside(fact):
                fact.closed_at = fact.superseded_by_id = None
            is_begun_here = excerpt.has(fact.chain, fact.valid_from)
            (self.unclaimed if is_begun_here else self.facts)[fact.pk] = fact
        self.by_identity: dict[tuple[str, str], list[Fact]] = defaultdict(list)
        # Kept facts that would be closed by now. They must not shield their successors.
        self.spared: set[Fact] = set()
        # Statements that were rejected together are one fact, as are held ones in the same words.
        self.set_aside: dict[tuple[object, ...], Fact] = {}
        self._run()

    def _stored_facts(self, linked: set[UUID | None]) -> QuerySet[Fact]:
        """Those that the excerpt began or closed, and those that its statements may meet."""
        moments, said = self.excerpt.moments, self.statements
        is_namesake = Q(origin=Fact.Origin.AGENT)
        is_namesake |= Q(text__in={identity(each)[1] for each in said})
        was_open = Q(closed_at=None) | Q(closed_at__gte=min(moments))
        met = is_namesake & (was_open | IS_HELD) & Q(valid_from__lte=max(moments))
        met |= Q(rejected_at__in={each.rejected_at for each in said} - {None})
        met |= Q(valid_from__in=moments) | Q(closed_at__in=moments)
        named = Q(pk__in={*linked, *(each.fact_id for each in said)} - {None})
        facts = Fact.objects.filter(Q(met, chain__in=self.excerpt.chains) | named)
        return facts.filter(bucket=self.excerpt.bucket)

    def _run(self) -> None:
        to_come = sorted(self.facts.values(), key=attrgetter("valid_from"), reverse=True)
        for statement in self.statements:
            while to_come and to_come[-1].valid_from <= statement.at:
                fact = to_come.pop()
                self.by_identity[identity(fact)].append(fact)
                if is_set_aside(fact):
                    self.set_aside[_set_aside_as(fact)] = fact
            self._apply(statement)
            self.fact_of[statement.pk] = affirmed(statement.fact_id, statement.effect)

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
            fact = self.set_aside[together] = self._begin(statement)
            fact.closed_at, fact.superseded_by_id = statement.at, None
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
        namesakes = self.by_identity[identity(statement)]
        namesakes[:] = [fact for fact in namesakes if _is_open_at(fact, statement.at)]
        return namesakes

    def _linked(self, statement: Statement, kind: str) -> dict[Fact, float]:
        """The open facts that it has such a link to, likeliest first."""
        chances: dict[Fact, float] = {}
        for link in self.links[statement.pk]:
            pk = self.fact_of.get(link.earlier)
            fact = self.facts.get(pk) if pk else None
            if link.kind == kind and fact and _is_open_at(fact, statement.at):
                chances.setdefault(fact, link.chance)
        return chances

    def _begin(self, statement: Statement) -> Fact:
        content = {field: getattr(statement, field) for field in Statement.FIELDS}
        fact = self.unclaimed.get(statement.fact_id) if statement.fact_id else None
        if fact and content == {field: getattr(fact, field) for field in Statement.FIELDS}:
            del self.unclaimed[fact.pk]
        else:
            fact = Fact(**content)
        fact.valid_from = statement.at
        if fact.closed_at and fact.closed_at <= statement.at:
            fact.closed_at = fact.superseded_by_id = None
        for name in Statement.MARKS:
            setattr(fact, name, getattr(statement, name))
        self.facts[fact.pk] = fact
        self.by_identity[identity(fact)].append(fact)
        return fact


def affirmed(fact: UUID | None, effect: str) -> UUID | None:
    """The fact that a link to a statement with this effect leads to."""
    return None if effect == Effect.ENDS else fact


def identity(said: Fact | Statement) -> tuple[str, str]:
    """Only one open fact has it, apart from kept ones. A written fact's chain is its name."""
    return said.chain, "" if said.origin == Fact.Origin.AGENT else said.text


def is_set_aside(fact: Fact) -> bool:
    return fact.rejected_at is not None or fact.is_held


def _take_marks(fact: Fact, statement: Statement) -> None:
    for name in Statement.MARKS:
        if at := getattr(statement, name):
            setattr(fact, name, max(at, getattr(fact, name) or at))


def _set_aside_as(said: Fact | Statement) -> tuple[object, ...]:
    return said.chain, said.rejected_at or said.text


def _is_kept(fact: Fact, statement: Statement) -> bool:
    """Somebody has confirmed it as still true since this was said."""
    return fact.kept_at is not None and fact.kept_at >= statement.at


def _is_open_at(fact: Fact, moment: datetime) -> bool:
    """What closed it at this very moment is in the excerpt, and has been applied."""
    return all(end is None or end > moment for end in (fact.closed_at, fact.expires_at))
