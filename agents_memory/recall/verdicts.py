"""Says why something that should have been recalled was not."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Any

import numpy as np
from django.db.models import Q, QuerySet
from django.utils.functional import cached_property

from agents_memory.common import limits
from agents_memory.common.secrets import without_secrets
from agents_memory.core_memory.blocks import Block
from agents_memory.facts.switched_off import was_never_distilled
from agents_memory.models import (
    Agent,
    Bucket,
    Distillation,
    Embedding,
    Fact,
    Passage,
    Statement,
    Turn,
)
from agents_memory.recall.caller import Caller
from agents_memory.recall.core import stored_core_memory
from agents_memory.recall.mentions import find_lines, find_mentions
from agents_memory.recall.prompt import Line, core_lines
from agents_memory.recall.recall import Recalled
from agents_memory.recall.stance import Stance, stance_of, without_denials, without_liking
from agents_memory.search.corpus import EVERYTHING, Corpus
from agents_memory.search.hits import Hit
from agents_memory.search.indexing import SEARCH_WAIT_SECONDS, index_every_agent
from agents_memory.search.ranker import Ranker
from agents_memory.summaries.digests import sources_of
from agents_memory.tenancy.hashes import user_hash

NEAREST = 3


class Cause(StrEnum):
    RECALLED = "recalled"
    OPPOSITE = "opposite"
    UNCLEAR = "unclear"
    CORE_OFF = "core-off"
    CORE_ELSEWHERE = "core-elsewhere"
    NEVER_DISTILLED = "never-distilled"
    OVER_BUDGET = "over-budget"
    RANKED_LOW = "ranked-low"
    FORGOTTEN = "forgotten"
    SUPERSEDED = "superseded"
    REJECTED = "rejected"
    HELD = "held"
    FILTERED_OUT = "filtered-out"
    NO_FACT = "no-fact"
    DISTILLATION_FAILED = "distillation-failed"
    EMBEDDING_FAILED = "embedding-failed"
    NOT_DISTILLED = "not-distilled"
    NOT_EMBEDDED = "not-embedded"
    SWITCHED_OFF = "switched-off"
    ELSEWHERE = "elsewhere"
    NEVER_SAID = "never-said"


HEADLINES: dict[str, str] = {
    Cause.RECALLED: "Recalled correctly",
    Cause.OPPOSITE: "Recalled, but it seems to say the opposite",
    Cause.UNCLEAR: "Cannot tell whether it was recalled",
    Cause.CORE_OFF: "Core memory is off",
    Cause.CORE_ELSEWHERE: "In the core memory of another bucket",
    Cause.NEVER_DISTILLED: "Said, but never distilled",
    Cause.OVER_BUDGET: "Ranked, but over the budget",
    Cause.RANKED_LOW: "Stored, but ranked too low",
    Cause.FORGOTTEN: "Forgotten",
    Cause.SUPERSEDED: "Superseded or ended",
    Cause.REJECTED: "Marked as wrong",
    Cause.HELD: "Waiting for approval",
    Cause.FILTERED_OUT: "Left out by the metadata filter",
    Cause.NO_FACT: "Said, but distillation found no fact",
    Cause.DISTILLATION_FAILED: "Said, but distillation failed",
    Cause.EMBEDDING_FAILED: "Stored, but embedding failed",
    Cause.NOT_DISTILLED: "Not yet distilled",
    Cause.NOT_EMBEDDED: "Not yet embedded",
    Cause.SWITCHED_OFF: "Long-term memory is off",
    Cause.ELSEWHERE: "Said, but in another bucket",
    Cause.NEVER_SAID: "Never said",
}


@dataclass
class Verdict:
    cause: Cause
    evidence: Hit | None = None
    core: Line | None = None
    # Of the evidence, or of the line of core memory.
    stance: Stance = Stance.AGREES
    # From 1, among all that the caller has. None: it is not among the candidates.
    place: int | None = None
    # Whether it is close enough to the query to be a hit at all.
    is_hit: bool = False
    # Its text is long, and another passage of it fits the query better.
    is_other_part: bool = False
    tokens_needed: int = 0
    error: str | None = None
    outdated_fact: Fact | None = None
    nearest: list[Hit] = field(default_factory=list)

    @property
    def headline(self) -> str:
        return HEADLINES[self.cause]


def judge(recalled: Recalled, expected: str) -> Verdict:
    caller = recalled.caller
    expected = limits.clean_text(expected, "expected", limits.QUERY_BYTES)
    index_every_agent(caller.access.integration, users=[], seconds=SEARCH_WAIT_SECONDS)
    found = [*_in_core(recalled, expected), *_in_long_term_memory(recalled, expected)]
    if not found:
        return _out_of_reach(caller, expected)
    # What agrees comes first, and then what is in the prompt.
    verdict = min(found, key=lambda x: (x.stance != Stance.AGREES, x.cause != Cause.RECALLED))
    if verdict.cause is Cause.RECALLED and verdict.stance != Stance.AGREES:
        verdict.cause = Cause.OPPOSITE if verdict.stance == Stance.OPPOSES else Cause.UNCLEAR
    return verdict


def _in_core(recalled: Recalled, expected: str) -> Iterator[Verdict]:
    caller = recalled.caller
    is_on = caller.agent.core_memory
    lines = recalled.core_lines if is_on else core_lines(stored_core_memory(caller), caller)
    found = find_lines(lines, without_denials(expected))
    if not found and (liked := without_liking(expected)):
        about = find_lines(lines, liked)
        found = [line for line in about if _stance_of_line(line, expected) != Stance.UNCLEAR]
    for line in found:
        verdict = Verdict(Cause.CORE_OFF, core=line, stance=_stance_of_line(line, expected))
        if line in recalled.given:
            verdict.cause = Cause.RECALLED
        elif is_on:
            verdict.cause, verdict.tokens_needed = Cause.OVER_BUDGET, recalled.budget_for(0)
        yield verdict


def _stance_of_line(line: Line, expected: str) -> Stance:
    return stance_of(f"{line.label}: {line.text}", expected)


def _stance_of_hit(hit: Hit, expected: str) -> Stance:
    return stance_of(hit.excerpt, expected, is_assistants=hit.role == Turn.Role.ASSISTANT)


def _in_long_term_memory(recalled: Recalled, expected: str) -> Iterator[Verdict]:
    """One verdict at most, on the mentions that agree best."""
    caller = recalled.caller
    found = find_mentions(caller, caller.all_passages, without_denials(expected))
    if not found and (liked := without_liking(expected)):
        about = find_mentions(caller, caller.all_passages, liked)
        found = [hit for hit in about if _stance_of_hit(hit, expected) != Stance.UNCLEAR]
    stances = {hit: _stance_of_hit(hit, expected) for hit in found}
    # The assistant's words do not outweigh the person's own denial.
    theirs = {hit: each for hit, each in stances.items() if hit.role != Turn.Role.ASSISTANT}
    if Stance.OPPOSES in theirs.values():
        stances = theirs
    for stance in (Stance.AGREES, Stance.OPPOSES, Stance.UNCLEAR):
        if mentions := [hit for hit in stances if stances[hit] == stance]:
            yield replace(_Diagnosis(recalled, caller, mentions).verdict(), stance=stance)
            return


def _out_of_reach(caller: Caller, expected: str) -> Verdict:
    sought = without_denials(expected)
    for line in find_lines(_unread_core_lines(caller), sought):
        return Verdict(Cause.CORE_ELSEWHERE, core=line, stance=_stance_of_line(line, expected))
    everything = caller.access.every_agents_passages()
    if caller.user and (
        found := find_mentions(caller, everything.filter(user__in=caller.ids), sought)
    ):
        return _elsewhere(found, expected)
    # The operator's words may not be the person's, so the nearest of theirs are shown too.
    own = caller.passages.exclude(kind=Passage.Kind.DIGEST)
    corpus = Corpus.read(own, caller.access.integration.pk, EVERYTHING)
    nearest = Ranker(corpus, expected).rank(is_lenient=True).best(NEAREST)
    others = everything.exclude(role=Turn.Role.ASSISTANT)
    if found := find_mentions(caller, others, sought, is_strict=True):
        return replace(_elsewhere(found, expected), nearest=nearest)
    return Verdict(Cause.NEVER_SAID, nearest=nearest)


def _elsewhere(mentions: list[Hit], expected: str) -> Verdict:
    hit = min(mentions, key=lambda each: _stance_of_hit(each, expected) != Stance.AGREES)
    return Verdict(Cause.ELSEWHERE, hit, stance=_stance_of_hit(hit, expected))


def _unread_core_lines(caller: Caller) -> list[Line]:
    """Of the person's buckets with other agents, and of those that an earlier scope shared."""
    buckets = Bucket.objects.filter(
        Q(user_hash__in=[user_hash(caller.access.integration, each) for each in caller.ids])
        | Q(scope=Agent.Scope.AGENT, agent=caller.agent.pk, user=None, thread=None)
        | Q(scope=Agent.Scope.INTEGRATION, user=None, thread=None),
        integration=caller.access.integration,
    )
    return [
        Line("core", name, without_secrets(text, name))
        for bucket in buckets.exclude(pk__in=[each.pk for each in caller.buckets])
        for name, text in Block(caller.agent, bucket).sections.items()
    ]


