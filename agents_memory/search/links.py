"""The two signals that follow facts: back to the turns that said them, and on through names."""

from dataclasses import dataclass
from functools import cached_property
from uuid import UUID

import numpy as np

from agents_memory.common import sql
from agents_memory.models import Passage
from agents_memory.search.english import FUNCTION_WORDS
from agents_memory.search.pool import Indexes, Pool
from agents_memory.search.query import Query, any_of
from agents_memory.search.statistics import Numbers
from agents_memory.search.words import lexeme, words

FOLLOWED_FACTS = 30
STARTING_FACTS = 4
MOST_NAMES = 4
_STATEMENTS = """
    SELECT fact.id, said.thread_id, (SELECT seq FROM agent_turns WHERE id = said.turn_id),
        left(fact.text, 300), fact.entities, said.user_id, fact.superseded_by_id
    FROM agent_user_memories fact,
        LATERAL (SELECT * FROM agent_statements WHERE fact_id = fact.id LIMIT 200) said
    WHERE fact.id = ANY(%s::uuid[])
"""
_NAMING = """
    SELECT id, ARRAY(SELECT ts_match_vq(terms, pattern) FROM unnest(%s::tsquery[]) pattern),
        (SELECT closed_at IS NULL FROM agent_user_memories WHERE id = p.fact_id)
    FROM search_passages p WHERE id = ANY(%s::bigint[]) AND ts_match_vq(terms, %s::tsquery)
"""


@dataclass
class Links:
    pool: Pool
    # How well each entry fits by its own words and meaning.
    fit: Numbers

    @cached_property
    def _facts(self) -> Indexes:
        return np.flatnonzero(self.pool.is_kind(Passage.Kind.FACT))

    @cached_property
    def _best(self) -> dict[UUID, int]:
        best = self._facts[np.argsort(-self.fit[self._facts])][:FOLLOWED_FACTS]
        return {self.pool.fact_id(entry): entry for entry in best.tolist()}

    @cached_property
    def _statements(self) -> list[tuple[UUID, int | None, int, str, list[str], str | None, UUID]]:
        return sql.rows(_STATEMENTS, [sql.array(self._best)]) if self._best else []

    @cached_property
    def _heirs(self) -> tuple[Indexes, Indexes]:
        """Pairs of entries: a fact, and a turn that said it or the fact that replaced it."""
        successors = {row[0]: row[-1] for row in self._statements if row[-1]}
        pairs = []
        for earlier in successors:
            latest = earlier
            while latest in successors:
                latest = successors[latest]
            if (entry := self.pool.find_fact(latest)) is not None:
                pairs.append((self._best[earlier], entry))
        cited = [row for row in self._statements if row[1] and row[2]]
        places = np.array([(row[1] or 0) << 32 | row[2] for row in cited], dtype=np.intp)
        turns = self.pool.find_turns(places).tolist()
        pairs += [(self._best[row[0]], n) for row, n in zip(cited, turns, strict=True) if n >= 0]
        facts, heirs = np.array(pairs, dtype=np.intp).reshape(-1, 2).T
        return facts, heirs

    def handed_on(self, values: Numbers) -> Numbers:
        """Each fact's value goes to its turns and to the fact that replaced it, if greater."""
        greatest, (facts, heirs) = values.copy(), self._heirs
        np.maximum.at(greatest, heirs, values[facts])
        return greatest

    def by_graph(self, query: Query) -> Numbers:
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
        entries = dict(zip(self.pool.passage[self._facts].tolist(), self._facts, strict=True))
        rows = sql.rows(_NAMING, [names, sql.array(entries), any_of(names)])
        for start, name in starts:
            having = {
                entries[passage]
                for passage, has, is_open in rows
                if is_open and has[names.index(name)]
            }
            if others := list(having - {start}):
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
