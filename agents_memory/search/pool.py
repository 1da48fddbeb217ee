"""The texts that compete for a query, as columns. A small scope is read whole."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any
from uuid import UUID

import numpy as np
from numpy.typing import NDArray

from agents_memory.common import sql
from agents_memory.common.models_in_use import embedding_model
from agents_memory.models import Passage
from agents_memory.search.candidates import Chooser
from agents_memory.search.query import Query, any_of
from agents_memory.search.query_vector import Meaning, Sense
from agents_memory.search.corpus import Scope, Survey, Wanted
from agents_memory.search.statistics import Numbers, Statistics, count_scope
from agents_memory.search.words import lexeme

Indexes = NDArray[np.intp]
Flags = NDArray[np.bool_]

# BM25's constants. Long turns say more, so length counts for less than is usual.
K1, B = 1.2, 0.3
LOOSE_MATCH = 0.5
_OCCURRENCES = re.compile(r"'([^']+)':(\S+)")
_VECTORS = """
    SELECT array_send(array_agg(passage_id)), array_send(array_agg(
        CASE WHEN model = %(meaning)s THEN -(vector <#> %(vector)s::halfvec) ELSE 'NaN' END
    )), array_send(array_agg(
        coalesce(model <> %(model)s AND failed_with IS DISTINCT FROM %(model)s, false)
    )) FROM search_embeddings WHERE passage_id = ANY(%(ids)s::bigint[])
"""
# What is read of each passage: its SQL, and the form in which Postgres sends that.
_COLUMNS = {
    "id": ("id", "i8"),
    "owner": ("coalesce(turn_id, digest_id, summary_id, uuid_hash_extended(fact_id, 0))", "i8"),
    "thread": ("coalesce(thread_id, 0)", "i8"),
    "seq": ("coalesce(seq, 0)", "i4"),
    "word_count": ("word_count", "i4"),
    "microseconds": ("at", "i8"),
    "fact": (f"coalesce(fact_id, '{UUID(int=0)}')", "V16"),
    "kind": ('kind::"char"', "S1"),
    "is_user": ("role IS NOT DISTINCT FROM 'user'", "?"),
    "has_question": ("has_question", "?"),
}
_ARRAY_HEADER_BYTES = 20
_POSTGRES_EPOCH = 946_684_800


@dataclass
class Pool:
    """One entry for each text, however many passages it was cut into."""

    statistics: Statistics
    # The passage that fits best, which is the one to show.
    passage: Indexes
    # Its kind's first letter.
    kind: NDArray[np.bytes_]
    thread: Indexes
    seq: Indexes
    # The bytes of its id, for a fact.
    fact: NDArray[np.void]
    is_user: Flags
    # Whether its speaker is one whom the query names.
    is_named: Flags
    seconds: Numbers
    word_count: Numbers
    has_question: Flags
    # Whether the filters let it be a hit. The others still count as context.
    is_wanted: Flags
    # Whether it waits for a vector.
    is_pending: Flags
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
        return self.is_kind(Passage.Kind.TURN)

    def is_kind(self, kind: str) -> Flags:
        return np.asarray(self.kind == kind[0].encode())

    @cached_property
    def _places(self) -> tuple[Indexes, Indexes]:
        places = np.where(self.is_turn, self.thread << 32 | self.seq, -1)
        return places, np.argsort(places)

    @cached_property
    def _later(self) -> dict[int, Indexes]:
        return {}

    def fact_id(self, entry: int) -> UUID:
        return UUID(bytes=self.fact[entry].tobytes())

    def find_fact(self, fact: UUID) -> int | None:
        return next(iter(np.flatnonzero(self.fact == np.void(fact.bytes)).tolist()), None)

    def find_turns(self, places: Indexes) -> Indexes:
        """The entry for each `thread << 32 | seq`, or -1."""
        known, order = self._places
        found = order[np.searchsorted(known, places, sorter=order).clip(max=len(self) - 1)]
        return np.where((known[found] == places) & self.is_turn[found], found, -1)

    def shifted(self, values: Numbers, turns: int) -> Numbers:
        """For each turn, the value of the one that many turns later, or 0."""
        if turns not in self._later:
            self._later[turns] = np.where(
                self.is_turn, self.find_turns(self._places[0] + turns), -1
            )
        found = self._later[turns]
        return values.take(found, axis=-1) * (found >= 0)


def gather(
    scope: Scope,
    survey: Survey,
    wanted: Wanted,
    query: Query,
    sense: Sense,
    *,
    is_exact: bool,
) -> tuple[Statistics, Pool | None]:
    statistics, ids = None, survey.ids
    if not survey.is_whole:
        meaning = sense.meaning
        statistics = count_scope(scope, query, meaning, is_exact=is_exact)
        ids = sql.array(Chooser(scope, query, meaning, statistics, is_exact).candidates(wanted))
    read = _read(ids, wanted, query)
    if read is None:  # nothing matches, or it was erased a moment ago
        return statistics or Statistics(0, np.zeros(len(query.terms)), 1, 0, 0), None
    times, lengths = read["times"], read["word_count"].astype(float)
    cosines, is_pending = _read_vectors(ids, read["id"], sense.meaning)
    statistics = statistics or _count_whole(times, lengths, cosines)
    padding = K1 * (1 - B + B * lengths / statistics.mean_words)
    bm25 = statistics.rarity @ (times * (K1 + 1) / (times + padding))
    literals = read["literals"]

    text = read["owner"] << 8 | read["kind"].view(np.uint8)
    order = np.lexsort((-(bm25 + 10 * np.nan_to_num(cosines)), -literals, text))
    firsts = np.flatnonzero(np.append(True, np.diff(text[order])))
    best = order[firsts]

    def greatest(values: Any) -> Any:
        if len(best) == len(order):
            return values.take(best, axis=-1)
        return np.fmax.reduceat(values.take(order, axis=-1), firsts, axis=-1)

    return statistics, Pool(
        statistics=statistics,
        passage=read["id"][best],
        kind=read["kind"][best],
        thread=read["thread"][best],
        seq=read["seq"][best].astype(np.intp),
        fact=read["fact"][best],
        is_user=read["is_user"][best],
        is_named=read["is_named"][best],
        seconds=read["microseconds"][best] / 1e6 + _POSTGRES_EPOCH,
        word_count=greatest(lengths),
        has_question=greatest(read["has_question"]),
        is_wanted=read["is_wanted"][best],
        is_pending=greatest(is_pending),
        has_term=greatest(times) > 0,
        bm25=greatest(bm25),
        literal_count=greatest(literals),
        cosine=greatest(cosines),
    )


def _read(ids: str, wanted: Wanted, query: Query) -> dict[str, Any] | None:
    """Columns by name. The numbers come packed, as converting rows would outlast the query."""
    loose = {n: term.loose_pattern for n, term in enumerate(query.terms) if term.loose_pattern}
    patterns = {f"pattern{n}": each for n, each in enumerate([*loose.values(), *query.literals])}
    flags = {
        "is_wanted": f"coalesce({wanted.condition}, false)",
        "is_named": "coalesce(speaker = ANY(%(speakers)s::text[]), false)",
        **{name: f"terms @@ %({name})s::tsquery" for name in patterns},
    }
    columns = _COLUMNS | {name: (flag, "?") for name, flag in flags.items()}
    packed = ", ".join(f"array_send(array_agg({value}))" for value, _ in columns.values())
    stems = [term.stem for term in query.terms]
    ((occurrences, *arrays),) = sql.rows(
        f"""
        SELECT array_agg(CASE WHEN terms @@ %(any)s::tsquery
            THEN ts_filter(setweight(terms, 'A', %(stems)s::text[]), '{{a}}')::text END), {packed}
        FROM search_passages p WHERE id = ANY(%(ids)s::bigint[])
        """,
        {
            "ids": ids,
            "any": any_of(map(lexeme, stems)),
            "stems": stems,
            "speakers": list(query.speakers),
            **patterns,
            **wanted.values,
        },
    )
    if occurrences is None:
        return None
    read = {
        name: _unpacked(array, form)
        for (name, (_, form)), array in zip(columns.items(), arrays, strict=True)
    }
    matches = np.array([read[name] for name in patterns], float).reshape(-1, len(occurrences))
    times = np.zeros((len(stems), len(occurrences)))
    times[list(loose)] = LOOSE_MATCH * matches[: len(loose)]
    rows = {stem: row for row, stem in enumerate(stems)}
    for passage, found in enumerate(occurrences):
        for stem, positions in _OCCURRENCES.findall(found) if found else ():
            times[rows[stem], passage] = positions.count(",") + 1
    return read | {"times": times, "literals": matches[len(loose) :].sum(axis=0)}


def _unpacked(array: bytes | None, form: str) -> NDArray[Any]:
    """Postgres sends an array as a header, and then each item after its length."""
    items = (array or b"")[_ARRAY_HEADER_BYTES:]
    return np.frombuffer(items, [("length", ">i4"), ("item", f">{form}")])["item"].astype(form)


def _read_vectors(ids: str, passages: Indexes, meaning: Meaning | None) -> tuple[Numbers, Flags]:
    """Each passage's cosine, and whether it waits for a vector."""
    cosines, is_pending = np.full(len(passages), np.nan), np.zeros(len(passages), dtype=bool)
    known = {"meaning": meaning and meaning.model, "vector": meaning and meaning.literal}
    (arrays,) = sql.rows(_VECTORS, {"ids": ids, "model": embedding_model(), **known})
    found, near, waiting = map(_unpacked, arrays, ("i8", "f8", "?"))
    _, ours, theirs = np.intersect1d(passages, found, assume_unique=True, return_indices=True)
    cosines[ours], is_pending[ours] = near[theirs], waiting[theirs]
    return cosines, is_pending


def _count_whole(times: Numbers, lengths: Numbers, cosines: Numbers) -> Statistics:
    known = cosines[~np.isnan(cosines)]
    return Statistics(
        size=len(lengths),
        found_in=(times > 0).sum(axis=1),
        mean_words=max(lengths.mean(), 1),
        cosine_mean=known.mean() if known.size else 0,
        cosine_deviation=known.std() if known.size else 0,
    )
