"""An inverted index in memory: for each term, the rows that have it."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress, repeat
from operator import contains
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
        pieces = tsvectors.split("'")  # search.words makes no term with a quote in it
        found, positions = pieces[1::2], pieces[2::2]
        terms = sorted(set(found))
        return cls._sorted(
            terms,
            _numbers(found, among=terms),
            np.repeat(np.arange(len(lengths), dtype=np.int32), lengths),
            np.fromiter(map(str.count, positions, repeat(",")), np.uint16, len(found)) + 1,
            np.fromiter(map(contains, positions, repeat("B")), np.bool_, len(found)),
        )

    @classmethod
    def joined(cls, parts: Sequence[tuple["Postings", Indexes]]) -> Self:
        """Each part comes with the new number of each of its rows, or -1 to leave it out."""
        terms = sorted({term for part, _ in parts for term in part.terms})
        columns = []
        for part, new_rows in parts:
            numbers = np.repeat(_numbers(part.terms, among=terms), np.diff(part.starts))
            rows = new_rows.astype(np.int32)[part.rows]
            own = (numbers, rows, part.counts, part.is_capitalised)
            columns.append([each[rows >= 0] for each in own] if -1 in new_rows else own)
        return cls._sorted(terms, *map(np.concatenate, zip(*columns, strict=True)))

    @classmethod
    def _sorted(cls, terms: list[str], numbers: Indexes, *columns: np.ndarray) -> Self:
        """Without the terms that no row has, which may be the words of an erased text."""
        sizes = np.bincount(numbers, minlength=len(terms))
        order = np.argsort(numbers, kind="stable")
        starts = np.append(0, np.cumsum(sizes[sizes > 0]))
        return cls(list(compress(terms, sizes.tolist())), starts, *(c[order] for c in columns))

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


def _numbers(terms: list[str], *, among: list[str]) -> Indexes:
    number_of = dict(zip(among, range(len(among)), strict=True))
    return np.fromiter(map(number_of.__getitem__, terms), np.intp, len(terms))
