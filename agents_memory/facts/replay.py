"""Derives a chain's facts from its statements, in the order in which they were said.

Nothing else writes a fact. So the order of processing does not matter, and once statements are
erased, what is left is what there would have been without them.
"""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple
from uuid import UUID

from django.db.models import Q

from agents_memory.facts.distillers.claim import Traits
from agents_memory.facts.distillers.comparison import ComparedStatement
from agents_memory.facts.matching import outdated, repeated
from agents_memory.jobs.enqueue import enqueue_digests
from agents_memory.models import Fact, Statement
from agents_memory.search.passages import index_facts
from agents_memory.summaries.invalidation import days_of_facts, discard_days

Effect = Statement.Effect


class _Lifespan(NamedTuple):
    """The fields of a fact that a replay may change."""

    valid_from: datetime
    closed_at: datetime | None
    superseded_by_id: UUID | None

    @classmethod
    def of(cls, fact: Fact) -> "_Lifespan":
        return cls(fact.valid_from, fact.closed_at, fact.superseded_by_id)


def chain_key(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:32]


@dataclass
class _OpenFact:
    """One that later statements may still repeat or replace."""

    fact: Fact
    begun_by: Statement
    compared: ComparedStatement


def replay(changed: Iterable[Statement]) -> None:
    """Call it with statements that were added or deleted. Their buckets must be locked."""
    earliest: dict[tuple[int, str], datetime] = {}
    for statement in changed:
        chain = statement.bucket_id, statement.chain
        earliest[chain] = min(statement.at, earliest.get(chain, statement.at))
    for (bucket, key), since in earliest.items():
        _Replay(bucket, key, since).run()


class _Replay:
    """Applies a chain's statements from `since` on, to the facts that were open at that time."""

    def __init__(self, bucket: int, chain: str, since: datetime) -> None:
        statements = Statement.objects.filter(bucket=bucket, chain=chain)
        self.statements = list(statements.filter(at__gte=since))
        beginnings = statements.filter(
            Q(fact__closed_at=None) | Q(fact__closed_at__gte=since),
            at__lt=since,
            effect=Effect.BEGINS,
            fact__isnull=False,
        )
        self.open = [
            _OpenFact(statement.fact, statement, _compared(statement))
            for statement in beginnings.select_related("fact")
            if statement.fact
        ]
        # These keep their ids if the same words begin them again, and are deleted if not.
        later_facts = Fact.objects.filter(bucket=bucket, chain=chain, valid_from__gte=since)
        self.unclaimed = later_facts.in_bulk()
        self.facts = [each.fact for each in self.open]
        self.before = {f.pk: _Lifespan.of(f) for f in [*self.facts, *self.unclaimed.values()]}

    def run(self) -> None:
        links = {each.pk: (each.fact_id, each.effect) for each in self.statements}
        for fact in self.facts:
            fact.closed_at = fact.superseded_by = None
        for statement in self.statements:
            self._apply(statement)
        self._save_facts()
        relinked = [s for s in self.statements if links[s.pk] != (s.fact_id, s.effect)]
        Statement.objects.bulk_update(relinked, ["fact_id", "effect"], batch_size=200)

    def _apply(self, statement: Statement) -> None:
        self.open = [each for each in self.open if _is_open_at(each.fact, statement.at)]
        compared = _compared(statement)
        if same := self._repeated_by(statement, compared):
            statement.fact_id, statement.effect = same.pk, Effect.REPEATS
            return
        ended = self._outdated_by(statement, compared)
        if compared.traits.tentative and not ended:
            statement.fact_id, statement.effect = None, Effect.REPEATS
            return
        # A retraction of something that we never heard of is itself worth knowing.
        successor = None if statement.retracts and ended else self._begin(statement, compared)
        for fact in ended:
            fact.closed_at = statement.at
            fact.superseded_by_id = successor.pk if successor else None
        statement.fact_id = (successor or ended[0]).pk
        statement.effect = Effect.BEGINS if successor else Effect.ENDS

    def _repeated_by(self, statement: Statement, compared: ComparedStatement) -> Fact | None:
        if statement.origin == Statement.Origin.AGENT:
            return next((each.fact for each in self.open if each.fact.text == statement.text), None)
        index = repeated(compared, [each.compared for each in self.open])
        return None if index is None else self.open[index].fact

    def _outdated_by(self, statement: Statement, compared: ComparedStatement) -> list[Fact]:
        if statement.origin == Statement.Origin.AGENT:  # its chain is its name
            return [each.fact for each in self.open]
        # What is said in one turn is meant to hold together.
        earlier = [each for each in self.open if each.begun_by.turn_id != statement.turn_id]
        return [earlier[n].fact for n in outdated(compared, [each.compared for each in earlier])]

    def _begin(self, statement: Statement, compared: ComparedStatement) -> Fact:
        content = {field: getattr(statement, field) for field in Statement.FIELDS}
        fact = self.unclaimed.get(statement.fact_id)
        if fact and content == {field: getattr(fact, field) for field in Statement.FIELDS}:
            del self.unclaimed[fact.pk]
        else:
            fact = Fact(**content)
        fact.valid_from, fact.closed_at, fact.superseded_by_id = statement.at, None, None
        self.facts.append(fact)
        self.open.append(_OpenFact(fact, statement, compared))
        return fact

    def _save_facts(self) -> None:
        """With their passages, and the digests of the days that they join or leave."""
        Fact.objects.filter(pk__in=self.unclaimed).delete()
        new = [fact for fact in self.facts if fact.pk not in self.before]
        old = [fact for fact in self.facts if fact.pk in self.before]
        altered = [fact for fact in old if _Lifespan.of(fact) != self.before[fact.pk]]
        # Closed ones first, so that two versions are never current at once.
        for fact in sorted(altered, key=lambda fact: fact.closed_at is None):
            fact.save(update_fields=_Lifespan._fields)

        left_their_day, joined_a_day = list(self.unclaimed.values()), list(new)
        for fact in altered:
            began = self.before[fact.pk].valid_from
            if began != fact.valid_from:
                fact.passages.update(at=fact.valid_from)
                as_it_was = Fact(bucket_id=fact.bucket_id, agent_id=fact.agent_id, valid_from=began)
                left_their_day.append(as_it_was)
                joined_a_day.append(fact)
        index_facts(Fact.objects.bulk_create(new))
        discard_days(days_of_facts(left_their_day))
        enqueue_digests(days_of_facts(joined_a_day))


def _is_open_at(fact: Fact, moment: datetime) -> bool:
    """So far in the replay, which has not reached what closes it later."""
    return fact.closed_at is None and (fact.expires_at is None or fact.expires_at > moment)


def _compared(statement: Statement) -> ComparedStatement:
    vector = bytes(statement.vector) if statement.vector else None
    return ComparedStatement(statement.text, Traits(**statement.traits), vector, statement.retracts)
