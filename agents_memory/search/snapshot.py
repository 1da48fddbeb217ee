"""Some passages as they were at one moment, held in memory to be ranked."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import reduce
from typing import Self

import numpy as np
from django.utils.functional import cached_property

from agents_memory.common.models_in_use import embedding_model
from agents_memory.search import columns
from agents_memory.search.columns import Listing, Numbers, PassageColumns
from agents_memory.search.embedders import Vectors
from agents_memory.search.memo import Memo
from agents_memory.search.postings import Flags, Indexes, Postings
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
    # For each text. Only a fact ever stops being.
    is_current: Flags
    # The Unix time at which the next of its facts expires, and this stops being true.
    holds_until: float
    # A row for each passage, which is NaN while it has no vector.
    vectors: Vectors
    has_vector: Flags
    # Whether a passage waits for its vector.
    is_pending: Flags
    memo: Memo

    @classmethod
    def read(cls, listing: Listing, earlier: "Snapshot | None" = None) -> Self:
        """Only the passages that `earlier` lacks are read."""
        parts: list[tuple[PassageColumns, Postings]] = []
        missing = listing.ids
        if earlier:
            stays, missing = _compare(earlier.passages, listing)
            parts.append((earlier.passages[stays], earlier.postings.keeping(stays)))
        portions = list(_in_portions(missing)) or ([] if parts else [missing])
        passages, postings = _joined([*parts, *map(columns.read_passages, portions)])
        texts = Texts(passages)
        has_vector = np.zeros(len(passages), dtype=bool)
        vectors = np.empty((len(passages), earlier.vectors.shape[1] if earlier else 0), np.float32)
        if earlier:
            kept = np.count_nonzero(stays)
            # With its default mode, `take` would copy them twice.
            earlier.vectors.take(np.flatnonzero(stays), axis=0, out=vectors[:kept], mode="clip")
            vectors[kept:], has_vector[:kept] = np.nan, earlier.has_vector[stays]
        is_current, holds_until = _current(texts)
        return cls(
            passages=passages,
            postings=postings,
            texts=texts,
            is_current=is_current,
            holds_until=holds_until,
            vectors=vectors,
            has_vector=has_vector,
            is_pending=np.zeros_like(has_vector),
            memo=Memo(),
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


def _compare(passages: PassageColumns, listing: Listing) -> tuple[Flags, Indexes]:
    """Whether each is still listed in the same revision, and the ids that are listed besides."""
    _, ours, theirs = np.intersect1d(passages.id, listing.ids, True, return_indices=True)
    is_same = passages.revision[ours] == listing.revisions[theirs]
    stays = np.zeros(len(passages), dtype=bool)
    stays[ours] = is_same
    return stays, np.delete(listing.ids, theirs[is_same])


def _joined(parts: list[tuple[PassageColumns, Postings]]) -> tuple[PassageColumns, Postings]:
    (first, postings), *later = parts
    count = len(first)
    for passages, more in later:
        postings, count = postings.followed_by(more, first_row=count), count + len(passages)
    return PassageColumns.joined([passages for passages, _ in parts]), postings


def _current(texts: Texts) -> tuple[Flags, float]:
    """Whether each text is, and until when all of those stay so."""
    is_current, facts = np.ones(len(texts), dtype=bool), texts.fact[texts.facts]
    if not facts.size:
        return is_current, np.inf
    places, first_expiry = columns.read_current_facts(facts)
    is_current[np.delete(texts.facts, places)] = False
    return is_current, first_expiry
