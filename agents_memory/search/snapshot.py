"""Some passages as they were at one moment, held in memory to be ranked."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import Self

import numpy as np

from agents_memory.common.models_in_use import embedding_model
from agents_memory.search import columns
from agents_memory.search.columns import Listing, Numbers, PassageColumns
from agents_memory.search.embedders import Vectors
from agents_memory.search.postings import Flags, Indexes, Postings
from agents_memory.search.stated_facts import StatedFacts
from agents_memory.search.texts import Texts
from agents_memory.search.words import lexemes_of

# In one query. More would keep other threads waiting while its answer is taken apart.
READ_AT_ONCE = 1000
_BYTES_PER_PASSAGE = 400


@dataclass(frozen=True)
class Snapshot:
    """Threads share it, so a change makes a new one."""

    passages: PassageColumns
    postings: Postings
    texts: Texts
    # For each text, the Unix time until which it is current. Only a fact ever stops being.
    current_until: Numbers
    # A row for each passage, which is NaN while it has no vector.
    vectors: Vectors
    has_vector: Flags
    # Whether a passage waits for its vector.
    is_pending: Flags
    stated_facts: StatedFacts

    @classmethod
    def read(cls, listing: Listing, earlier: "Snapshot | None" = None) -> Self:
        """Only the passages that `earlier` lacks are read."""
        parts, missing = [], listing.ids
        if earlier:
            stays = _is_listed(earlier.passages, listing)
            parts.append((earlier.passages[stays], earlier.postings, stays))
            missing = np.setdiff1d(missing, earlier.passages.id[stays], assume_unique=True)
        for ids in list(_in_portions(missing)) or ([] if parts else [missing]):
            new, postings = columns.read_passages(ids)
            parts.append((new, postings, np.ones(len(new), dtype=bool)))
        passages = PassageColumns.joined([own for own, _, _ in parts])
        firsts = np.cumsum([0, *(len(own) for own, _, _ in parts)])
        renumbered = [
            (postings, np.where(is_kept, first + np.cumsum(is_kept) - 1, -1))
            for (_, postings, is_kept), first in zip(parts, firsts, strict=False)
        ]
        texts = Texts(passages)
        has_vector = np.zeros(len(passages), dtype=bool)
        vectors = np.empty((len(passages), earlier.vectors.shape[1] if earlier else 0), np.float32)
        if earlier:
            kept = np.count_nonzero(stays)
            earlier.vectors.compress(stays, axis=0, out=vectors[:kept])
            vectors[kept:], has_vector[:kept] = np.nan, earlier.has_vector[stays]
        return cls(
            passages,
            Postings.joined(renumbered),
            texts,
            _current_until(passages, texts),
            vectors,
            has_vector,
            np.zeros_like(has_vector),
            StatedFacts(texts),
        ).with_new_vectors()

    def with_new_vectors(self) -> Self:
        """A vector never changes once it is stored, so only those that it lacks are looked for."""
        model = embedding_model()
        if model is None or self.has_vector.all():
            return self
        vectors, has_vector = self.vectors, self.has_vector.copy()
        is_pending = np.zeros_like(has_vector)
        for ids in _in_portions(self.passages.id[~has_vector]):
            stored = columns.read_vectors(ids, model)
            is_pending[self.rows_of(stored.waiting)] = True
            if stored.ids.size:
                if not vectors.size:
                    vectors = np.full((len(self), stored.vectors.shape[1]), np.nan, np.float32)
                # Whoever reads these rows meanwhile gets NaN, as before, or the whole vector.
                rows = self.rows_of(stored.ids)
                vectors[rows], has_vector[rows] = stored.vectors, True
        return replace(self, vectors=vectors, has_vector=has_vector, is_pending=is_pending)

    def __len__(self) -> int:
        return len(self.passages)

    @property
    def nbytes(self) -> int:
        return self.vectors.nbytes + self.postings.nbytes + _BYTES_PER_PASSAGE * len(self)

    def rows_of(self, ids: Indexes) -> Indexes:
        return self._by_id[np.searchsorted(self.passages.id, ids, sorter=self._by_id)]

    def cosines(self, query: Vectors | None) -> Numbers:
        """NaN for a passage with no vector."""
        if query is None or not self.vectors.size:
            return np.full(len(self), np.nan)
        return (self.vectors @ query).astype(float)

    def rows_matching(self, phrase: str, *, among: Flags | None = None) -> Indexes:
        """Of a tsquery for one term, or for several in a row, whose order only Postgres knows."""
        each = [self.postings.rows[self.postings.of(term)] for term in lexemes_of(phrase)]
        rows: Indexes = reduce(np.intersect1d, each).astype(np.intp)
        if among is not None:
            rows = rows[among[rows]]
        if len(each) == 1 or not rows.size:
            return rows
        return self.rows_of(columns.read_matching(self.passages.id[rows], phrase))

    @cached_property
    def _by_id(self) -> Indexes:
        return np.argsort(self.passages.id)


def _in_portions(ids: Indexes) -> Iterator[Indexes]:
    return (ids[start : start + READ_AT_ONCE] for start in range(0, len(ids), READ_AT_ONCE))


def _is_listed(passages: PassageColumns, listing: Listing) -> Flags:
    """In the same revision."""
    _, ours, theirs = np.intersect1d(passages.id, listing.ids, True, return_indices=True)
    is_listed = np.zeros(len(passages), dtype=bool)
    is_listed[ours] = passages.revision[ours] == listing.revisions[theirs]
    return is_listed


def _current_until(passages: PassageColumns, texts: Texts) -> Numbers:
    until = np.full(len(texts), np.inf)
    until[texts.facts] = -np.inf
    rows = np.flatnonzero(until[texts.entry_of] < 0)
    if rows.size:
        current, expiries = columns.read_current_facts(passages.id[rows])
        _, ours, theirs = np.intersect1d(passages.id[rows], current, True, return_indices=True)
        until[texts.entry_of[rows[ours]]] = expiries[theirs]
    return until
