"""An inverted index in memory: for each term, the rows that have it."""

from bisect import bisect_left
from dataclasses import dataclass
from itertools import compress
from typing import Self

import numpy as np
from numpy.typing import NDArray

Indexes = NDArray[np.intp]
Flags = NDArray[np.bool_]

_LAST_CHARACTER = "\U0010ffff"
_BYTES_PER_TERM = 70


@dataclass(frozen=True)
class Postings:
    # In order. Term n has the postings from `starts[n]` up to `starts[n + 1]`.
    terms: list[str]
    starts: Indexes
    # For each posting: its row, how often the term is there, and whether ever with a capital.
    rows: NDArray[np.int32]
    counts: NDArray[np.uint16]
    is_capitalised: Flags

    @classmethod
    def parse(cls, tsvectors: str, lengths: Indexes) -> Self:
        """From the rows' tsvectors in one text, `'tea':3,9B 'two':1`, and how many each has."""
        found = tsvectors.split("'")[1::2]  # search.words makes no term with a quote in it
        terms = sorted(set(found))
        number_of = dict(zip(terms, range(len(terms)), strict=True))
        numbers = np.fromiter(map(number_of.__getitem__, found), np.int32, len(found))
        characters = np.frombuffer(tsvectors.encode(), np.uint8)
        quotes = np.flatnonzero(characters == ord("'"))

        def among_positions(character: str) -> NDArray[np.intp]:
            """How often it follows each term."""
            places = np.searchsorted(quotes, np.flatnonzero(characters == ord(character)))
            return np.bincount(places, minlength=len(quotes) + 1)[2::2]

        order = np.argsort(numbers, kind="stable")
        return cls(
            terms,
            _starts(np.bincount(numbers, minlength=len(terms))),
            np.repeat(np.arange(len(lengths), dtype=np.int32), lengths)[order],
            (among_positions(",") + 1).astype(np.uint16)[order],
            (among_positions("B") > 0)[order],
        )

    def keeping(self, stays: Flags) -> Self:
        """Only these rows, numbered anew. A term that none has goes, since it may be erased."""
        if stays.all():
            return self
        is_kept = stays.take(self.rows)
        left = np.diff(np.searchsorted(np.flatnonzero(~is_kept), self.starts))
        sizes = np.diff(self.starts) - left
        return type(self)(
            list(compress(self.terms, sizes.tolist())),
            _starts(sizes[sizes > 0]),
            (np.cumsum(stays, dtype=np.int32) - 1).take(self.rows[is_kept]),
            self.counts[is_kept],
            self.is_capitalised[is_kept],
        )

    def followed_by(self, other: "Postings", *, first_row: int) -> Self:
        """The other's rows are numbered from `first_row`. Ours are copied, and not sorted again."""
        places = np.array([bisect_left(self.terms, term) for term in other.terms], dtype=np.intp)
        is_known = np.array([term in self for term in other.terms], dtype=bool)
        sizes, added = np.diff(self.starts), np.diff(other.starts)
        sizes[places[is_known]] += added[is_known]
        before = np.repeat(self.starts[places + is_known], added)
        return type(self)(
            sorted([*self.terms, *compress(other.terms, (~is_known).tolist())]),
            _starts(np.insert(sizes, places[~is_known], added[~is_known])),
            np.insert(self.rows, before, other.rows + first_row),
            np.insert(self.counts, before, other.counts),
            np.insert(self.is_capitalised, before, other.is_capitalised),
        )

    @property
    def nbytes(self) -> int:
        arrays = (self.starts, self.rows, self.counts, self.is_capitalised)
        return sum(each.nbytes for each in arrays) + _BYTES_PER_TERM * len(self.terms)

    def __contains__(self, term: str) -> bool:
        number = bisect_left(self.terms, term)
        return self.terms[number : number + 1] == [term]

    def of(self, term: str) -> slice:
        return self._between(term, f"{term}\0")

    def of_prefix(self, prefix: str) -> slice:
        return self._between(prefix, prefix + _LAST_CHARACTER)

    def _between(self, first: str, end: str) -> slice:
        return slice(*(self.starts[bisect_left(self.terms, each)] for each in (first, end)))


def _starts(sizes: Indexes) -> Indexes:
    return np.append(0, np.cumsum(sizes))
