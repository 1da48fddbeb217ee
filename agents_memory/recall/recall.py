"""Recall: the model's view of memory, within a budget."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

from django.conf import settings
from django.db.models import Q
from django.db.models.functions import Right

from agents_memory import limits
from agents_memory.access import Access
from agents_memory.conversations.exchanges import with_replies
from agents_memory.facts.history import is_current
from agents_memory.models import Statement, Turn
from agents_memory.recall.caller import Caller
from agents_memory.recall.opening import opening_hits
from agents_memory.recall.prompt import Memory, cost, fit_budget, in_prompt_order, write_block
from agents_memory.retrieval.english import FUNCTION_WORDS
from agents_memory.retrieval.provider import model_in_use
from agents_memory.retrieval.ranker import Hit, Ranking, rank
from agents_memory.retrieval.words import words
from agents_memory.tokens import estimate_tokens

CONSIDERED = 40
TOKENS_PER_HIT = 40
# A turn with no more words than this beyond its facts' says nothing that they do not.
SPARE_WORDS = 2
SHORT_WORDS = 15
QUESTION_LENGTH = 160
_LAST_QUESTION = re.compile(r"[^.!?。！？\n]+[?？؟]\s*$")


@dataclass
class Recalled:
    caller: Caller | None
    # How many of the best hits are considered.
    limit: int
    ranking: Ranking | None = None
    # Best first, with no repeats.
    considered: list[Memory] = field(default_factory=list)
    chosen: list[Memory] = field(default_factory=list)

    @property
    def over_budget(self) -> list[Memory]:
        return [memory for memory in self.considered if memory not in self.chosen]

    def budget_for(self, count: int) -> int:
        """The least `max_tokens` that takes in the first `count`."""
        return cost(self.considered[:count])

    @property
    def in_order(self) -> list[Memory]:
        return in_prompt_order(self.chosen)

    @property
    def prompt(self) -> str:
        return write_block(self.chosen)

    @property
    def tokens(self) -> int:
        return estimate_tokens(self.prompt)

    @property
    def degraded(self) -> bool:
        return bool(self.ranking and self.ranking.words_only_because and model_in_use())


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
    recalled = Recalled(caller, limit)
    if caller is None or not caller.agent.long_term:
        return recalled
    if query.strip():
        recalled.ranking = rank(
            caller.passages,
            query,
            wanted=is_current("fact__"),
            time_zone=caller.agent.time_zone,
            seconds=settings.MEMORY_RECALL_DEADLINE / 1000,
            is_lenient=True,
        )
        hits = recalled.ranking.best(limit)
    else:
        hits = opening_hits(caller, limit)
    recalled.considered = _without_repeats(caller, hits, query)
    recalled.chosen = fit_budget(recalled.considered, max_tokens)
    return recalled


def _outdated_turns(hits: list[Hit]) -> dict[int, int]:
    """Maps each turn that stated or echoed what no longer holds to the turn that stated it."""
    threads = {hit.passage.thread_id for hit in hits}
    stated = Statement.objects.filter(thread__in=threads, turn__isnull=False, fact__isnull=False)
    stale = stated.exclude(effect=Statement.Effect.ENDS).filter(~is_current("fact__"))
    return with_replies(stale.values_list("turn", flat=True))


def _without_repeats(caller: Caller, hits: list[Hit], query: str) -> list[Memory]:
    facts = [hit.passage.fact_id for hit in hits if hit.passage.fact_id]
    sources = Statement.objects.filter(fact__in=facts, turn__isnull=False).order_by()
    stated: dict[int | None, set[str]] = defaultdict(set)
    for turn, text in sources.values_list("turn", "fact__text"):
        stated[turn] |= _stems(text)
    outdated, questions = _outdated_turns(hits), _questions(caller, hits)

    memories: list[Memory] = []
    seen: set[object] = set()
    for hit in hits:
        passage = hit.passage
        memory = Memory(hit, caller, is_outdated=passage.turn_id in outdated)
        memory.asked = questions.get((passage.thread_id, passage.seq), "")
        wording = _plain(memory.text)
        is_the_query = (
            caller.thread and passage.thread == caller.thread and wording == _plain(query)
        )
        adds_nothing = (
            passage.turn_id in stated
            and len(_stems(memory.text) - stated[passage.turn_id]) <= SPARE_WORDS
        )
        if not (is_the_query or adds_nothing or (passage.user, wording, memory.asked) in seen):
            memories.append(memory)
            seen.add((passage.user, wording, memory.asked))
    quoted = {_plain(memory.asked) for memory in memories}
    return [memory for memory in memories if _plain(memory.text) not in quoted]


def _questions(caller: Caller, hits: list[Hit]) -> dict[tuple[int | None, int | None], str]:
    """What the assistant had just asked, for each short turn of the person's."""
    before = Q(pk__in=[])
    for passage in (hit.passage for hit in hits):
        if passage.role == Turn.Role.USER and passage.seq and passage.word_count <= SHORT_WORDS:
            before |= Q(thread=passage.thread_id, seq=passage.seq - 1)
    turns = Turn.objects.filter(before, role=Turn.Role.ASSISTANT).exclude(pk__in=caller.withheld)
    return {
        (thread, seq + 1): question[0].strip()
        for thread, seq, end in turns.values_list("thread", "seq", Right("text", QUESTION_LENGTH))
        if (question := _LAST_QUESTION.search(end))
    }


def _plain(text: str) -> str:
    return " ".join(text.casefold().split())


def _stems(text: str) -> set[str]:
    return {word.stem for word in words(text[:2000]) if word.folded not in FUNCTION_WORDS}
