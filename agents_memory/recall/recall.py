"""Recall: the model's view of memory, within a budget."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from django.conf import settings

from agents_memory.common import limits
from agents_memory.common.models_in_use import embedding_model
from agents_memory.recall.caller import Caller
from agents_memory.recall.core import Standing, standing_for
from agents_memory.recall.deduplication import Sieve
from agents_memory.recall.opening import is_opening, opening_hits
from agents_memory.recall.prompt import Line, Memory, cost, fit_budget, standing_lines, write_block
from agents_memory.search.hits import Hit
from agents_memory.search.indexing import index_now
from agents_memory.search.ranker import Ranking, rank
from agents_memory.search.corpus import Wanted
from agents_memory.tenancy.access import Access
from agents_memory.tenancy.audit import Action, record

CONSIDERED = 40
TOKENS_PER_HIT = 40
# Of the best score, which is capped so that an exact match does not shut all else out.
LEAST_SHARE, HIGH_SCORE = 0.3, 12


@dataclass
class Recalled:
    caller: Caller
    budget: int
    # How many of the best hits are considered.
    limit: int
    standing: Standing
    ranking: Ranking | None
    # Best first, with no repeats.
    considered: list[Memory]
    # Whether all of the caller's turns were indexed in time.
    is_filed: bool

    @cached_property
    def standing_lines(self) -> list[Line]:
        return standing_lines(self.standing, self.caller)

    @cached_property
    def given(self) -> list[Line]:
        return fit_budget([*self.standing_lines, *self.considered], self.budget)

    @property
    def chosen(self) -> list[Memory]:
        """In the prompt's order."""
        return sorted(
            (line for line in self.given if isinstance(line, Memory)), key=lambda m: m.place
        )

    @property
    def over_budget(self) -> list[Memory]:
        return [memory for memory in self.considered if memory not in self.given]

    def budget_for(self, count: int) -> int:
        """The least `max_tokens` that takes in the first `count`."""
        return cost([*self.standing_lines, *self.considered[:count]])

    @cached_property
    def prompt(self) -> str:
        return write_block(self.given)

    @property
    def tokens(self) -> int:
        return cost(self.given)

    @property
    def degraded(self) -> bool:
        lacks_meaning = self.ranking and self.ranking.words_only_because and embedding_model()
        return bool(lacks_meaning or not self.is_filed)


def recall(
    access: Access,
    *,
    agent: str,
    query: str = "",
    user: Any = None,
    project: Any = None,
    thread: Any = None,
    max_tokens: int = limits.RECALL_TOKENS,
) -> Recalled:
    query = limits.clean_text(query, "query", limits.QUERY_BYTES)
    caller = Caller.of(access, agent=agent, user=user, project=project, thread=thread)
    limit = min(max(CONSIDERED, max_tokens // TOKENS_PER_HIT), limits.HITS_MOST)
    standing, ranking, hits = standing_for(caller), None, []
    seconds, is_filed = settings.MEMORY_RECALL_DEADLINE / 1000, True
    if caller.agent.pk and caller.agent.long_term:
        if caller.user or caller.thread:
            is_filed = index_now(
                caller.agent, user=caller.user, thread=caller.thread, seconds=seconds
            )
        if not is_opening(query):
            ranking = rank(
                caller.scope(caller.passages),
                query,
                wanted=Wanted(),
                time_zone=caller.agent.time_zone,
                seconds=seconds,
                is_lenient=True,
            )
        hits = _strong(ranking.best(limit)) if ranking else opening_hits(caller, limit)
    record(access, Action.SEARCH, "recall", agent=agent, user=caller.user)
    considered = Sieve(caller, hits, standing.pinned, query).memories()
    return Recalled(caller, max_tokens, limit, standing, ranking, considered, is_filed)


def _strong(hits: list[Hit]) -> list[Hit]:
    """Room in the budget is no reason to fill it. A fact is short enough to stay."""
    least = LEAST_SHARE * min(max((hit.score for hit in hits), default=0), HIGH_SCORE)
    return [
        hit
        for hit in hits
        if hit.fact_id or hit.score >= least or hit.signals.keys() & {"words", "date"}
    ]
