"""The one ranker, behind search, recall and the Recall test."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field
from functools import partial
from typing import Literal
from zoneinfo import ZoneInfo

import numpy as np
from django.utils import timezone
from django.utils.functional import cached_property

from agents_memory.search import signals
from agents_memory.search.columns import Numbers
from agents_memory.search.corpus import Corpus
from agents_memory.search.hits import Hit, load_hits
from agents_memory.search.links import Links
from agents_memory.search.pool import Pool, gather
from agents_memory.search.postings import Flags, Indexes
from agents_memory.search.provider import WAIT_SECONDS
from agents_memory.search.query import Query, parse_query
from agents_memory.search.query_vector import QueryEmbedder
from agents_memory.search.signals import WEIGHTS, Signal
from agents_memory.search.spelling import loosen

# The similarity that makes a hit of a text with none of the query's words: when the query's words
# are in use here; when they are not; and when the model does not know them either.
SIMILAR_ENOUGH, SIMILAR_UNAIDED, SIMILAR_TO_GIBBERISH = 0.12, 0.28, 0.45
REMARK_WORDS, SIMILAR_TO_REMARK = 3, 0.7
FACTS_ALWAYS = 3
LOOKUP_EMPHASIS = 3
_OF_CONTEXT = (
    Signal.NEARBY,
    Signal.THREAD,
    Signal.EXCHANGE,
    Signal.SPEAKER,
    Signal.LENGTH,
    Signal.GRAPH,
)


@dataclass
class Ranking:
    query: Query
    words_only_because: str | None = None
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
        """The entries that pass the filter, best first, and those too weak to be hits last."""
        if self.pool is None:
            return np.zeros(0, dtype=np.intp)
        entries = self._sorted(self.pool, np.flatnonzero(self.pool.can_be_hit))
        return entries[np.argsort(~self.is_relevant[entries], kind="stable")]

    def best(self, limit: int) -> list[Hit]:
        if self.pool is None:
            return []
        entries = np.flatnonzero(self.pool.can_be_hit & self.is_relevant)
        if len(entries) > limit:  # sorting them all would take longer than scoring them did
            scores = self._scores[entries]
            entries = entries[scores >= np.partition(scores, -limit)[-limit]]
        return self.hits(self._sorted(self.pool, entries)[:limit])

    @cached_property
    def _scores(self) -> Numbers:
        return sum(self.parts.values(), start=np.zeros(len(self.is_relevant)))

    def _sorted(self, pool: Pool, entries: Indexes) -> Indexes:
        keys = (pool.passage, pool.texts.seconds, self._scores)
        return entries[np.lexsort([-key[entries] for key in keys])]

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


class Ranker:
    """It starts to embed the query at once, so that other work can be done before `rank`."""

    def __init__(
        self,
        corpus: Corpus,
        text: str,
        *,
        time_zone: str = "UTC",
        without: Collection[str] = (),
        seconds: float = WAIT_SECONDS,
    ) -> None:
        self._corpus, self._without, self._seconds = corpus, without, seconds
        today = timezone.localdate(timezone=ZoneInfo(time_zone))
        self._parse = partial(parse_query, text, today=today)
        # A speaker's name changes what is embedded, but reading the present ones would delay it.
        self._speakers = frozenset() if Signal.SPEAKER in without else corpus.former_speakers
        self._query = self._parse(speakers=self._speakers)
        self._embedder = self._embed(self._query)

    def _embed(self, query: Query) -> QueryEmbedder:
        text = None if Signal.MEANING in self._without else query.text
        return QueryEmbedder(text, seconds=self._seconds)

    def _with_present_speakers(self) -> tuple[Query, QueryEmbedder]:
        if Signal.SPEAKER in self._without or (now := self._corpus.speakers) == self._speakers:
            return self._query, self._embedder
        query = self._parse(speakers=now)
        return query, self._embedder if query.text == self._query.text else self._embed(query)

    def rank(self, *, is_lenient: bool = False, is_exact: bool = False) -> Ranking:
        """`is_lenient` lets a sentence find what bears on it faintly, as a diet does on a meal."""
        corpus, pool = self._corpus, None
        query, embedder = self._with_present_speakers()
        if query.terms and not corpus.is_empty:
            statistics, pool = gather(corpus, query, embedder, is_exact=is_exact)
            counted = zip(query.terms, statistics.found_in, strict=True)
            if (loosened := loosen(query, [t for t, n in counted if not n], corpus)) != query:
                query = loosened
                _, pool = gather(corpus, query, embedder, is_exact=is_exact)
        if pool is None:
            return Ranking(query, embedder.failure)
        scoring = _Scoring(pool, query, self._without)
        is_relevant = scoring.relevant(is_lenient)
        return Ranking(
            query, embedder.failure, pool, scoring.parts, scoring.similarity, is_relevant
        )


class _Scoring:
    def __init__(self, pool: Pool, query: Query, without: Collection[str]) -> None:
        self.pool, self.query = pool, query
        # To look a word up is to want the turns that have it, and not those around them.
        unwanted = {*without, *(_OF_CONTEXT if query.is_lookup or query.is_literal else ())}
        emphasis = LOOKUP_EMPHASIS if query.is_lookup else 1

        def weighed(measures: dict[Signal, Callable[[], Numbers]]) -> dict[Signal, Numbers]:
            return {
                s: WEIGHTS[s] * measure() for s, measure in measures.items() if s not in unwanted
            }

        # These come first, since the query may still be being embedded.
        zeros = np.zeros(len(pool))
        words = zeros if Signal.WORDS in without else signals.by_words(pool)
        parts = weighed(
            {
                Signal.EXACT: lambda: pool.literal_count,
                Signal.WORDS: lambda: words * emphasis,
                Signal.DATE: lambda: signals.by_date(pool, query),
                Signal.DERIVED: lambda: signals.by_derivation(pool, query) * emphasis,
                Signal.NEARBY: lambda: signals.by_nearby_words(pool),
                Signal.THREAD: lambda: signals.by_thread(pool),
                Signal.SPEAKER: lambda: signals.by_speaker(pool, query),
                Signal.LENGTH: lambda: signals.by_length(pool),
            }
        )

        query_vector = pool.embedder.vector
        self.is_familiar = bool(query_vector and query_vector.is_familiar)
        baseline = query_vector.baseline if query_vector else 0
        self.similarity = (pool.cosine - baseline) / (1 - baseline)
        meaning = signals.by_meaning(pool, baseline) if query_vector else zeros
        fit = WEIGHTS[Signal.WORDS] * words + WEIGHTS[Signal.MEANING] * meaning
        links = self.links = Links(pool, fit)
        parts |= weighed(
            {
                Signal.MEANING: lambda: meaning,
                # A turn may say much besides its fact, and an update may be in other words.
                Signal.FACTS: lambda: np.where(
                    pool.texts.is_turn,
                    links.propagate(meaning) - meaning,
                    links.propagate(fit) - fit,
                ),
                Signal.EXCHANGE: lambda: signals.by_exchange(pool, fit),
                Signal.GRAPH: lambda: links.by_graph(query),
            }
        )
        self.parts = {signal: parts[signal] for signal in Signal if signal in parts}

    def relevant(self, is_lenient: bool) -> Flags:
        """Something always ranks first. This says what is a hit at all."""
        pool, parts = self.pool, self.parts
        if self.query.is_literal:
            return np.asarray((pool.literal_count > 0) | pool.has_term.all(axis=0))
        is_lenient = is_lenient and self.query.is_sentence and self.is_familiar
        uses_known_words = self._uses_known_words()
        if uses_known_words or is_lenient:
            least_similarity = SIMILAR_ENOUGH
        else:
            least_similarity = SIMILAR_UNAIDED if self.is_familiar else SIMILAR_TO_GIBBERISH
        has_words = pool.has_term.any(axis=0) | (pool.literal_count > 0)
        relevant = has_words | (self.similarity >= least_similarity)
        if is_lenient:
            relevant[self._nearest_facts()] = True
        relevant |= parts.get(Signal.DATE, 0) >= WEIGHTS[Signal.DATE]
        if uses_known_words:
            relevant |= parts.get(Signal.NEARBY, 0) >= 1
            relevant |= parts.get(Signal.GRAPH, 0) >= 1
        # "Got it" lies near everything.
        is_remark = pool.texts.is_turn & (pool.texts.word_count <= REMARK_WORDS) & ~has_words
        relevant &= ~is_remark | (self.similarity >= SIMILAR_TO_REMARK)
        if Signal.FACTS in parts:
            relevant |= self.links.propagate(relevant)
        if Signal.EXCHANGE in parts:
            relevant |= pool.texts.shifted(relevant & pool.texts.has_question, -1)
        return np.asarray(relevant)

    def _uses_known_words(self) -> bool:
        """Whether the query is about things that the corpus speaks of."""
        if self.query.is_lookup:
            return False
        known_share = np.count_nonzero(self.pool.statistics.found_in) / len(self.query.terms)
        return bool(known_share > 0 if self.query.is_sentence else known_share >= 0.5)

    def _nearest_facts(self) -> Indexes:
        facts = self.pool.texts.facts[self.pool.can_be_hit[self.pool.texts.facts]]
        nearest = facts[np.argsort(-self.similarity[facts])][:FACTS_ALWAYS]
        return np.asarray(nearest[self.similarity[nearest] > 0])
