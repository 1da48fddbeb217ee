"""The texts that compete for a query, as columns."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any
from uuid import UUID

import numpy as np
from numpy.typing import NDArray

from agents_memory.models import Passage
from agents_memory.search.candidates import CandidateFinder
from agents_memory.search.columns import Flags, Indexes, PassageColumns, read_cosines, read_passages
from agents_memory.search.corpus import Corpus
from agents_memory.search.query import Query
from agents_memory.search.query_vector import QueryEmbedder
from agents_memory.search.statistics import Numbers, Statistics, count_corpus

# BM25's constants. Long turns say more, so length counts for less than is usual.
K1, B = 1.2, 0.3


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
    can_be_hit: Flags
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
        """A number for each turn's thread and seq, and the order that sorts these."""
        places = np.where(self.is_turn, _place(self.thread, self.seq), -1)
        return places, np.argsort(places)

    @cached_property
    def _later(self) -> dict[int, Indexes]:
        """What `shifted` has worked out so far."""
        return {}

    def fact_id(self, entry: int) -> UUID:
        return UUID(bytes=self.fact[entry].tobytes())

    def find_fact(self, fact: UUID) -> int | None:
        return next(iter(np.flatnonzero(self.fact == np.void(fact.bytes)).tolist()), None)

    def find_turns(self, threads: Indexes, seqs: Indexes) -> Indexes:
        """The entry for each, or -1."""
        places = _place(threads, seqs)
        known, order = self._places
        found = order[np.searchsorted(known, places, sorter=order).clip(max=len(self) - 1)]
        return np.where((known[found] == places) & self.is_turn[found], found, -1)

    def shifted(self, values: Numbers, turns: int) -> Numbers:
        """For each turn, the value of the one that many turns later, or 0."""
        if turns not in self._later:
            later = self.find_turns(self.thread, self.seq + turns)
            self._later[turns] = np.where(self.is_turn, later, -1)
        found = self._later[turns]
        return np.where(found >= 0, values.take(found, axis=-1), 0)


def _place(threads: Indexes, seqs: Indexes) -> Indexes:
    return (threads << 32) + seqs


def gather(
    corpus: Corpus, query: Query, embedder: QueryEmbedder, *, is_exact: bool
) -> tuple[Statistics, Pool | None]:
    """There is no pool if nothing could match."""
    statistics, listing = None, corpus.listing
    if not corpus.is_small:
        statistics = count_corpus(corpus, query, embedder.vector, is_exact=is_exact)
        listing = CandidateFinder(corpus, query, embedder.vector, statistics, is_exact).find()
    passages = read_passages(listing.ids, query)
    if passages is None:
        return statistics or Statistics(0, np.zeros(len(query.terms)), 1, 0, 0), None
    cosines, is_pending = read_cosines(passages.id, embedder.vector)
    statistics = statistics or _count_whole(passages, cosines)
    can_be_hit = ~np.isin(passages.id, listing.filtered_out)
    if corpus.hit_filter.only_current:
        can_be_hit &= passages.is_current
    return statistics, _one_entry_per_text(passages, statistics, cosines, can_be_hit, is_pending)


def _count_whole(passages: PassageColumns, cosines: Numbers) -> Statistics:
    known = cosines[~np.isnan(cosines)]
    return Statistics(
        size=len(passages.id),
        found_in=np.count_nonzero(passages.term_counts, axis=1).astype(float),
        mean_words=max(passages.word_count.mean(), 1),
        cosine_mean=known.mean() if known.size else 0,
        cosine_deviation=known.std() if known.size else 0,
    )


def _one_entry_per_text(
    passages: PassageColumns,
    statistics: Statistics,
    cosines: Numbers,
    can_be_hit: Flags,
    is_pending: Flags,
) -> Pool:
    counts = passages.term_counts
    saturation = K1 * (1 - B + B * passages.word_count / statistics.mean_words)
    bm25 = statistics.rarity @ (counts * (K1 + 1) / (counts + saturation))

    # Sorted by text, with each text's best passage first.
    text = passages.text_id << 8 | passages.kind.view(np.uint8)
    order = np.lexsort((-(bm25 + 10 * np.nan_to_num(cosines)), -passages.literal_count, text))
    text_starts = np.flatnonzero(np.append(True, np.diff(text[order])))
    best = order[text_starts]

    def greatest(values: Any) -> Any:
        """For each text, over its passages."""
        if len(best) == len(order):
            return values.take(best, axis=-1)
        return np.fmax.reduceat(values.take(order, axis=-1), text_starts, axis=-1)

    return Pool(
        statistics=statistics,
        passage=passages.id[best],
        kind=passages.kind[best],
        thread=passages.thread[best],
        seq=passages.seq[best],
        fact=passages.fact[best],
        is_user=passages.is_user[best],
        is_named=passages.is_named[best],
        seconds=passages.seconds[best],
        word_count=greatest(passages.word_count),
        has_question=greatest(passages.has_question),
        can_be_hit=can_be_hit[best],
        is_pending=greatest(is_pending),
        has_term=greatest(counts) > 0,
        bm25=greatest(bm25),
        literal_count=greatest(passages.literal_count),
        cosine=greatest(cosines),
    )
