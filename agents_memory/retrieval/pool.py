"""The texts that compete for a query, as columns. A small scope is read whole."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from django.contrib.postgres.aggregates import ArrayAgg
from django.db import connection
from django.db.models import (
    BigIntegerField,
    BooleanField,
    Count,
    ExpressionWrapper,
    FloatField,
    Func,
    Q,
    QuerySet,
    TextField,
    Value,
)
from django.db.models.functions import Cast, Coalesce
from numpy.typing import NDArray

from agents_memory.models import Passage
from agents_memory.retrieval.candidates import (
    Numbers,
    Statistics,
    choose_candidates,
    count_scope,
)
from agents_memory.retrieval.meaning import Meaning
from agents_memory.retrieval.measures import Matches, cosine, occurrences
from agents_memory.retrieval.query import Query

Indexes = NDArray[np.intp]
Flags = NDArray[np.bool_]

MOST_READ_WHOLE = 3000
# BM25's constants. Long turns say more, so length counts for less than is usual.
K1, B = 1.2, 0.3
LOOSE_MATCH = 0.5
_OCCURRENCES = re.compile(r"'([^']+)':(\S+)")
_COPIED = ("id", "kind", "thread", "seq", "role", "speaker", "has_question", "word_count")


@dataclass
class Pool:
    """One entry for each text, however many passages it was cut into."""

    statistics: Statistics
    # The passage that fits best, which is the one to show.
    passage: Indexes
    kind: NDArray[np.str_]
    thread: Indexes
    seq: Indexes
    fact: list[str | None]
    role: NDArray[np.object_]
    speaker: NDArray[np.object_]
    seconds: Numbers
    word_count: Numbers
    has_question: Flags
    # Whether the filters let it be a hit. The others still count as context.
    is_wanted: Flags
    # A row for each term.
    has_term: Flags
    bm25: Numbers
    literal_count: Numbers
    # NaN while it has no vector.
    cosine: Numbers

    def __len__(self) -> int:
        return len(self.passage)

    @cached_property
    def is_turn(self) -> Flags:
        return np.asarray(self.kind == Passage.Kind.TURN.value)

    @cached_property
    def _places(self) -> tuple[Indexes, Indexes]:
        places = np.where(self.is_turn, self.thread << 32 | self.seq, -1)
        return places, np.argsort(places)

    def find_turns(self, places: Indexes) -> Indexes:
        """The entry for each `thread << 32 | seq`, or -1."""
        known, order = self._places
        found = order[np.searchsorted(known, places, sorter=order).clip(max=len(self) - 1)]
        return np.where((known[found] == places) & self.is_turn[found], found, -1)

    def shifted(self, values: Numbers, turns: int) -> Numbers:
        """For each turn, the value of the one that many turns later, or 0."""
        found = self.find_turns(self._places[0] + turns)
        return np.where((found >= 0) & self.is_turn, values[..., found], 0)


def survey(scope: QuerySet[Passage]) -> tuple[int, set[str]]:
    """Its size, counted no further than matters, and who speaks in that much of it."""
    found = scope.values("id", "speaker")[: MOST_READ_WHOLE + 1].aggregate(
        size=Count("id"), speakers=ArrayAgg("speaker", distinct=True, default=[])
    )
    return found["size"], set(filter(None, found["speakers"]))


def gather(
    scope: QuerySet[Passage], wanted: Q, query: Query, meaning: Meaning | None, *, size: int
) -> tuple[Statistics, Pool | None]:
    statistics = None
    if size > MOST_READ_WHOLE:
        statistics = count_scope(scope, query, meaning)
        chosen = choose_candidates(scope, wanted, query, meaning, statistics)
        if not chosen:
            return statistics, None
        scope = scope.filter(pk__in=chosen)
    read = _read(scope, wanted, query, meaning)
    if not read:  # erased a moment ago
        return Statistics(0, np.zeros(len(query.terms)), 1, 0, 0), None
    times = _term_counts(query, read)
    lengths, cosines = (np.array(read[name], dtype=float) for name in ("word_count", "cosine"))
    statistics = statistics or _count_whole(times, lengths, cosines)
    padding = K1 * (1 - B + B * lengths / statistics.mean_words)
    bm25 = statistics.rarity @ (times * (K1 + 1) / (times + padding))
    literals = np.zeros(len(lengths)) + sum(
        np.array(read[f"literal{n}"]) for n in range(len(query.literals))
    )

    owners = list(zip(read["kind"], read["source_key"], read["fact_key"], strict=True))
    numbers: dict[object, int] = {}
    text = np.array([numbers.setdefault(owner, len(numbers)) for owner in owners])
    order = np.lexsort((-(bm25 + 10 * np.nan_to_num(cosines)), -literals, text))
    firsts = np.flatnonzero(np.diff(text[order], prepend=-1))
    best = order[firsts]

    def greatest(values: Any) -> Any:
        return np.fmax.reduceat(np.asarray(values)[..., order], firsts, axis=-1)

    def column(name: str, kind: Any) -> Any:
        return np.array(read[name], dtype=kind)[best]

    return statistics, Pool(
        statistics=statistics,
        passage=column("id", np.intp),
        kind=column("kind", np.str_),
        thread=np.nan_to_num(column("thread", float)).astype(np.intp),
        seq=np.nan_to_num(column("seq", float)).astype(np.intp),
        fact=column("fact_key", object).tolist(),
        role=column("role", object),
        speaker=column("speaker", object),
        seconds=column("seconds", float),
        word_count=greatest(lengths),
        has_question=greatest(read["has_question"]),
        is_wanted=column("is_wanted", bool),
        has_term=greatest(times) > 0,
        bm25=greatest(bm25),
        literal_count=greatest(literals),
        cosine=greatest(cosines),
    )


def _read(
    passages: QuerySet[Passage], wanted: Q, query: Query, meaning: Meaning | None
) -> dict[str, tuple[Any, ...]]:
    computed = {
        "source_key": Coalesce("turn", "digest", "summary", output_field=BigIntegerField()),
        "fact_key": Cast("fact", TextField()),
        "seconds": Func(Value("epoch"), "at", function="date_part", output_field=FloatField()),
        "is_wanted": ExpressionWrapper(wanted, BooleanField()),
        "occurrences": occurrences(query),
        "cosine": cosine(meaning) if meaning else Value(None, FloatField()),
        **{f"literal{n}": Matches(literal) for n, literal in enumerate(query.literals)},
        **{
            f"loose{n}": Matches(term.loose_pattern)
            for n, term in enumerate(query.terms)
            if term.loose_pattern
        },
    }
    names = [*_COPIED, *computed]
    # Straight from the cursor: the ORM's conversion of each row would take longer than the query.
    sql, parameters = passages.annotate(**computed).values_list(*names).query.sql_with_params()
    with connection.cursor() as cursor:
        cursor.execute(sql, parameters)
        return dict(zip(names, zip(*cursor.fetchall(), strict=True), strict=False))


def _term_counts(query: Query, read: dict[str, tuple[Any, ...]]) -> Numbers:
    times = np.zeros((len(query.terms), len(read["id"])))
    rows = {term.stem: row for row, term in enumerate(query.terms)}
    for row in rows.values():
        times[row] = LOOSE_MATCH * np.array(read.get(f"loose{row}", 0))
    for passage, found in enumerate(read["occurrences"]):
        for stem, positions in _OCCURRENCES.findall(found) if found else ():
            times[rows[stem], passage] = positions.count(",") + 1
    return times


def _count_whole(times: Numbers, lengths: Numbers, cosines: Numbers) -> Statistics:
    known = cosines[~np.isnan(cosines)]
    return Statistics(
        size=len(lengths),
        found_in=(times > 0).sum(axis=1),
        mean_words=max(lengths.mean(), 1),
        cosine_mean=known.mean() if known.size else 0,
        cosine_deviation=known.std() if known.size else 0,
    )
