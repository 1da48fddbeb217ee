"""The current facts that recall gives whatever the query is, as far as the budget allows."""

import math
from bisect import bisect
from functools import partial
from itertools import accumulate
from typing import NamedTuple

from agents_memory.common.tokens import BYTES_PER_TOKEN
from agents_memory.recall import sql
from agents_memory.recall.caller import Caller
from agents_memory.recall.prompt import HitLine
from agents_memory.search.hits import Hit, load_hits
from agents_memory.search.memo import Memo

# A line of a fact is never shorter than this, so no more can fit.
LEAST_TOKENS_PER_FACT = 14
LABEL_TOKENS = 10
MOST_FACTS, MOST_FILTERED, LISTED_AT_ONCE = 500, 2000, 125
# Past this share of the budget, essential facts wait for the query's best few hits.
ESSENTIAL_SHARE, BEST_HITS = 0.4, 3
# If all the remaining facts fit in this share, they go before all but the best few turns.
REMAINING_SHARE, BEST_TURNS = 0.6, 5
# What matters to every reply, in order of how much.
ESSENTIAL_RELATIONS = [
    *("allergy", "name", "pronouns", "instruction", "instructs", "language"),
    *("diet", "health", "medication"),
]
# For the facts whose relation does not tell: those that an agent wrote, and an LLM's.
ESSENTIAL_NAMES = "name|pronoun|language|instruction|allerg|health|diet|medic"
ESSENTIAL_WORDS = (
    r"\m(allerg|anaphyla|intoleran|co?eliac|diabet|epilep|asthma|pregnan|wheelchair|vegan"
    r"|vegetarian|name is|call (me|them|her|him)\M|goes by|speaks|(always|never) (answer|reply))"
)


class KnownFacts(NamedTuple):
    essential: list[Hit]
    # Of the others that are no hits, the caller's own and the latest come first. If they are few,
    # all are `remaining`. Otherwise all are `surplus`, and are read only as far as there is room.
    remaining: list[Hit]
    surplus: list[sql.ListedFact]
    # There are no current facts but these and the hits.
    is_all: bool

    def around(self, hits: list[Hit]) -> list[Hit]:
        return list(dict.fromkeys([*hits, *self.essential, *self.remaining]))


class FactList(NamedTuple):
    listed: list[sql.ListedFact]
    # Those of them that always matter.
    essential: list[Hit]
    # There are no other current facts.
    is_all: bool


NONE_LISTED = FactList([], [], is_all=False)


def list_facts(caller: Caller, budget: int, memo: Memo) -> FactList:
    most = min(budget // LEAST_TOKENS_PER_FACT + 1, MOST_FACTS)
    if caller.metadata:  # it is applied to the list, and may leave few
        most = MOST_FILTERED
    count = math.ceil(most / LISTED_AT_ONCE) * LISTED_AT_ONCE  # so that budgets share a few lists
    essential = (ESSENTIAL_RELATIONS, ESSENTIAL_NAMES, ESSENTIAL_WORDS)
    read = partial(sql.current_facts, caller.buckets, caller.ids, essential=essential, most=count)
    listed = memo.one(("current facts", count), read)[:most]
    is_all = len(listed) < most
    if caller.access.project_pin or caller.metadata:
        reached = caller.facts.filter(pk__in=[each.fact_id for each in listed])
        if caller.metadata:
            reached = reached.filter(caller.metadata.facts())
        ids = set(reached.values_list("pk", flat=True))
        listed = [each for each in listed if each.fact_id in ids]
    return FactList(listed, load_facts([x for x in listed if x.is_essential], memo), is_all)


def known_facts(facts: FactList, hits: list[Hit], budget: int, memo: Memo) -> KnownFacts:
    by_fact = {hit.fact_id: hit for hit in hits}
    others = [x for x in facts.listed if not x.is_essential and x.fact_id not in by_fact]
    are_few = facts.is_all and sum(map(_least_tokens, others)) <= REMAINING_SHARE * budget
    return KnownFacts(
        essential=[by_fact.get(hit.fact_id, hit) for hit in facts.essential],
        remaining=load_facts(others, memo) if are_few else [],
        surplus=[] if are_few else others,
        is_all=facts.is_all,
    )


def load_facts(listed: list[sql.ListedFact], memo: Memo | None = None) -> list[Hit]:
    scored = {x.passage_id: {"essential" if x.is_essential else "known": 0.1} for x in listed}
    return load_hits(scored, memo)


def count_fitting(listed: list[sql.ListedFact], room: int) -> int:
    """How many of the first may fit so many tokens."""
    return bisect(list(accumulate(map(_least_tokens, listed))), room)


def in_order_of_need(lines: list[HitLine], known: KnownFacts, budget: int) -> list[HitLine]:
    """What always matters, then what fits the query, then the rest. `lines` are best first."""
    line_of = {line.hit: line for line in lines}
    essential = [line_of[hit] for hit in known.essential if hit in line_of]
    remaining = [line_of[hit] for hit in known.remaining if hit in line_of]
    fitting = [line for line in lines if line.hit.signals.keys().isdisjoint({"essential", "known"})]
    spent = accumulate(line.tokens for line in essential)
    # The first is given even so, or a small budget would leave an allergy out.
    count = max(bisect(list(spent), ESSENTIAL_SHARE * budget), 1)
    weaker = [] if known.surplus else [x for x in fitting if not x.hit.fact_id][BEST_TURNS:]
    stronger = [line for line in fitting if line not in weaker]
    first = [*essential[:count], *stronger[:BEST_HITS]]
    return list(dict.fromkeys([*first, *essential, *stronger, *remaining, *weaker]))


def _least_tokens(fact: sql.ListedFact) -> int:
    return LABEL_TOKENS + fact.text_bytes // BYTES_PER_TOKEN
