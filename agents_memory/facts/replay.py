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

    @classmethod
    def of(cls, fact: Fact) -> "_Lifespan":
        return cls(fact.valid_from, fact.closed_at, fact.superseded_by_id)


def chain_key(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:32]


def delete_statements(statements: QuerySet[Statement]) -> list[Change]:
    """Returns what is then to be replayed: their own chains, and those that they were linked to."""
    rows = list(statements.values_list("pk", "bucket", "chain", "at"))
    ids = [pk for pk, *_ in rows]
    changes = [Change(bucket, chain, at) for _, bucket, chain, at in rows]
    for own, other in [("later", "earlier"), ("earlier", "later")]:
        links = StatementLink.objects.filter(**{f"{own}__in": ids})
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
    links = StatementLink.objects.filter(later__at__gte=since)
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
        self.latest = {_identity(fact): fact for fact in self.facts.values()}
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
        if same := self._repeated_by(statement):
            statement.fact_id, statement.effect = same.pk, Effect.REPEATS
            return
        ended = self._outdated_by(statement)
        if statement.traits.get("tentative") and not ended:
            statement.fact_id, statement.effect = None, Effect.REPEATS
            return
        # A retraction of something that we never heard of is itself worth knowing.
        successor = None if statement.retracts and ended else self._begin(statement)
        for fact in ended:
            fact.closed_at = statement.at
            fact.superseded_by_id = successor.pk if successor else None
        statement.fact_id = (successor or ended[0]).pk
        statement.effect = Effect.BEGINS if successor else Effect.ENDS

    def _repeated_by(self, statement: Statement) -> Fact | None:
        namesake = self._namesake(statement)
        if namesake and namesake.text == statement.text:
            return namesake
        return next(iter(self._linked(statement, StatementLink.Kind.REPEATS)), None)

    def _outdated_by(self, statement: Statement) -> list[Fact]:
        chances = self._linked(statement, StatementLink.Kind.REPLACES)
        # The same thing may be known twice: as the agent wrote it, and as it was distilled.
        likeliest = {fact.origin: fact for fact in reversed(chances)}.values()
        ended = [fact for fact in chances if fact in likeliest or chances[fact] >= CERTAIN]
        namesake = self._namesake(statement)
        return [namesake, *ended] if namesake else ended

    def _namesake(self, statement: Statement) -> Fact | None:
        fact = self.latest.get(_identity(statement))
        return fact if fact and _is_open_at(fact, statement.at) else None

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
        self.facts[fact.pk] = self.latest[_identity(fact)] = fact
        return fact

    def _save_facts(self) -> None:
        """With their passages, and the digests of the days that they join or leave."""
        Fact.objects.filter(pk__in=self.unclaimed).delete()
        new = [fact for fact in self.facts.values() if fact.pk not in self.before]
        old = [fact for fact in self.facts.values() if fact.pk in self.before]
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


def _identity(said: Fact | Statement) -> tuple[str, str]:
    """At most one open fact has it. The chain of a fact that an agent wrote is its name."""
    return said.chain, "" if said.origin == Fact.Origin.AGENT else said.text


def _is_open_at(fact: Fact, moment: datetime) -> bool:
    """So far in the replay, which has not reached what closes it later."""
    return fact.closed_at is None and (fact.expires_at is None or fact.expires_at > moment)
