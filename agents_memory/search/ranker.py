"""The one ranker, behind search, recall and the Recall test."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal
from zoneinfo import ZoneInfo

import numpy as np
from django.utils import timezone

from agents_memory.models import Passage
from agents_memory.search import signals
from agents_memory.search.hits import Hit, load_hits
from agents_memory.search.links import Links
from agents_memory.search.pool import Flags, Indexes, Pool, gather
from agents_memory.search.provider import WAIT_SECONDS
from agents_memory.search.query import Query, parse_query
from agents_memory.search.query_vector import Meaning, Sense
from agents_memory.search.corpus import Scope, Wanted
from agents_memory.search.signals import WEIGHTS, Signal
from agents_memory.search.spelling import loosen
from agents_memory.search.statistics import Numbers

# The similarity that makes a hit of a text with none of the query's words: when the query's words
# are in use here; when they are not; and when the model does not know them either.
SIMILAR_ENOUGH, SIMILAR_UNAIDED, SIMILAR_TO_GIBBERISH = 0.12, 0.28, 0.45
REMARK_WORDS, SIMILAR_TO_REMARK = 3, 0.7
FACTS_ALWAYS = 3
LOOKUP_EMPHASIS = 3


@dataclass
class Ranking:
    query: Query
    words_only_because: str | None = None
    # Whether the pool has all of the scope, and not only its candidates.
    is_whole: bool = True
    pool: Pool | None = None
    parts: dict[Signal, Numbers] = field(default_factory=dict)
    # From 0 for unrelated to 1. NaN where there is no vector.
    similarity: Numbers = field(default_factory=lambda: np.zeros(0))
    is_relevant: Flags = field(default_factory=lambda: np.zeros(0, dtype=bool))

    @property
    def mode(self) -> Literal["words", "hybrid"]:
        return "words" if self.words_only_because else "hybrid"

    @cached_property
    def order(self) -> Indexes:
        """The wanted entries, best first. Those too weak to be hits come after all the rest."""
        if self.pool is None:
            return np.zeros(0, dtype=np.intp)
        score = sum(self.parts.values(), start=np.zeros(len(self.pool)))
        order = np.lexsort((-self.pool.passage, -self.pool.seconds, -score, ~self.is_relevant))
        return order[self.pool.is_wanted[order]]

    def best(self, limit: int) -> list[Hit]:
        return self.hits(entry for entry in self.order[:limit] if self.is_relevant[entry])

    def hits(self, entries: Iterable[int]) -> list[Hit]:
        if self.pool is None:
            return []
        chosen = np.fromiter(entries, dtype=np.intp)
        parts = {signal.value: part[chosen].tolist() for signal, part in self.parts.items()}
        found = {
            passage: {name: part[n] for name, part in parts.items() if abs(part[n]) >= 0.005}
            for n, passage in enumerate(self.pool.passage[chosen].tolist())
        }
        return load_hits(found)


def rank(
    scope: Scope,
    text: str,
    *,
    wanted: Wanted,
    time_zone: str = "UTC",
    without: Collection[str] = (),
    seconds: float = WAIT_SECONDS,
    is_lenient: bool = False,
    is_exact: bool = False,
) -> Ranking:
    """Ranks what is `wanted`. The rest of the scope gives it context and word statistics.

    `is_lenient` lets a sentence find what bears on it faintly, as a diet does on a dinner.
    """
    survey = scope.survey()
    query = parse_query(
        text,
        today=timezone.localdate(timezone=ZoneInfo(time_zone)),
        speakers=set() if Signal.SPEAKER in without else survey.speakers,
    )
    sense = Sense(None if Signal.MEANING in without else query.text, seconds=seconds)
    pool = None
    if survey.size and query.terms:
        statistics, pool = gather(scope, survey, wanted, query, sense, is_exact=is_exact)
        unknown = [term for term, n in zip(query.terms, statistics.found_in, strict=True) if not n]
        if (loosened := loosen(query, unknown, survey)) != query:
            query = loosened
            _, pool = gather(scope, survey, wanted, query, sense, is_exact=is_exact)
    ranking = Ranking(query, sense.failure, survey.is_whole)
    if pool is not None:
        scoring = _Scoring(pool, query, sense.meaning, without)
        ranking.pool, ranking.similarity, ranking.parts = pool, scoring.similarity, scoring.parts
        ranking.is_relevant = scoring.relevant(is_lenient)
    return ranking


class _Scoring:
    def __init__(
        self,
        pool: Pool,
        query: Query,
        meaning: Meaning | None,
        without: Collection[str],
    ) -> None:
        self.pool, self.query = pool, query
        self.is_familiar = bool(meaning and meaning.is_familiar)
        baseline = meaning.baseline if meaning else 0
        self.similarity = (pool.cosine - baseline) / (1 - baseline)
        words = signals.by_words(pool) * (Signal.WORDS not in without)
        sense = signals.by_meaning(pool, baseline) if meaning else np.zeros(len(pool))
        fit = WEIGHTS[Signal.WORDS] * words + WEIGHTS[Signal.MEANING] * sense
        self.links = Links(pool, fit)
        emphasis = LOOKUP_EMPHASIS if query.is_lookup else 1
        measures: dict[Signal, Callable[[], Numbers]] = {
            Signal.EXACT: lambda: pool.literal_count,
            Signal.WORDS: lambda: words * emphasis,
            Signal.MEANING: lambda: sense,
            Signal.DATE: lambda: signals.by_date(pool, query),
            Signal.DERIVED: lambda: signals.by_derivation(pool, query) * emphasis,
            # A turn may say much besides its fact, and an update may be in other words.
            Signal.FACTS: lambda: np.where(
                pool.is_turn, self.links.handed_on(sense) - sense, self.links.handed_on(fit) - fit
            ),
        }
        # To look a word up is to want the turns that have it, and not those around them.
        if not (query.is_lookup or query.is_literal):
            measures |= {
                Signal.NEARBY: lambda: signals.by_nearby_words(pool),
                Signal.THREAD: lambda: signals.by_thread(pool),
                Signal.EXCHANGE: lambda: signals.by_exchange(pool, fit),
                Signal.SPEAKER: lambda: signals.by_speaker(pool, query),
                Signal.LENGTH: lambda: signals.by_length(pool),
                Signal.GRAPH: lambda: self.links.by_graph(query),
            }
        self.parts = {
            signal: WEIGHTS[signal] * measures[signal]()
            for signal in Signal
            if signal in measures and signal not in without
        }

    def relevant(self, is_lenient: bool) -> Flags:
        """Something always ranks first. This says what is a hit at all."""
        pool, query, parts = self.pool, self.query, self.parts
        if query.is_literal:
            return np.asarray((pool.literal_count > 0) | pool.has_term.all(axis=0))
        known = (pool.statistics.found_in > 0).mean()
        is_grounded = not query.is_lookup and (known > 0 if query.is_sentence else known >= 0.5)
        least = SIMILAR_UNAIDED if self.is_familiar else SIMILAR_TO_GIBBERISH
        if is_grounded or (is_lenient and query.is_sentence and self.is_familiar):
            least = SIMILAR_ENOUGH
        has_words = pool.has_term.any(axis=0) | (pool.literal_count > 0)
        relevant = has_words | (self.similarity >= least)
        if is_lenient and query.is_sentence and self.is_familiar:
            facts = np.flatnonzero(pool.is_wanted & pool.is_kind(Passage.Kind.FACT))
            nearest = facts[np.argsort(-self.similarity[facts])][:FACTS_ALWAYS]
            relevant[nearest[self.similarity[nearest] > 0]] = True
        relevant |= parts.get(Signal.DATE, 0) >= WEIGHTS[Signal.DATE]
        for signal in (Signal.NEARBY, Signal.GRAPH) * bool(is_grounded):
            relevant |= parts.get(signal, 0) >= 1
        # "Got it" lies near everything.
        is_remark = pool.is_turn & (pool.word_count <= REMARK_WORDS) & ~has_words
        relevant &= ~is_remark | (self.similarity >= SIMILAR_TO_REMARK)
        if Signal.FACTS in parts:
            relevant |= self.links.handed_on(relevant.astype(float)) > 0
        if Signal.EXCHANGE in parts:
            relevant |= pool.shifted((relevant & pool.has_question).astype(float), -1) > 0
        return np.asarray(relevant)
