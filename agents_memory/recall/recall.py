"""Recall: the model's view of memory, within a budget."""

from dataclasses import dataclass
from typing import Any

from django.conf import settings
from django.utils.functional import cached_property

from agents_memory.common import limits
from agents_memory.common.models_in_use import embedding_model
from agents_memory.conversations.metadata import MetadataFilter
from agents_memory.recall.caller import Caller
from agents_memory.recall.core import CoreMemory, read_core_memory
from agents_memory.recall.deduplication import Deduplicator
from agents_memory.recall.known_facts import (
    NONE_LISTED,
    count_fitting,
    in_order_of_need,
    known_facts,
    list_facts,
    load_facts,
)
from agents_memory.recall.opening import is_opening, opening_hits
from agents_memory.recall.prompt import (
    HitLine,
    Line,
    core_lines,
    cost,
    fit_budget,
    in_prompt_order,
    write_block,
)
from agents_memory.recall.sql import ListedFact
from agents_memory.search.hits import Hit
from agents_memory.search.indexing import index_now
from agents_memory.search.memo import Memo
from agents_memory.search.ranker import Ranker, Ranking
from agents_memory.search.signals import WEIGHTS, Signal
from agents_memory.tenancy.access import Access
from agents_memory.tenancy.audit import Action, record

CONSIDERED = 40
TOKENS_PER_HIT = 40
# Of the best score, which is capped so that an exact match does not shut all else out.
LEAST_SHARE, HIGH_SCORE = 0.3, 12


@dataclass
class Recalled:
    """The prompt, and each step on the way to it, which the Recall test explains."""

    caller: Caller
    query: str
    budget: int
    # How many of the best hits are considered.
    limit: int
    core: CoreMemory
    core_lines: list[Line]
    ranking: Ranking | None
    # In the order in which they got room, with no repeats.
    offered: list[HitLine]
    # The facts that came after those, and had no chance of room.
    unread: list[ListedFact]
    # There are no other current facts than those, and the ones that the deduplicator dropped.
    lists_every_fact: bool
    deduplicator: Deduplicator
    # The lines that fit the budget.
    given: list[Line]
    prompt: str
    degraded: bool

    @cached_property
    def considered(self) -> list[HitLine]:
        return [*self.offered, *self.deduplicator.further_lines(load_facts(self.unread))]

    @property
    def chosen(self) -> list[HitLine]:
        """In the prompt's order."""
        return [line for line in in_prompt_order(self.given) if isinstance(line, HitLine)]

    @property
    def over_budget(self) -> list[HitLine]:
        return [line for line in self.considered if line not in self.given]

    def budget_for(self, count: int) -> int:
        """The least `max_tokens` that takes in the first `count`."""
        return cost([*self.core_lines, *self.considered[:count]])

    @property
    def tokens(self) -> int:
        return cost(self.given)


def recall(
    access: Access,
    *,
    agent: str,
    query: str = "",
    user: Any = None,
    project: Any = None,
    thread: Any = None,
    metadata: MetadataFilter | None = None,
    max_tokens: int = limits.RECALL_TOKENS,
) -> Recalled:
    query = limits.clean_text(query, "query", limits.QUERY_BYTES)
    seconds = settings.MEMORY_RECALL_DEADLINE / 1000
    limit = min(max(CONSIDERED, max_tokens // TOKENS_PER_HIT), limits.HITS_MOST)

    # 1. Work out whom it is for, and so what it may draw on.
    caller = Caller.of(
        access, agent=agent, user=user, project=project, thread=thread, metadata=metadata
    )
    has_long_term_memory = caller.agent.pk is not None and caller.agent.long_term

    # 2. Start to embed the query.
    ranker = None
    if has_long_term_memory and not is_opening(query):
        ranker = Ranker(caller.corpus, query, time_zone=caller.agent.time_zone, seconds=seconds)

    # 3. Meanwhile index their newest turns, if no worker has, and read what is always given.
    is_indexed = True
    if has_long_term_memory and (caller.user or caller.thread):
        is_indexed = index_now(
            caller.agent, users=caller.ids, thread=caller.thread, seconds=seconds
        )
    memo = caller.corpus.memo if ranker else Memo()
    core = read_core_memory(caller)
    always_given = core_lines(core, caller)
    facts = list_facts(caller, max_tokens, memo) if has_long_term_memory else NONE_LISTED
    record(access, Action.SEARCH, "recall", agent=agent, user=caller.user)

    # 4. Find their best turns, facts and digests.
    ranking = ranker.rank(is_lenient=True) if ranker else None
    if ranking:
        hits = _without_weak(ranking.best(limit))
    else:
        hits = opening_hits(caller, limit) if has_long_term_memory else []

    # 5. Add the facts that always matter, and the other current ones if they are few.
    known = known_facts(facts, hits, max_tokens, memo)

    # 6. Leave out what is said twice, and then what does not fit.
    deduplicator = Deduplicator(caller, known.around(hits), core.pinned, query, memo)
    offered = in_order_of_need(deduplicator.lines(), known, max_tokens)
    given = fit_budget([*always_given, *offered], max_tokens)

    # 7. Fill any room that is left with more facts.
    count = count_fitting(known.surplus, max_tokens - cost(given))
    if more := deduplicator.further_lines(load_facts(known.surplus[:count], memo)):
        offered, given = [*offered, *more], fit_budget([*given, *more], max_tokens)

    # 8. Write the block for the prompt.
    lacks_meaning = bool(ranking and ranking.words_only_because and embedding_model())
    return Recalled(
        caller=caller,
        query=query,
        budget=max_tokens,
        limit=limit,
        core=core,
        core_lines=always_given,
        ranking=ranking,
        offered=offered,
        unread=known.surplus[count:],
        lists_every_fact=known.is_all,
        deduplicator=deduplicator,
        given=given,
        prompt=write_block(given),
        degraded=lacks_meaning or not is_indexed,
    )


def _without_weak(hits: list[Hit]) -> list[Hit]:
    """Room in the budget is no reason to fill it with turns. A fact is short enough to stay."""
    least = LEAST_SHARE * min(max((hit.score for hit in hits), default=0), HIGH_SCORE)
    # Asked about a day, the days around it are no answer unless they have the query's words.
    day = WEIGHTS[Signal.DATE]
    has_that_day = any(hit.signals.get(Signal.DATE, 0) >= day for hit in hits)

    def is_kept(hit: Hit) -> bool:
        if hit.fact_id or Signal.WORDS in hit.signals:
            return True
        if has_that_day:
            return hit.signals.get(Signal.DATE, 0) >= day or Signal.EXCHANGE in hit.signals
        return hit.score >= least or Signal.DATE in hit.signals

    return list(filter(is_kept, hits))
