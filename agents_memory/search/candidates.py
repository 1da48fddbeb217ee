"""Narrows a large corpus to the passages that could rank.

Filters apply before any limit does, so they never shorten the results.
"""

from bisect import bisect
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, time
from itertools import accumulate, combinations
from math import prod

from django.db.models import Expression, FloatField
from django.db.models.expressions import RawSQL
from pgvector.django import MaxInnerProduct

from agents_memory.models import Passage
from agents_memory.models.search import PassageQuerySet
from agents_memory.search import sql
from agents_memory.search.columns import Listing, list_passages
from agents_memory.search.corpus import Corpus, HitFilter
from agents_memory.search.query import Query, any_of
from agents_memory.search.query_vector import QueryVector
from agents_memory.search.statistics import MOST_SCANNED, Statistics
from agents_memory.search.vector_index import nearest

CANDIDATES = 200
# In a corpus too large to scan: how many matches are weighed by their words and compared by
# their vectors, and how many words are combined.
MOST_WEIGHED, MOST_COMPARED = 3000, 16_000
RAREST_TERMS = 9
LITERAL_WEIGHT = 1000.0


@dataclass
class CandidateFinder:
    corpus: Corpus
    query: Query
    query_vector: QueryVector | None
    statistics: Statistics
    # Scan, however large the corpus is.
    is_exact: bool

    def find(self) -> Listing:
        """The best by words and by meaning, with the turns around them."""
        hit_filter = self.corpus.hit_filter
        chosen = self._best_for(hit_filter, must_be_full=True)
        # Facts lead to their turns, and the days that are named lift theirs, so each has a list.
        facts = HitFilter(kinds=[Passage.Kind.FACT.value])
        if self._can_scan(facts):
            chosen += self._best_for(facts)
        if periods := [(_midnight(first), _midnight(end)) for first, end in self.query.periods]:
            chosen += self._best_for(replace(hit_filter, periods=periods))
        with_context = {*chosen, *sql.passages_around(chosen)}
        return list_passages(self.corpus.passages.among(with_context))

    def _best_for(self, hit_filter: HitFilter, *, must_be_full: bool = False) -> list[int]:
        passages = hit_filter.apply(self.corpus.passages)
        if self._can_scan(hit_filter):
            return self._scan_by_words(passages) + self._scan_by_meaning(passages)
        return self._look_up_by_words(passages) + self._look_up_by_meaning(passages, must_be_full)

    def _can_scan(self, hit_filter: HitFilter) -> bool:
        """A few days of a large corpus are scanned too, as an index would seldom come upon them."""
        if self.is_exact or self.statistics.size <= MOST_SCANNED:
            return True
        if not hit_filter.dates:
            return False
        return not self.corpus.passages.filter(hit_filter.dates)[MOST_SCANNED:].exists()

    def _scan_by_words(self, passages: PassageQuerySet) -> list[int]:
        patterns = [*(term.pattern for term in self.query.terms), *self.query.literals]
        return _best(passages.filter(terms__matches=any_of(patterns)), self._word_score())

    def _look_up_by_words(self, passages: PassageQuerySet) -> list[int]:
        score = self._word_score()
        found: dict[int, None] = {}
        for pattern in self._widening_patterns():
            matching = passages.filter(terms__matches=pattern)
            found |= dict.fromkeys(_best(matching, score, most_weighed=MOST_WEIGHED))
            if len(found) >= CANDIDATES:
                break
        return list(found)

    def _word_score(self) -> Expression:
        """The sum of its words' rarities. Of two that are equal, the shorter comes first."""
        patterns = [term.pattern for term in self.query.terms]
        weights = list(zip(patterns, self.statistics.rarity.tolist(), strict=True))
        weights += [(literal, LITERAL_WEIGHT) for literal in self.query.literals]
        # As ORM expressions, a sum of many terms takes longer to build than to run.
        each_term = "(terms @@ %s::tsquery)::int * %s::float8 + "
        score = each_term * len(weights) + "1 / (word_count + 10::float8)"
        return RawSQL(score, [value for pair in weights for value in pair], FloatField())

    def _widening_patterns(self) -> Iterator[str]:
        """Ever wider tsqueries, each for the sets of words that are rare enough together.

        A passage's score is the sum of its words' rarities, so the best match the first.
        """
        if self.query.literals:
            yield any_of(self.query.literals)
        expected = self._expected_matches()
        last: list[frozenset[str]] = []
        for most in (CANDIDATES / 8 * 8**step for step in range(9)):
            rare_enough = {words for words, matches in expected.items() if matches <= most}
            smallest = [
                words
                for words in expected
                if words in rare_enough and not any(words - {w} in rare_enough for w in words)
            ]
            if smallest != last:
                yield any_of(" & ".join(f"({word})" for word in words) for words in smallest)
            last = smallest

    def _rarest_first(self) -> list[tuple[float, str]]:
        """The number of matches and the pattern of each term that occurs."""
        counted = zip(self.statistics.found_in, self.query.terms, strict=True)
        return sorted((count, term.pattern) for count, term in counted if count)

    def _expected_matches(self) -> dict[frozenset[str], float]:
        """For each set of the rarest terms, as if words occurred independently."""
        size = self.statistics.size
        shares = {pattern: count / size for count, pattern in self._rarest_first()[:RAREST_TERMS]}
        return {
            frozenset(words): size * prod(shares[word] for word in words)
            for count in range(1, len(shares) + 1)
            for words in combinations(shares, count)
        }

    def _scan_by_meaning(
        self, passages: PassageQuerySet, *, most_weighed: int | None = None
    ) -> list[int]:
        if self.query_vector is None:
            return []
        embedded = passages.filter(embedding__model=self.query_vector.model)
        nearness = -MaxInnerProduct("embedding__vector", self.query_vector.expression)
        return _best(embedded, nearness, most_weighed=most_weighed)

    def _look_up_by_meaning(self, passages: PassageQuerySet, must_be_full: bool) -> list[int]:
        if self.query_vector is None:
            return []
        found = nearest(passages, self.corpus.integration_id, self.query_vector, CANDIDATES)
        # An approximate index filters after it scans, and may come back with too few.
        if found is None or (must_be_full and len(found) < CANDIDATES):
            return self._scan_by_meaning(passages)
        # It also misses whole clusters of near texts, but most of those have one of the words.
        if rarest := self._rarest_patterns():
            matching = passages.filter(terms__matches=any_of(rarest))
            found += self._scan_by_meaning(matching, most_weighed=2 * MOST_COMPARED)
        return self._scan_by_meaning(self.corpus.passages.among(found))

    def _rarest_patterns(self) -> list[str]:
        """As many as have about MOST_COMPARED matches between them."""
        known = self._rarest_first()
        fitting = bisect(list(accumulate(count for count, _ in known)), MOST_COMPARED)
        return [pattern for _, pattern in known[:fitting]]


def _best(
    passages: PassageQuerySet, score: Expression, *, most_weighed: int | None = None
) -> list[int]:
    columns = ("id", "turn_id", "fact_id")
    best = sql.best_passages(passages.values(*columns, score=score)[:most_weighed], CANDIDATES)
    texts = {(turn, fact) for _, turn, fact in best}
    if len(best) < CANDIDATES or len(texts) >= CANDIDATES * 0.6:
        return [pk for pk, _, _ in best]
    # Long texts have filled the list, so each gets one place. That costs a sort of all.
    if most_weighed:
        passages = passages.filter(pk__in=passages[:most_weighed])
    by_text = passages.values(*columns, score=score).order_by("turn_id", "fact_id", "-score")
    firsts = by_text.distinct("turn_id", "fact_id")
    return [pk for pk, _, _ in sql.best_passages(firsts, CANDIDATES)]


def _midnight(day: date) -> datetime:
    return datetime.combine(day, time.min, UTC)
