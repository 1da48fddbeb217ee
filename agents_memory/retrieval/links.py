"""The two signals that follow facts: back to the turns that said them, and on through names."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from django.db.models import QuerySet, TextField
from django.db.models.functions import Cast, Left

from agents_memory.models import Passage, Statement
from agents_memory.retrieval.candidates import Numbers
from agents_memory.retrieval.english import FUNCTION_WORDS
from agents_memory.retrieval.measures import Matches
from agents_memory.retrieval.pool import Pool
from agents_memory.retrieval.query import Query
from agents_memory.retrieval.words import lexeme, words

FOLLOWED_FACTS = 30
STARTING_FACTS = 4
MOST_NAMES = 4
MOST_LINKED = 500


@dataclass
class Links:
    pool: Pool
    # How well each entry fits by its own words and meaning.
    fit: Numbers

    @cached_property
    def _entries(self) -> dict[str, int]:
        return {fact: entry for entry, fact in enumerate(self.pool.fact) if fact}

    @cached_property
    def _best(self) -> dict[str | None, int]:
        facts = np.flatnonzero(self.pool.kind == Passage.Kind.FACT.value)
        return {self.pool.fact[n]: n for n in facts[np.argsort(-self.fit[facts])][:FOLLOWED_FACTS]}

    @cached_property
    def _statements(self) -> list[tuple[str, int | None, int, str, list[str], str | None, str]]:
        said = Statement.objects.filter(fact__in=list(self._best)).order_by()
        return list(
            said.values_list(
                Cast("fact", TextField()),
                "thread",
                "turn__seq",
                Left("fact__text", 300),
                "fact__entities",
                "user",
                Cast("fact__superseded_by", TextField()),
            )
        )

    def handed_on(self, values: Numbers) -> Numbers:
        """Each fact's value goes to its turns and to the fact that replaced it, if greater."""
        greatest = values.copy()
        successors = {row[0]: row[-1] for row in self._statements if row[-1]}
        for earlier in successors:
            latest = earlier
            while latest in successors:
                latest = successors[latest]
            if (entry := self._entries.get(latest)) is not None:
                greatest[entry] = max(greatest[entry], values[self._best[earlier]])
        cited = [
            (self._best[fact], thread << 32 | seq)
            for fact, thread, seq, *_ in self._statements
            if thread and seq
        ]
        if cited:
            facts, places = np.array(cited).T
            turns = self.pool.find_turns(places)
            np.maximum.at(greatest, turns[turns >= 0], values[facts[turns >= 0]])
        return greatest

    def by_graph(self, scope: QuerySet[Passage], query: Query) -> Numbers:
        """The fit of another fact with which it shares a name: "Priya is my manager"."""
        gain = np.zeros(len(self.pool))
        usable = [f for f, n in self._best.items() if self.pool.is_wanted[n] and self.fit[n] > 0]
        starts = {
            (self._best[fact], name): None
            for fact, _, _, text, entities, user, _ in self._statements
            if fact in usable[:STARTING_FACTS]
            for name in _names(text, entities, user, query)
        }
        if not starts:
            return gain
        names = list(dict.fromkeys(name for _, name in starts))
        linked = scope.filter(Matches(*names), kind=Passage.Kind.FACT, fact__closed_at=None)
        rows = list(
            linked.values_list(Cast("fact", TextField()), *map(Matches, names))[:MOST_LINKED]
        )
        for start, name in starts:
            having = {self._entries.get(row[0]) for row in rows if row[1 + names.index(name)]}
            if others := [entry for entry in having if entry not in (None, start)]:
                # A name that many facts share says less about each.
                lent = self.fit[start] / len(others) ** 0.25
                has = self.pool.has_term
                goes_further = (has[:, others] & ~has[:, [start]]).any(axis=0)
                gain[others] = np.maximum(gain[others], lent * np.where(goes_further, 1, 0.5))
        return gain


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
