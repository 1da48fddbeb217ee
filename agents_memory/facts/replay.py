"""Derives a chain's facts from its statements, in the order in which they were said.

Nothing else writes a fact. So the order of processing does not matter, and once statements are
erased, what is left is what there would have been without them.
"""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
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
_STATE = ("valid_from", "closed_at", "superseded_by_id")


def chain_key(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:32]


@dataclass
class _Standing:
    fact: Fact
    founder: Statement
    meaning: ComparedStatement


def replay(changed: Iterable[Statement]) -> None:
    """Call it with statements that were added or deleted. Their buckets must be locked."""
    earliest: dict[tuple[int, str], datetime] = {}
    for statement in changed:
        chain = statement.bucket_id, statement.chain
        earliest[chain] = min(statement.at, earliest.get(chain, statement.at))
    for (bucket, key), since in earliest.items():
        _Replay(bucket, key, since).run()


class _Replay:
    def __init__(self, bucket: int, chain: str, since: datetime) -> None:
        statements = Statement.objects.filter(bucket=bucket, chain=chain)
        self.later = list(statements.filter(at__gte=since))
        founders = statements.filter(
            Q(fact__closed_at=None) | Q(fact__closed_at__gte=since),
            at__lt=since,
            effect=Effect.BEGINS,
            fact__isnull=False,
        )
        self.standing = [
            _Standing(founder.fact, founder, _meaning(founder))
            for founder in founders.select_related("fact")
            if founder.fact
        ]
        # These keep their ids if the same words begin them again.
        self.spare = Fact.objects.filter(
            bucket=bucket, chain=chain, valid_from__gte=since
        ).in_bulk()
        self.facts = [each.fact for each in self.standing]
        self.before = {fact.pk: _state(fact) for fact in [*self.facts, *self.spare.values()]}

    def run(self) -> None:
        links = {statement.pk: (statement.fact_id, statement.effect) for statement in self.later}
        for fact in self.facts:
            fact.closed_at = fact.superseded_by = None
        for statement in self.later:
            self._apply(statement)

        Fact.objects.filter(pk__in=self.spare).delete()
        new = [fact for fact in self.facts if fact.pk not in self.before]
        altered = [
            fact for fact in self.facts if self.before.get(fact.pk, _state(fact)) != _state(fact)
        ]
        # Closed ones first, so that two versions are never current at once.
        for fact in sorted(altered, key=lambda fact: fact.closed_at is None):
            fact.save(update_fields=_STATE)
        gone, moved = list(self.spare.values()), []
        for fact in altered:
            if (began := self.before[fact.pk][0]) != fact.valid_from:
                fact.passages.update(at=fact.valid_from)
                gone.append(
                    Fact(bucket_id=fact.bucket_id, agent_id=fact.agent_id, valid_from=began)
                )
                moved.append(fact)
        index_facts(Fact.objects.bulk_create(new))
        discard_days(days_of_facts(gone))
        enqueue_digests(days_of_facts(new + moved))
        relinked = [each for each in self.later if links[each.pk] != (each.fact_id, each.effect)]
        Statement.objects.bulk_update(relinked, ["fact_id", "effect"], batch_size=200)

    def _apply(self, statement: Statement) -> None:
        self.standing = [
            each
            for each in self.standing
            if each.fact.closed_at is None
            and (each.fact.expires_at is None or each.fact.expires_at > statement.at)
        ]
        meaning = _meaning(statement)
        if same := self._repeated_by(statement, meaning):
            statement.fact_id, statement.effect = same.pk, Effect.REPEATS
            return
        over = self._outdated_by(statement, meaning)
        if meaning.traits.tentative and not over:
            statement.fact_id, statement.effect = None, Effect.REPEATS
            return
        # A retraction of something that we never heard of is itself worth knowing.
        successor = None if statement.retracts and over else self._begin(statement, meaning)
        for fact in over:
            fact.closed_at = statement.at
            fact.superseded_by_id = successor.pk if successor else None
        statement.fact_id = (successor or over[0]).pk
        statement.effect = Effect.BEGINS if successor else Effect.ENDS

    def _repeated_by(self, statement: Statement, meaning: ComparedStatement) -> Fact | None:
        if statement.origin == Statement.Origin.AGENT:
            return next((s.fact for s in self.standing if s.fact.text == statement.text), None)
        index = repeated(meaning, [each.meaning for each in self.standing])
        return None if index is None else self.standing[index].fact

    def _outdated_by(self, statement: Statement, meaning: ComparedStatement) -> list[Fact]:
        if statement.origin == Statement.Origin.AGENT:  # its chain is its name
            return [each.fact for each in self.standing]
        # What is said in one breath is meant to hold together.
        earlier = [each for each in self.standing if each.founder.turn_id != statement.turn_id]
        return [earlier[n].fact for n in outdated(meaning, [each.meaning for each in earlier])]

    def _begin(self, statement: Statement, meaning: ComparedStatement) -> Fact:
        saying = {field: getattr(statement, field) for field in Statement.FIELDS}
        fact = self.spare.get(statement.fact_id)
        if fact and saying == {field: getattr(fact, field) for field in Statement.FIELDS}:
            del self.spare[fact.pk]
        else:
            fact = Fact(**saying)
        fact.valid_from, fact.closed_at, fact.superseded_by_id = statement.at, None, None
        self.facts.append(fact)
        self.standing.append(_Standing(fact, statement, meaning))
        return fact


def _state(fact: Fact) -> tuple[datetime, datetime | None, UUID | None]:
    return fact.valid_from, fact.closed_at, fact.superseded_by_id


def _meaning(statement: Statement) -> ComparedStatement:
    vector = bytes(statement.vector) if statement.vector else None
    return ComparedStatement(statement.text, Traits(**statement.traits), vector, statement.retracts)
