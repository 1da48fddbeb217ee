"""Reads what ranking needs of each passage, as one array for each column.

The numbers come packed, since converting thousands of rows would take longer than the query.
"""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from agents_memory.common.models_in_use import embedding_model
from agents_memory.common.sql import array, rows
from agents_memory.search.query import Query, any_of
from agents_memory.search.query_vector import QueryVector
from agents_memory.search.sql import CURRENT_FACTS
from agents_memory.search.statistics import Numbers
from agents_memory.search.words import lexeme

Indexes = NDArray[np.intp]
Flags = NDArray[np.bool_]

# What a prefix or another spelling counts for, beside one occurrence of the word itself.
LOOSE_MATCH = 0.5
_OCCURRENCES = re.compile(r"'([^']+)':(\S+)")
_ARRAY_HEADER_BYTES = 20
_POSTGRES_EPOCH = 946_684_800

_PASSAGES = f"""
    SELECT
        array_send(array_agg(id)),
        array_send(array_agg(
            coalesce(turn_id, digest_id, summary_id, uuid_hash_extended(fact_id, 0))
        )),
        array_send(array_agg(kind::"char")),
        array_send(array_agg(coalesce(thread_id, 0))),
        array_send(array_agg(coalesce(seq, 0))),
        array_send(array_agg(coalesce(fact_id, '00000000-0000-0000-0000-000000000000'))),
        array_send(array_agg(at)),
        array_send(array_agg(word_count)),
        array_send(array_agg(role IS NOT DISTINCT FROM 'user')),
        array_send(array_agg(coalesce(speaker = ANY(%(speakers)s::text[]), false))),
        array_send(array_agg(has_question)),
        array_send(array_agg(fact_id IS NULL OR coalesce(
            (SELECT true FROM ({CURRENT_FACTS}) fact WHERE fact.id = passage.fact_id), false
        ))),
        array_agg(CASE WHEN terms @@ %(any_stem)s::tsquery
            THEN ts_filter(setweight(terms, 'A', %(stems)s::text[]), '{{a}}')::text END)
    FROM search_passages passage WHERE id = ANY(%(ids)s::bigint[])
"""
# The function, where `@@` would do, keeps Postgres from the index of every integration's words.
_MATCHES = """
    SELECT number - 1, array_send(array_agg(id))
    FROM search_passages, unnest(%s::text[]::tsquery[]) WITH ORDINALITY AS given (pattern, number)
    WHERE id = ANY(%s::bigint[]) AND ts_match_vq(terms, pattern) GROUP BY number
"""
_VECTORS = """
    SELECT
        array_send(array_agg(passage_id)),
        array_send(array_agg(
            CASE WHEN model = %(query_model)s THEN -(vector <#> %(vector)s::halfvec) ELSE 'NaN' END
        )),
        array_send(array_agg(
            coalesce(model <> %(model)s AND failed_with IS DISTINCT FROM %(model)s, false)
        ))
    FROM search_embeddings WHERE passage_id = ANY(%(ids)s::bigint[])
"""


@dataclass
class PassageColumns:
    id: Indexes
    # With `kind`, it tells which text the passage was cut from.
    text_id: Indexes
    # Its first letter.
    kind: NDArray[np.bytes_]
    thread: Indexes
    seq: Indexes
    fact: NDArray[np.void]
    seconds: Numbers
    word_count: Numbers
    is_user: Flags
    is_named: Flags
    has_question: Flags
    is_current: Flags
    # A row for each term of the query.
    term_counts: Numbers
    literal_count: Numbers


def read_passages(ids: list[int], query: Query) -> PassageColumns | None:
    """None if there are none, as when they were erased a moment ago."""
    stems = [term.stem for term in query.terms]
    values = {
        "ids": array(ids),
        "stems": stems,
        "any_stem": any_of(map(lexeme, stems)),
        "speakers": list(query.speakers),
    }
    ((*packed, occurrences),) = rows(_PASSAGES, values)
    if occurrences is None:
        return None
    columns = iter(packed)  # in the order of the query
    found = _unpack(next(columns), "i8")
    term_counts, literal_count = _count_patterns(found, query)
    _count_stems(term_counts, occurrences, stems)
    return PassageColumns(
        id=found,
        text_id=_unpack(next(columns), "i8"),
        kind=_unpack(next(columns), "S1"),
        thread=_unpack(next(columns), "i8"),
        seq=_unpack(next(columns), "i4").astype(np.intp),
        fact=_unpack(next(columns), "V16"),
        seconds=_unpack(next(columns), "i8") / 1e6 + _POSTGRES_EPOCH,
        word_count=_unpack(next(columns), "i4").astype(float),
        is_user=_unpack(next(columns), "?"),
        is_named=_unpack(next(columns), "?"),
        has_question=_unpack(next(columns), "?"),
        is_current=_unpack(next(columns), "?"),
        term_counts=term_counts,
        literal_count=literal_count,
    )


def _count_patterns(passages: Indexes, query: Query) -> tuple[Numbers, Numbers]:
    """For each passage: its loose matches of each term, and how many of the literals it has."""
    loose = {row: term.loose_pattern for row, term in enumerate(query.terms) if term.loose_pattern}
    patterns = [*loose.values(), *query.literals]
    matches = np.zeros((len(patterns), len(passages)))
    if patterns:
        for number, matching in rows(_MATCHES, [patterns, array(passages.tolist())]):
            matches[number] = np.isin(passages, _unpack(matching, "i8"))
    term_counts = np.zeros((len(query.terms), len(passages)))
    term_counts[list(loose)] = LOOSE_MATCH * matches[: len(loose)]
    return term_counts, matches[len(loose) :].sum(axis=0)


def _count_stems(term_counts: Numbers, occurrences: list[str | None], stems: list[str]) -> None:
    """An occurrence is a passage's tsvector, cut down to the query's stems: `'tea':3A,9A`."""
    row_of = {stem: row for row, stem in enumerate(stems)}
    for passage, found in enumerate(occurrences):
        if found:
            for stem, positions in _OCCURRENCES.findall(found):
                term_counts[row_of[stem], passage] = positions.count(",") + 1


def read_cosines(passages: Indexes, query_vector: QueryVector | None) -> tuple[Numbers, Flags]:
    """Each passage's cosine, or NaN, and whether it waits for a vector."""
    values = {
        "ids": array(passages.tolist()),
        "model": embedding_model(),
        "query_model": query_vector and query_vector.model,
        "vector": query_vector and query_vector.literal,
    }
    ((ids, stored_cosines, waiting),) = rows(_VECTORS, values)
    _, ours, theirs = np.intersect1d(
        passages, _unpack(ids, "i8"), assume_unique=True, return_indices=True
    )
    cosines = np.full(len(passages), np.nan)
    cosines[ours] = _unpack(stored_cosines, "f8")[theirs]
    is_pending = np.zeros(len(passages), dtype=bool)
    is_pending[ours] = _unpack(waiting, "?")[theirs]
    return cosines, is_pending


def _unpack(packed: bytes | None, dtype: str) -> NDArray[Any]:
    """Postgres sends an array as a header, and then each item after its length."""
    items = (packed or b"")[_ARRAY_HEADER_BYTES:]
    return np.frombuffer(items, [("length", ">i4"), ("item", f">{dtype}")])["item"].astype(dtype)