@dataclass
class _Diagnosis:
    recalled: Recalled
    caller: Caller
    mentions: list[Hit]

    def verdict(self) -> Verdict:
        if not self.caller.agent.long_term:
            return Verdict(Cause.SWITCHED_OFF, self.mentions[0])
        if not self._usable:
            return self._forgotten() or self._superseded()
        found = self._given() or self._over_budget()
        return found or self._filtered_out() or self._held_up(self._usable[0])

    @cached_property
    def _usable(self) -> list[Hit]:
        """Those that still hold and may be given to a model. Facts first, then the person's."""
        facts = [hit.passage.fact for hit in self.mentions if hit.passage.fact]
        # A turn is marked for any fact of it that has lapsed. Here only the one asked for counts.
        has_lapsed = bool(facts) and not any(map(self._holds, facts))

        def is_usable(passage: Passage) -> bool:
            if passage.fact:
                return self._holds(passage.fact)
            return passage.turn_id not in self.caller.withheld and not has_lapsed

        usable = [hit for hit in self.mentions if is_usable(hit.passage)]
        order: list[str | None] = [None, Turn.Role.USER, Turn.Role.ASSISTANT]
        return sorted(usable, key=lambda hit: order.index(hit.passage.role))

    def _holds(self, fact: Fact) -> bool:
        return fact.status == "current" and fact.pk not in self.caller.outdated_facts

    def _filtered_out(self) -> Verdict | None:
        usable = Passage.objects.among(hit.passage_id for hit in self._usable)
        if self.caller.metadata and not usable.filter(self.caller.metadata.passages).exists():
            return Verdict(Cause.FILTERED_OUT, self._usable[0])
        return None

    def _forgotten(self) -> Verdict | None:
        withheld = (hit for hit in self.mentions if hit.passage.turn_id in self.caller.withheld)
        return next((Verdict(Cause.FORGOTTEN, hit) for hit in withheld), None)

    def _superseded(self) -> Verdict:
        facts = [hit for hit in self.mentions if hit.passage.fact]
        last = max(facts, key=lambda hit: hit.at)
        fact = last.passage.fact
        set_aside = {"rejected": Cause.REJECTED, "held": Cause.HELD}
        cause = set_aside.get(fact.status if fact else "", Cause.SUPERSEDED)
        return Verdict(cause, last, outdated_fact=fact)

    def _given(self) -> Verdict | None:
        given = {line.hit.passage.pk for line in self.recalled.chosen}
        quoted = {
            source.turn
            for line in self.recalled.chosen
            if line.hit.passage.digest
            for source in sources_of(line.hit.passage.digest)
            if source.turn and source.line and source.line in line.text
        }
        found = (h for h in self._usable if h.passage.pk in given or h.passage.turn_id in quoted)
        return next((self._placed(Cause.RECALLED, hit) for hit in found), None)

    def _over_budget(self) -> Verdict | None:
        passages = [hit.passage for hit in self._usable]
        for count, line in enumerate(self.recalled.considered, start=1):
            if line.hit.passage in passages:
                verdict = self._placed(Cause.OVER_BUDGET, line.hit)
                verdict.tokens_needed = self.recalled.budget_for(count)
                return verdict
        return None

    def _held_up(self, hit: Hit) -> Verdict:
        """It did not rank. Says what in the pipeline kept it from doing better, if anything."""
        turn = hit.passage.turn
        job = {"turn": turn} if turn else {"statement__fact": hit.passage.fact}
        rows = {"passage__turn": turn} if turn else {"passage__fact": hit.passage.fact}
        held_up: list[tuple[Cause, QuerySet[Any]]] = [
            (Cause.DISTILLATION_FAILED, Distillation.objects.failed().filter(**job)),
            (Cause.NOT_DISTILLED, Distillation.objects.waiting().filter(**job)),
            (Cause.EMBEDDING_FAILED, Embedding.objects.failed().filter(**rows)),
            (Cause.NOT_EMBEDDED, Embedding.objects.waiting().filter(**rows)),
        ]
        for cause, work in held_up:
            if errors := list(work.values_list("error", flat=True)[:1]):
                verdict = self._placed(cause, hit)
                verdict.error = errors[0]
                return verdict
        if turn is None or turn.role != Turn.Role.USER:
            return self._placed(Cause.RANKED_LOW, hit)
        out_of_reach = all(bucket.pk != turn.bucket_id for bucket in self.caller.buckets)
        has_facts = Statement.objects.filter(turn=turn, fact__isnull=False).exists()
        if not has_facts and was_never_distilled(turn):
            return self._placed(Cause.NEVER_DISTILLED, hit)
        return self._placed(Cause.ELSEWHERE if out_of_reach and has_facts else Cause.NO_FACT, hit)

    def _placed(self, cause: Cause, hit: Hit) -> Verdict:
        verdict, ranking = Verdict(cause, hit), self.recalled.ranking
        if ranking and ranking.pool is not None:
            own = list(hit.passage.source.passages.values_list("pk", flat=True))
            for place in np.flatnonzero(np.isin(ranking.pool.passage[ranking.order], own))[:1]:
                entry = ranking.order[place]
                verdict.place, verdict.is_hit = int(place) + 1, bool(ranking.is_relevant[entry])
                verdict.is_other_part = ranking.pool.passage[entry] != hit.passage.pk
                if not verdict.is_other_part:
                    verdict.evidence = next(iter(ranking.hits([entry])), hit)
        return verdict
