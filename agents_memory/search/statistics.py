"""How rare each word is in a scope, and how near its vectors lie to a query's."""

import threading
import time
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from pgvector import HalfVector

from agents_memory.search.embedders import Vectors
from agents_memory.search.query import Query, Term, any_of
from agents_memory.search.query_vector import Meaning
from agents_memory.search.corpus import Scope

Numbers = NDArray[np.float64]

# A scope with more passages than this is sampled, and searched through the indexes alone.
MOST_SCANNED = 20_000
SAMPLED_TEXTS, SAMPLED_VECTORS = 5000, 1000
# A word that the sample has less often than this is counted in the index instead.
FEWEST_SAMPLED = 4
SKETCHES_KEPT = 16
# A sketch is used for this many times as long as it took to make.
SKETCH_LIFE = 300


@dataclass
class Statistics:
    """Of the searched scope alone, so they never cross an integration."""

    size: int
    # For each term, the number of passages that have it.
    found_in: Numbers
    mean_words: float
    cosine_mean: float
    cosine_deviation: float
    # Passages for each conversation. None where the pool is the whole scope, and shows them all.
    thread_length: float | None = None

    @property
    def rarity(self) -> Numbers:
        return rarity(self.found_in, self.size)

    @property
    def thread_rarity(self) -> Numbers | None:
        """Among conversations, as if each word were spread evenly over them."""
        if self.thread_length is None:
            return None
        threads = self.size / self.thread_length
        return rarity(
            threads * (1 - (1 - self.found_in / self.size) ** self.thread_length), threads
        )


def rarity(found_in: Numbers, among: float) -> Numbers:
    return np.log(1 + (among - found_in + 0.5) / (found_in + 0.5))


@dataclass
class _Sketch:
    """A sample of a large scope. It weighs words, and never decides what is found."""

    size: int
    sampled: int
    mean_words: float
    thread_length: float
    found_in: dict[str, int]
    vectors: Vectors
    expires: float

    def times_sampled(self, term: Term) -> int:
        forms = [self.found_in.get(form, 0) for form in (term.stem, *term.spellings)]
        if term.is_prefix:
            forms += [n for word, n in self.found_in.items() if word.startswith(term.folded)]
        return max(forms)


_sketches: dict[object, _Sketch] = {}
_sketching = threading.Lock()


def count_scope(
    scope: Scope, query: Query, meaning: Meaning | None, *, is_exact: bool
) -> Statistics:
    sketch = _sketch_of(scope, meaning.model if meaning else None)
    is_sampled = sketch.size > MOST_SCANNED and not is_exact
    sampled = np.array([sketch.times_sampled(term) for term in query.terms]) * is_sampled
    found_in = sampled * sketch.size / max(sketch.sampled, 1)
    if (rare := np.flatnonzero(sampled < FEWEST_SAMPLED)).size:
        patterns = [query.terms[n].pattern for n in rare]
        found_in[rare] = _count_matches(scope, patterns)
    cosines = sketch.vectors @ meaning.vector if meaning and sketch.vectors.size else np.zeros(1)
    return Statistics(
        size=max(sketch.size, int(found_in.max())),
        found_in=found_in,
        mean_words=sketch.mean_words,
        cosine_mean=float(cosines.mean()),
        cosine_deviation=float(cosines.std()) or 0.1,
        thread_length=sketch.thread_length,
    )


def _count_matches(scope: Scope, patterns: list[str]) -> list[int]:
    named = {f"term{n}": pattern for n, pattern in enumerate(patterns)}
    counts = ", ".join(f"count(*) FILTER (WHERE terms @@ %({name})s::tsquery)" for name in named)
    matching = f"SELECT terms FROM {scope.table} WHERE terms @@ %(any)s::tsquery"
    (found,) = scope.rows(f"SELECT {counts} FROM ({matching}) p", any=any_of(patterns), **named)
    return list(found)


def _sketch_of(scope: Scope, model: str | None) -> _Sketch:
    key = (scope.table, str(scope.values), model)
    with _sketching:
        for expired in [
            each for each, kept in _sketches.items() if kept.expires < time.monotonic()
        ]:
            del _sketches[expired]
        sketch = _sketches.get(key)
    if sketch is None:
        sketch = _make_sketch(scope, model)
        with _sketching:
            _sketches[key] = sketch
            if len(_sketches) > SKETCHES_KEPT:
                del _sketches[next(iter(_sketches))]
    return sketch


def _make_sketch(scope: Scope, model: str | None) -> _Sketch:
    began = time.monotonic()
    ((size,),) = scope.rows(f"SELECT count(*) FROM {scope.table}")
    share = min(SAMPLED_TEXTS / max(size, 1), 1)
    ((sampled, openings, mean_words, found_in, vectors),) = scope.rows(
        f"""
        WITH sample AS MATERIALIZED (
            SELECT id, word_count, terms, seq = 1 AND start = 0 AS opens FROM {scope.table}
            WHERE hashint8(id) & 16777215 < %(below)s
        )
        SELECT count(*), count(*) FILTER (WHERE opens), avg(word_count)::float8, (
            SELECT json_object_agg(word, times) FROM (
                SELECT word, count(*) AS times FROM sample, unnest(tsvector_to_array(terms)) word
                WHERE %(has_words)s GROUP BY word HAVING count(*) >= {FEWEST_SAMPLED}
            ) counted
        ), (
            SELECT array_agg(halfvec_send(vector)) FROM search_embeddings
            WHERE model = %(model)s AND passage_id = ANY(ARRAY(
                SELECT id FROM sample ORDER BY hashint8(-id) LIMIT {SAMPLED_VECTORS}
            ))
        ) FROM sample
        """,
        below=int(share * 2**24),
        has_words=size > MOST_SCANNED,
        model=model or "-",
    )
    known = [HalfVector.from_binary(vector).to_numpy() for vector in vectors or ()]
    now = time.monotonic()
    # While few have vectors, their spread is soon out of date.
    life = SKETCH_LIFE if model is None or len(known) > SAMPLED_VECTORS // 4 else 10
    matrix = np.array(known, dtype=np.float32)
    length, expires = max(sampled, 1) / max(openings, 1), now + life * (now - began)
    return _Sketch(size, sampled, mean_words or 1, length, found_in or {}, matrix, expires)
