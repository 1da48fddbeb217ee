"""Finds the runs that two sequences share, in order, the longest first.

It chooses as difflib does. But difflib compares each item with every copy of it, again for each
run, which is cubic where one item keeps coming back. This compares hashes of whole windows.
"""

from bisect import bisect_left
from collections.abc import Hashable, Sequence
from itertools import accumulate
from typing import NamedTuple

_BASE, _MODULUS = 0x5DEECE66D_F4A7C15, 2**61 - 1
# After so many rounds, a run need only be half as long as the longest. That bounds the rounds.
EXACT_ROUNDS = 8


class Run(NamedTuple):
    """Where it starts in each sequence."""

    first: int
    second: int
    size: int


class _Side:
    """A sequence in which each stretch of items that the other lacks is one item."""

    def __init__(self, items: Sequence[Hashable], codes: dict[Hashable, int], filler: int) -> None:
        coded = [codes.get(item, filler) for item in items]
        self.places = [
            at for at, code in enumerate(coded) if code != filler or coded[at - 1] != filler
        ]
        self.codes = [coded[at] for at in self.places]
        self._hashes = list(
            accumulate(self.codes, lambda hash, code: (hash * _BASE + code) % _MODULUS, initial=0)
        )

    def windows(self, stretch: range, size: int) -> list[int]:
        """The hash of each `size` items in a row."""
        shift = pow(_BASE, size, _MODULUS)
        hashes = self._hashes[stretch.start : stretch.stop + 1]
        pairs = zip(hashes, hashes[size:], strict=False)
        return [(after - before * shift) % _MODULUS for before, after in pairs]


def shared_runs(first: Sequence[Hashable], second: Sequence[Hashable]) -> list[Run]:
    """Of runs that are equally long, the earliest is taken."""
    codes = {item: code for code, item in enumerate(set(first) & set(second), start=2)}
    one, other = _Side(first, codes, filler=0), _Side(second, codes, filler=1)
    runs = _runs(one, other, range(len(one.codes)), range(len(other.codes)), round_number=1)
    return [Run(one.places[run.first], other.places[run.second], run.size) for run in runs]


def _runs(one: _Side, other: _Side, here: range, there: range, round_number: int) -> list[Run]:
    def is_too_long(size: int) -> bool:
        return set(one.windows(here, size)).isdisjoint(other.windows(there, size))

    most = min(len(here), len(there))
    if not most or is_too_long(1):
        return []
    size = bisect_left(range(1, most), True, key=is_too_long) if is_too_long(most) else most
    if round_number > EXACT_ROUNDS:
        size = (size + 1) // 2

    runs = []
    start, other_start = here.start, there.start
    for run in _runs_from(size, one, other, here, there):
        before = range(start, run.first), range(other_start, run.second)
        runs += [*_runs(one, other, *before, round_number + 1), run]
        start, other_start = run.first + run.size, run.second + run.size
    after = range(start, here.stop), range(other_start, there.stop)
    return runs and runs + _runs(one, other, *after, round_number + 1)


def _runs_from(size: int, one: _Side, other: _Side, here: range, there: range) -> list[Run]:
    """Each next run of at least this size."""
    # For each window, where it is in the other sequence, the earliest last.
    copies: dict[int, list[int]] = {}
    for at, window in reversed(list(enumerate(other.windows(there, size), there.start))):
        copies.setdefault(window, []).append(at)

    runs = []
    start, other_start = here.start, there.start
    for at, window in enumerate(one.windows(here, size), here.start):
        places = copies.get(window, [])
        while places and places[-1] < other_start:
            places.pop()
        if at < start or not places:
            continue
        start, other_start = at, places[-1]
        while (
            start < here.stop
            and other_start < there.stop
            and one.codes[start] == other.codes[other_start]
        ):
            start, other_start = start + 1, other_start + 1
        if start > at:  # or else only the hashes were equal
            runs.append(Run(at, places[-1], start - at))
    return runs
