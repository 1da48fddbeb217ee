"""Narrows a large scope to the passages that could rank.

Filters apply before any limit does, so they never shorten the results.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, time
from itertools import combinations
from math import prod
from typing import Any

from agents_memory.common import sql
from agents_memory.models import Passage
from agents_memory.search.query import Query, any_of
from agents_memory.search.query_vector import Meaning
from agents_memory.search.corpus import Scope, Wanted
from agents_memory.search.statistics import MOST_SCANNED, Statistics
from agents_memory.search.vector_index import nearest

CANDIDATES = 200
NEIGHBOURS = 2
# In a scope too large to scan: how many matches are weighed, and how many words are combined.
MOST_WEIGHED = 3000
RAREST_TERMS = 9
_EXACT = 1000.0
_AROUND = f"""
    SELECT near.id FROM search_passages chosen, LATERAL (
        SELECT id FROM search_passages WHERE thread_id = chosen.thread_id AND start = 0
            AND seq BETWEEN chosen.seq - {NEIGHBOURS} AND chosen.seq + {NEIGHBOURS}
        UNION ALL
        SELECT source.id FROM agent_statements said
            JOIN search_passages source ON source.turn_id = said.turn_id AND source.start = 0
        WHERE said.fact_id = chosen.fact_id
    ) near WHERE chosen.id = ANY(%s::bigint[])
"""


@dataclass
class Chooser:
    scope: Scope
    query: Query
    meaning: Meaning | None
    counted: Statistics
    is_exact: bool

    def candidates(self, wanted: Wanted) -> list[int]:
        """The best by words and by meaning, with the turns around them."""
        chosen = self._list(wanted, is_main=True)
        # Facts lead to their turns, and the days that are named lift theirs, so each has a list.
        facts = Wanted(kinds=[Passage.Kind.FACT.value])
        if self._scans(facts):
            chosen += self._list(facts)
        if periods := [(_midnight(first), _midnight(end)) for first, end in self.query.periods]:
            chosen += self._list(replace(wanted, periods=periods))
        around = [row[0] for row in sql.rows(_AROUND, [sql.array(chosen)])]
        among = f"SELECT id FROM {self.scope.table} WHERE id = ANY(%(ids)s::bigint[])"
        return [row[0] for row in self.scope.rows(among, ids=sql.array({*chosen, *around}))]

    def _list(self, wanted: Wanted, *, is_main: bool = False) -> list[int]:
        scans = self._scans(wanted)
        return self._by_words(wanted, scans) + self._by_meaning(wanted, scans, is_main)

    def _scans(self, wanted: Wanted) -> bool:
        """A few days of a large scope are scanned too, as an index would seldom come upon them."""
        if self.is_exact or self.counted.size <= MOST_SCANNED:
            return True
        if not wanted.is_dated:
            return False
        days = Wanted(False, since=wanted.since, until=wanted.until, periods=wanted.periods)
        some = f"SELECT FROM {self.scope.table} WHERE {days.condition} OFFSET {MOST_SCANNED}"
        return not self.scope.rows(f"SELECT EXISTS ({some})", **days.values)[0][0]

    def _by_words(self, wanted: Wanted, scans: bool) -> list[int]:
        patterns = [term.pattern for term in self.query.terms]
        worths = [*zip(patterns, self.counted.rarity.tolist(), strict=True)]
        worths += [(literal, _EXACT) for literal in self.query.literals]
        values = {f"term{n}": pattern for n, (pattern, _) in enumerate(worths)}
        score = " + ".join(
            f"(terms @@ %(term{n})s::tsquery)::int * {worth}::float8"
            for n, (_, worth) in enumerate(worths)
        )
        matching = f"""
            SELECT id, turn_id, fact_id, {score} + 1 / (word_count + 10::float8) AS score
            FROM {self.scope.table} WHERE terms @@ %(any)s::tsquery AND {wanted.condition}
        """
        if scans:
            return self._best(matching, wanted, any=any_of(values.values()), **values)
        found: dict[int, None] = {}
        for tier in self._tiers():
            limited = f"{matching} LIMIT {MOST_WEIGHED}"
            found |= dict.fromkeys(self._best(limited, wanted, any=tier, **values))
            if len(found) >= CANDIDATES:
                break
        return list(found)

    def _tiers(self) -> Iterator[str]:
        """Ever wider tsqueries, each for the sets of words that are rare enough together.

        A passage's score is the sum of its words' rarities, so the best are in the first tier.
        """
        size, terms = self.counted.size, self.query.terms
        known = [
            (n / size, term.pattern)
            for n, term in zip(self.counted.found_in, terms, strict=True)
            if n
        ]
        shares = {pattern: share for share, pattern in sorted(known)[:RAREST_TERMS]}
        expected = {
            frozenset(words): size * prod(map(shares.__getitem__, words))
            for count in range(1, len(shares) + 1)
            for words in combinations(shares, count)
        }
        if self.query.literals:
            yield any_of(self.query.literals)
        last: list[frozenset[str]] = []
        for most in (CANDIDATES / 8 * 8**step for step in range(9)):
            least = [
                words
                for words, matches in expected.items()
                if matches <= most
                and all(expected.get(words - {w}, most + 1) > most for w in words)
            ]
            if least != last:
                yield any_of(" & ".join(f"({word})" for word in words) for words in least)
            last = least

    def _by_meaning(self, wanted: Wanted, scans: bool, is_main: bool) -> list[int]:
        if self.meaning is None:
            return []
        if not scans:
            found = nearest(self.scope, wanted, self.meaning, CANDIDATES)
            # An approximate index filters after it scans, and may come back with too few.
            if found is not None and (len(found) == CANDIDATES or not is_main):
                return found
        scored = f"""
            SELECT id, turn_id, fact_id, -(vector <#> %(vector)s::halfvec) AS score
            FROM {self.scope.table} JOIN search_embeddings ON passage_id = id
            WHERE model = %(model)s AND {wanted.condition}
        """
        return self._best(scored, wanted, vector=self.meaning.literal, model=self.meaning.model)

    def _best(self, scored: str, wanted: Wanted, **values: Any) -> list[int]:
        top = f"ORDER BY score DESC, id DESC LIMIT {CANDIDATES}"
        best = self.scope.rows(f"SELECT * FROM ({scored}) s {top}", **wanted.values, **values)
        if len(best) == CANDIDATES and len({row[1:3] for row in best}) < CANDIDATES * 0.6:
            # Long texts have filled the list, so each gets one place. That costs a sort of all.
            firsts = f"""
                SELECT DISTINCT ON (turn_id, fact_id) * FROM ({scored}) s
                ORDER BY turn_id, fact_id, score DESC
            """
            best = self.scope.rows(f"SELECT * FROM ({firsts}) f {top}", **wanted.values, **values)
        return [row[0] for row in best]


def _midnight(day: date) -> datetime:
    return datetime.combine(day, time.min, UTC)
