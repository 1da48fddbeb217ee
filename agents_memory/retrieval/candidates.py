"""Narrows a large scope to the passages that could rank, and counts what the rest would add."""

from dataclasses import dataclass
from datetime import UTC, datetime, time
from typing import Any

import numpy as np
from django.db import connection
from django.db.models import Avg, Case, Count, F, Q, QuerySet, StdDev, Value, When, Window
from django.db.models.functions import RowNumber
from numpy.typing import NDArray

from agents_memory.models import Passage
from agents_memory.retrieval.meaning import Meaning
from agents_memory.retrieval.measures import Matches, cosine
from agents_memory.retrieval.query import Query

Numbers = NDArray[np.float64]

CANDIDATES = 200
SAMPLE = 1000
NEIGHBOURS = 2
_EXACT = 1000.0


@dataclass
class Statistics:
    """Of the searched scope alone, so they never cross an integration."""

    size: int
    # For each term, the number of passages that have it.
    found_in: Numbers
    mean_words: float
    cosine_mean: float
    cosine_deviation: float

    @property
    def rarity(self) -> Numbers:
        return rarity(self.found_in, self.size)


def rarity(found_in: Numbers, among: int) -> Numbers:
    return np.log(1 + (among - found_in + 0.5) / (found_in + 0.5))


def count_scope(scope: QuerySet[Passage], query: Query, meaning: Meaning | None) -> Statistics:
    counts = {f"n{n}": Count("id", filter=Q(Matches(t.pattern))) for n, t in enumerate(query.terms)}
    found_in = scope.filter(_any_term(query)).aggregate(**counts)
    sample = Passage.objects.filter(pk__in=scope.order_by("-id").values("id")[:SAMPLE]).aggregate(
        words=Avg("word_count"),
        **({"mean": Avg(cosine(meaning)), "deviation": StdDev(cosine(meaning))} if meaning else {}),
    )
    return Statistics(
        size=scope.count(),
        found_in=np.array([found_in[name] for name in counts], dtype=float),
        mean_words=sample["words"] or 1,
        cosine_mean=sample.get("mean") or 0,
        cosine_deviation=sample.get("deviation") or 0.1,
    )


def choose_candidates(
    scope: QuerySet[Passage], wanted: Q, query: Query, meaning: Meaning | None, counted: Statistics
) -> list[int]:
    """The best by words and by meaning, with the turns around them.

    Filters apply before any limit does, so they never shorten the results.
    """
    worths = [
        *zip((term.pattern for term in query.terms), counted.rarity.tolist(), strict=True),
        *((literal, _EXACT) for literal in query.literals),
    ]
    by_words = sum(
        (Case(When(Matches(pattern), then=worth), default=0.0) for pattern, worth in worths),
        start=1.0 / (F("word_count") + 10.0),
    )
    # Facts lead to their turns, and the days that are named lift theirs, so each has its own list.
    groups = [wanted, Q(kind=Passage.Kind.FACT, fact__closed_at=None)]
    if query.periods:
        days = (Q(at__gte=_start(first), at__lt=_start(end)) for first, end in query.periods)
        groups.append(wanted & Q(*days, _connector=Q.OR))
    chosen: list[int] = []
    for group in map(scope.filter, groups):
        chosen += _best(group.filter(_any_term(query)), by_words)
        if meaning:
            chosen += _best(group.filter(embedding__model=meaning.model), cosine(meaning))
    return chosen + _around(chosen)


def _any_term(query: Query) -> Matches:
    return Matches(*(term.pattern for term in query.terms), *query.literals)


def _start(day: Any) -> datetime:
    return datetime.combine(day, time.min, UTC)


def _best(passages: QuerySet[Passage], score: Any) -> list[int]:
    # An exact scan: an approximate index filters after it scans, and returns too few rows.
    scored = passages.annotate(score=score + Value(0.0))
    best = list(scored.order_by("-score", "-id").values_list("id", "turn", "fact")[:CANDIDATES])
    if len(best) == CANDIDATES and len({row[1:] for row in best}) < CANDIDATES * 0.6:
        # Long texts have filled the list, so each gets one place. That costs a sort of them all.
        place = Window(RowNumber(), partition_by=["turn", "fact"], order_by="-score")
        firsts = scored.annotate(place=place).filter(place=1).order_by("-score", "-id")
        best = list(firsts.values_list("id", "turn", "fact")[:CANDIDATES])
    return [row[0] for row in best]


def _around(chosen: list[int]) -> list[int]:
    with connection.cursor() as cursor:
        cursor.execute(
            """
            SELECT near.id FROM search_passages chosen JOIN search_passages near
                ON near.thread_id = chosen.thread_id AND near.start = 0
                AND near.seq BETWEEN chosen.seq - %(reach)s AND chosen.seq + %(reach)s
            WHERE chosen.id = ANY(%(ids)s::bigint[])
            UNION
            SELECT source.id FROM search_passages chosen
                JOIN agent_statements said ON said.fact_id = chosen.fact_id
                JOIN search_passages source ON source.turn_id = said.turn_id AND source.start = 0
            WHERE chosen.id = ANY(%(ids)s::bigint[])
            """,
            {"reach": NEIGHBOURS, "ids": chosen},
        )
        return [row[0] for row in cursor.fetchall()]
