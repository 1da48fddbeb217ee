"""Says why something that should have been recalled was not."""

from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property

import numpy as np

from agents_memory import limits
from agents_memory.facts.distillation import DISTILLATION
from agents_memory.models import Fact, Passage, Statement, Turn
from agents_memory.recall.caller import Caller
from agents_memory.recall.recall import Recalled
from agents_memory.recall.sayings import find_sayings
from agents_memory.retrieval.backfill import EMBEDDING
from agents_memory.retrieval.ranker import Hit


class Cause(StrEnum):
    RECALLED = "recalled"
    OVER_BUDGET = "over-budget"
    RANKED_LOW = "ranked-low"
    FORGOTTEN = "forgotten"
    SUPERSEDED = "superseded"
    NO_FACT = "no-fact"
    DISTILLATION_FAILED = "distillation-failed"
    EMBEDDING_FAILED = "embedding-failed"
    NOT_DISTILLED = "not-distilled"
    NOT_EMBEDDED = "not-embedded"
    SWITCHED_OFF = "switched-off"
    ELSEWHERE = "elsewhere"
    NEVER_SAID = "never-said"


@dataclass
class Verdict:
    cause: Cause
    evidence: Hit | None = None
    # From 1, among all that the caller has. None: it is not among the candidates.
    place: int | None = None
    # Whether it is close enough to the query to be a hit at all.
    is_hit: bool = False
    tokens_needed: int = 0
    error: str | None = None
    outdated_fact: Fact | None = None


def judge(recalled: Recalled, caller: Caller, expected: str) -> Verdict:
    expected = limits.clean_text(expected, "expected", limits.QUERY_BYTES)
    if sayings := find_sayings(caller.held, expected):
        return _Inquiry(recalled, caller, sayings).verdict()
    everything = Passage.objects.filter(agent__in=caller.access.agents())
    everything = everything.exclude(role=Turn.Role.ASSISTANT)
    # Their own words under another agent or scope are likelier to be meant than a stranger's.
    for scope in (everything.filter(user=caller.user), everything):
        if found := find_sayings(scope, expected):
            return Verdict(Cause.ELSEWHERE, found[0])
    return Verdict(Cause.NEVER_SAID)


@dataclass
class _Inquiry:
    recalled: Recalled
    caller: Caller
    sayings: list[Hit]

    def verdict(self) -> Verdict:
        if not self.caller.agent.long_term:
            return Verdict(Cause.SWITCHED_OFF, self.sayings[0])
        if not self._usable:
            return self._forgotten() or self._superseded()
        found = self._given() or self._over_budget()
        return found or self._held_up(self._usable[0])

    @cached_property
    def _usable(self) -> list[Hit]:
        """Those that still hold and may be given to a model. Facts first, then the person's."""
        facts = [hit.passage.fact for hit in self.sayings if hit.passage.fact]
        # A turn is marked for any fact of it that has lapsed. Here only the one asked for counts.
        has_lapsed = bool(facts) and all(fact.status != "current" for fact in facts)

        def is_usable(passage: Passage) -> bool:
            if passage.fact:
                return passage.fact.status == "current"
            return passage.turn_id not in self.caller.withheld and not has_lapsed

        usable = [hit for hit in self.sayings if is_usable(hit.passage)]
        order: list[str | None] = [None, Turn.Role.USER, Turn.Role.ASSISTANT]
        return sorted(usable, key=lambda hit: order.index(hit.passage.role))

    def _forgotten(self) -> Verdict | None:
        withheld = (hit for hit in self.sayings if hit.passage.turn_id in self.caller.withheld)
        return next((Verdict(Cause.FORGOTTEN, hit) for hit in withheld), None)

    def _superseded(self) -> Verdict:
        facts = [hit for hit in self.sayings if hit.passage.fact]
        last = max(facts, key=lambda hit: hit.at)
        return Verdict(Cause.SUPERSEDED, last, outdated_fact=last.passage.fact)

    def _given(self) -> Verdict | None:
        given = [memory.hit.passage.source for memory in self.recalled.chosen]
        found = (hit for hit in self._usable if hit.passage.source in given)
        return next((self._placed(Cause.RECALLED, hit) for hit in found), None)

    def _over_budget(self) -> Verdict | None:
        sources = [hit.passage.source for hit in self._usable]
        for count, memory in enumerate(self.recalled.considered, start=1):
            if memory.hit.passage.source in sources:
                verdict = self._placed(Cause.OVER_BUDGET, memory.hit)
                verdict.tokens_needed = self.recalled.budget_for(count)
                return verdict
        return None

    def _held_up(self, hit: Hit) -> Verdict:
        """It did not rank. Says what in the pipeline kept it from doing better, if anything."""
        turn = hit.passage.turn
        rows = {"passage__turn": turn} if turn else {"passage__fact": hit.passage.fact}
        for cause, work in [
            (Cause.DISTILLATION_FAILED, DISTILLATION.failures().filter(turn=turn)),
            (Cause.NOT_DISTILLED, DISTILLATION.waiting().filter(turn=turn)),
            (Cause.EMBEDDING_FAILED, EMBEDDING.failures().filter(**rows)),
            (Cause.NOT_EMBEDDED, EMBEDDING.waiting().filter(**rows)),
        ]:
            if errors := list(work.values_list("error", flat=True)[:1]):
                verdict = self._placed(cause, hit)
                verdict.error = errors[0]
                return verdict
        if turn is None or turn.role != Turn.Role.USER:
            return self._placed(Cause.RANKED_LOW, hit)
        out_of_reach = all(bucket.pk != turn.bucket_id for bucket in self.caller.buckets)
        has_facts = Statement.objects.filter(turn=turn, fact__isnull=False).exists()
        return self._placed(Cause.ELSEWHERE if out_of_reach and has_facts else Cause.NO_FACT, hit)

    def _placed(self, cause: Cause, hit: Hit) -> Verdict:
        verdict, ranking = Verdict(cause, hit), self.recalled.ranking
        if ranking and ranking.pool is not None:
            own = list(hit.passage.source.passages.values_list("pk", flat=True))
            for place in np.flatnonzero(np.isin(ranking.pool.passage[ranking.order], own))[:1]:
                entry = ranking.order[place]
                verdict.place, verdict.is_hit = int(place) + 1, bool(ranking.is_relevant[entry])
                verdict.evidence = next(iter(ranking.hits([entry])), hit)
        return verdict
