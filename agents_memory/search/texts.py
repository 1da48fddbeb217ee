"""The turns, facts, digests and summaries that some passages were cut from, as columns."""

from typing import Any
from uuid import UUID

import numpy as np
from django.utils.functional import cached_property
from numpy.typing import NDArray

from agents_memory.models import Passage
from agents_memory.search.columns import Numbers, PassageColumns
from agents_memory.search.postings import Flags, Indexes


class Texts:
    """One entry for each. Nothing here depends on a query, so many queries share it."""

    def __init__(self, passages: PassageColumns) -> None:
        keys = passages.text_id << 8 | passages.kind.view(np.uint8)
        # The row of each entry's first passage, and the entry of each row.
        _, self._first, self.entry_of = np.unique(keys, return_index=True, return_inverse=True)
        self._further = np.flatnonzero(self._first[self.entry_of] != np.arange(len(keys)))
        self._later: dict[int, Indexes] = {}
        self.kind = passages.kind[self._first]
        self.thread = passages.thread[self._first]
        self.seq = passages.seq[self._first]
        self.fact = passages.fact[self._first]
        self.is_user = passages.is_user[self._first]
        self.speaker = passages.speaker[self._first]
        self.seconds = passages.seconds[self._first]
        self.word_count = self.greatest(passages.word_count)
        self.has_question = self.greatest(passages.has_question)
        self.is_turn = self.is_kind(Passage.Kind.TURN)
        self.facts = np.flatnonzero(self.is_kind(Passage.Kind.FACT))

    def __len__(self) -> int:
        return len(self._first)

    def greatest(self, of_passages: NDArray[Any]) -> NDArray[Any]:
        """For each text, over its passages."""
        values: NDArray[Any] = of_passages[self._first]
        np.fmax.at(values, self.entry_of[self._further], of_passages[self._further])
        return values

    def best_rows(self, scores: Numbers) -> Indexes:
        """The row of each text's passage that scores highest, or the first of several."""
        best = self._first.copy()
        entries, highest = self.entry_of[self._further], self.greatest(scores)
        wins = (scores[self._further] == highest[entries]) & (
            scores[best[entries]] < highest[entries]
        )
        best[entries[wins][::-1]] = self._further[wins][::-1]
        return best

    def is_kind(self, *kinds: str) -> Flags:
        letters = self.kind.view(np.uint8)
        return np.asarray(np.logical_or.reduce([letters == ord(kind[0]) for kind in kinds]))

    @cached_property
    def by_speaker(self) -> dict[str, Indexes]:
        entries: dict[str, list[int]] = {}
        for entry in np.flatnonzero(self.speaker).tolist():
            entries.setdefault(self.speaker[entry], []).append(entry)
        return {speaker: np.array(own) for speaker, own in entries.items()}

    @cached_property
    def conversations(self) -> tuple[Flags, Indexes]:
        """Whether each is a thread, and each entry's. What is not a turn is one by itself."""
        keys = np.where(self.is_turn, self.thread, -1 - np.arange(len(self)))
        distinct, conversation_of = np.unique(keys, return_inverse=True)
        return distinct > 0, conversation_of

    def fact_id(self, entry: int) -> UUID:
        return UUID(bytes=self.fact[entry].tobytes())

    def find_fact(self, fact: UUID) -> int | None:
        found = self.facts[self.fact[self.facts] == np.void(fact.bytes)]
        return next(iter(found.tolist()), None)

    def find_turns(self, threads: Indexes, seqs: Indexes) -> Indexes:
        """The entry for each, or -1."""
        places = _place(threads, seqs)
        known, order = self._places
        found = order[np.searchsorted(known, places, sorter=order).clip(max=len(self) - 1)]
        return np.where((known[found] == places) & self.is_turn[found], found, -1)

    def later(self, turns: int) -> Indexes:
        """For each turn, the entry of the one that many turns later, or -1."""
        if turns not in self._later:
            found = self.find_turns(self.thread, self.seq + turns)
            self._later[turns] = np.where(self.is_turn, found, -1)
        return self._later[turns]

    def shifted(self, values: NDArray[Any], turns: int) -> NDArray[Any]:
        """For each turn, the value of the one that many turns later, or 0."""
        return np.append(values, values.dtype.type(0)).take(self.later(turns))

    @cached_property
    def _places(self) -> tuple[Indexes, Indexes]:
        """A number for each turn's thread and seq, and the order that sorts these."""
        places = np.where(self.is_turn, _place(self.thread, self.seq), -1)
        return places, np.argsort(places)


def _place(threads: Indexes, seqs: Indexes) -> Indexes:
    return (threads << 32) + seqs
