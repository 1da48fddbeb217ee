"""The two signals that follow facts: back to the turns that said them, and on through names."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any
from uuid import UUID

import numpy as np
from numpy.typing import NDArray

from agents_memory.models import Passage
from agents_memory.search import sql
from agents_memory.search.columns import Numbers
from agents_memory.search.english import FUNCTION_WORDS
from agents_memory.search.pool import Pool
from agents_memory.search.postings import Indexes
from agents_memory.search.query import Query
from agents_memory.search.words import lexeme, words

FOLLOWED_FACTS = 30
STARTING_FACTS = 4
MOST_NAMES = 4


@dataclass
class Links:
    pool: Pool
    # How well each entry fits by its own words and meaning.
    fit: Numbers

    @cached_property
    def _best(self) -> dict[UUID, int]:
        facts = self.pool.texts.facts
        best = facts[np.argsort(-self.fit[facts])][:FOLLOWED_FACTS]
        return {self.pool.texts.fact_id(entry): entry for entry in best.tolist()}

    @cached_property
    def _stated(self) -> list[sql.StatedFact]:
        return self.pool.snapshot.stated_facts(self._best)

    @cached_property
    def _links(self) -> tuple[Indexes, Indexes]:
        """Pairs of entries: a fact, and a turn that said it or the fact that replaced it."""
        pairs = [*self._links_to_successors(), *self._links_to_turns()]
        facts, linked = np.array(pairs, dtype=np.intp).reshape(-1, 2).T
        return facts, linked

    def _links_to_successors(self) -> Iterator[tuple[int, int]]:
        successors = {fact.id: fact.superseded_by for fact in self._stated if fact.superseded_by}
        for earlier in successors:
            latest = earlier
            while latest in successors:
                latest = successors[latest]
            if (entry := self.pool.texts.find_fact(latest)) is not None:
                yield self._best[earlier], entry

    def _links_to_turns(self) -> Iterator[tuple[int, int]]:
        cited = [fact for fact in self._stated if fact.thread_id and fact.seq]
        threads = np.array([fact.thread_id for fact in cited], dtype=np.intp)
        seqs = np.array([fact.seq for fact in cited], dtype=np.intp)
        for fact, entry in zip(
            cited, self.pool.texts.find_turns(threads, seqs).tolist(), strict=True
        ):
            if entry >= 0:
                yield self._best[fact.id], entry

    def propagate(self, values: NDArray[Any]) -> NDArray[Any]:
        """Each fact's value goes to its turns and to the fact that replaced it, if greater."""
        greatest, (facts, linked) = values.copy(), self._links
        np.maximum.at(greatest, linked, values[facts])
        return greatest

    def by_graph(self, query: Query) -> Numbers:
        """The fit of another fact with which it shares a name: "Priya is my manager"."""
        gain = np.zeros(len(self.pool))
        usable = [f for f, n in self._best.items() if self.pool.can_be_hit[n] and self.fit[n] > 0]
        starts = {
            (self._best[fact.id], name)
            for fact in self._stated
            if fact.id in usable[:STARTING_FACTS]
            for name in _names(fact.text, fact.entities, fact.user, query)
        }
        if not starts:
            return gain
        facts_naming = self._current_facts_naming({name for _, name in starts})
        has_term = self.pool.has_term
        for start, name in starts:
            if others := list(facts_naming[name] - {start}):
                # A name that many facts share says less about each.
                lent = self.fit[start] / len(others) ** 0.25
                adds_a_term = (has_term[:, others] & ~has_term[:, [start]]).any(axis=0)
                gain[others] = np.maximum(gain[others], np.where(adds_a_term, lent, lent / 2))
        return gain

    def _current_facts_naming(self, names: set[str]) -> dict[str, set[int]]:
        snapshot, texts = self.pool.snapshot, self.pool.texts
        among = (self.pool.is_current & texts.is_kind(Passage.Kind.FACT))[texts.entry_of]
        return {
            name: set(texts.entry_of[snapshot.rows_matching(name, among=among)].tolist())
            for name in names
        }


def _names(text: str, entities: list[str], user: str | None, query: Query) -> list[str]:
    """As tsqueries. A fact that an agent wrote has no entities, so capitals stand in for them."""
    things = [list(words(entity)) for entity in entities if not (user and entity.startswith(user))]
    capitalised = [
        [word]
        for word in words(text)
        if text[word.start].isupper()
        and word.folded not in FUNCTION_WORDS
        and (word.start or not entities or any(word.folded == w.folded for t in things for w in t))
    ]
    new = (
        " <-> ".join(lexeme(word.folded) for word in name)
        for name in [*capitalised, *things]
        if not all(any(term.matches(word) for term in query.terms) for word in name)
    )
    return list(dict.fromkeys(new))[:MOST_NAMES]
