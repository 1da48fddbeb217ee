"""The two signals that follow facts: back to the turns that said them, and on through names."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Any

import numpy as np
from django.utils.functional import cached_property
from numpy.typing import NDArray

from agents_memory.models import Passage
from agents_memory.search.columns import Numbers
from agents_memory.search.pool import Pool
from agents_memory.search.postings import Indexes
from agents_memory.search.query import Query
from agents_memory.search.stated_facts import ABSENT, Name, StatedFact, read_stated_facts
from agents_memory.search.words import lexeme

FOLLOWED_FACTS = 30
STARTING_FACTS = 4
MOST_NAMES = 4


@dataclass
class Links:
    pool: Pool
    # How well each entry fits by its own words and meaning.
    fit: Numbers

    @cached_property
    def _best(self) -> dict[int, StatedFact]:
        """By entry, and the best first."""
        facts = self.pool.texts.facts
        best = facts[np.argsort(-self.fit[facts])][:FOLLOWED_FACTS]
        read = partial(read_stated_facts, self.pool.texts)
        return self.pool.snapshot.memo.each("stated facts", best.tolist(), read)

    @cached_property
    def _links(self) -> tuple[Indexes, Indexes]:
        """Pairs of entries: a fact, and a turn that said it or the fact that replaced it."""
        pairs = [(entry, turn) for entry, fact in self._best.items() for turn in fact.turns]
        pairs += self._links_to_successors()
        facts, linked = np.array(pairs, dtype=np.intp).reshape(-1, 2).T
        return facts, linked

    def _links_to_successors(self) -> Iterator[tuple[int, int]]:
        successors = {n: f.successor for n, f in self._best.items() if f.successor is not None}
        for earlier in successors:
            latest = earlier
            while latest in successors:
                latest = successors[latest]
            if latest != ABSENT:
                yield earlier, latest

    def propagate(self, values: NDArray[Any]) -> NDArray[Any]:
        """Each fact's value goes to its turns and to the fact that replaced it, if greater."""
        greatest, (facts, linked) = values.copy(), self._links
        np.maximum.at(greatest, linked, values[facts])
        return greatest

    def by_graph(self, query: Query) -> Numbers:
        """The fit of another fact with which it shares a name: "Priya is my manager"."""
        gain = np.zeros(len(self.pool))
        usable = (n for n in self._best if self.pool.can_be_hit[n] and self.fit[n] > 0)
        starts = {
            (entry, name)
            for entry in islice(usable, STARTING_FACTS)
            for names in self._best[entry].names
            for name in _not_asked_about(names, query)
        }
        if not starts:
            return gain
        facts_naming = self.pool.snapshot.memo.each(
            "facts naming", {name for _, name in starts}, self._current_facts_naming
        )
        has_term = self.pool.has_term
        for start, name in starts:
            if others := list(facts_naming[name] - {start}):
                # A name that many facts share says less about each.
                lent = self.fit[start] / len(others) ** 0.25
                adds_a_term = (has_term[:, others] & ~has_term[:, [start]]).any(axis=0)
                gain[others] = np.maximum(gain[others], np.where(adds_a_term, lent, lent / 2))
        return gain

    def _current_facts_naming(self, names: list[str]) -> dict[str, set[int]]:
        snapshot, texts = self.pool.snapshot, self.pool.texts
        among = (snapshot.is_current & texts.is_kind(Passage.Kind.FACT))[texts.entry_of]
        return {
            name: set(texts.entry_of[snapshot.rows_matching(name, among=among)].tolist())
            for name in names
        }


def _not_asked_about(names: list[Name], query: Query) -> list[str]:
    """As tsqueries."""
    new = (
        " <-> ".join(lexeme(word.folded) for word in name)
        for name in names
        if not all(any(term.matches(word) for term in query.terms) for word in name)
    )
    return list(dict.fromkeys(new))[:MOST_NAMES]
