"""The texts that compete for a query, and how well each matches it."""

from dataclasses import dataclass

import numpy as np
from django.utils.functional import cached_property

from agents_memory.search.candidates import CandidateFinder
from agents_memory.search.columns import Numbers
from agents_memory.search.corpus import Corpus
from agents_memory.search.postings import Flags, Indexes, Postings
from agents_memory.search.query import Query, Term
from agents_memory.search.query_vector import QueryEmbedder
from agents_memory.search.snapshot import Snapshot
from agents_memory.search.statistics import Statistics, count_corpus
from agents_memory.search.texts import Texts

# BM25's constants. Long turns say more, so length counts for less than is usual.
K1, B = 1.2, 0.3
# What a prefix or another spelling counts for, beside one occurrence of the word itself.
LOOSE_MATCH = 0.5
# In choosing which passage of a long text to show.
_LITERAL_WEIGHT, _COSINE_WEIGHT = 1e6, 10


@dataclass
class Pool:
    """Each array has a value for each entry of `texts`.

    Those that need the query's vector wait for it, so the others are best used first.
    """

    snapshot: Snapshot
    statistics: Statistics
    embedder: QueryEmbedder
    # Whether the filters let it be a hit. The others still count as context.
    can_be_hit: Flags
    # A row for each term.
    has_term: Flags
    bm25: Numbers
    literal_count: Numbers
    # For each passage.
    _fit_by_words: Numbers

    def __len__(self) -> int:
        return len(self.texts)

    @property
    def texts(self) -> Texts:
        return self.snapshot.texts

    @cached_property
    def matches(self) -> tuple[Indexes, Indexes]:
        """Pairs of a term and an entry that has it."""
        return np.divmod(np.flatnonzero(self.has_term), len(self))

    @cached_property
    def cosine(self) -> Numbers:
        """NaN while it has no vector."""
        return self.texts.greatest(self._cosines)

    @cached_property
    def cosine_spread(self) -> tuple[float, float]:
        """The mean and the deviation, over the whole corpus."""
        if self.statistics.cosine_spread:
            return self.statistics.cosine_spread
        known = self._cosines[~np.isnan(self._cosines)]
        return (known.mean(), known.std()) if known.size else (0, 0)

    @cached_property
    def passage(self) -> Indexes:
        """The id of the passage that fits best, which is the one to show."""
        known = np.where(np.isnan(self._cosines), 0, self._cosines)
        best = self.texts.best_rows(self._fit_by_words + _COSINE_WEIGHT * known)
        return self.snapshot.passages.id[best]

    @cached_property
    def _cosines(self) -> Numbers:
        vector = self.embedder.vector
        return self.snapshot.cosines(vector.numbers if vector else None)

    def count_pending(self) -> int:
        """Of the texts that may be hits, those that wait for a vector."""
        waiting = np.unique(self.texts.entry_of[self.snapshot.is_pending])
        return int(np.count_nonzero(self.can_be_hit[waiting]))


def gather(
    corpus: Corpus, query: Query, embedder: QueryEmbedder, *, is_exact: bool
) -> tuple[Statistics, Pool | None]:
    """There is no pool if nothing could match."""
    statistics, snapshot = None, corpus.whole
    if snapshot is None:
        statistics = count_corpus(corpus, query, embedder.vector, is_exact=is_exact)
        finder = CandidateFinder(corpus, query, embedder.vector, statistics, is_exact)
        snapshot = Snapshot.read(finder.find())
        if not snapshot:
            return statistics, None
    texts, passages = snapshot.texts, snapshot.passages
    occurrences = [_occurrences(term, snapshot.postings) for term in query.terms]
    has_term = np.zeros((len(query.terms), len(texts)), dtype=bool)
    for flags, (rows, _) in zip(has_term, occurrences, strict=True):
        flags[texts.entry_of[rows]] = True
    literal_count = np.zeros(len(snapshot))
    for literal in query.literals:
        literal_count[snapshot.rows_matching(literal)] += 1
    can_be_hit = corpus.passing(snapshot)
    if corpus.hit_filter.only_current:
        can_be_hit &= snapshot.is_current

    statistics = statistics or Statistics(
        size=len(snapshot),
        found_in=np.array([len(rows) for rows, _ in occurrences], dtype=float),
        mean_words=max(passages.word_count.mean(), 1),
    )
    bm25 = np.zeros(len(snapshot))
    for rarity, (rows, counts) in zip(statistics.rarity, occurrences, strict=True):
        saturation = K1 * (1 - B + B * passages.word_count[rows] / statistics.mean_words)
        bm25[rows] += rarity * counts * (K1 + 1) / (counts + saturation)
    return statistics, Pool(
        snapshot=snapshot,
        statistics=statistics,
        embedder=embedder,
        can_be_hit=can_be_hit,
        has_term=has_term,
        bm25=texts.greatest(bm25),
        literal_count=texts.greatest(literal_count),
        _fit_by_words=_LITERAL_WEIGHT * literal_count + bm25,
    )


def _occurrences(term: Term, postings: Postings) -> tuple[Indexes, Numbers]:
    """The rows that match `term.pattern`, and how often."""
    exact = postings.of(term.stem)
    rows, counts = postings.rows[exact].astype(np.intp), postings.counts[exact].astype(float)
    loose = [postings.rows[postings.of(stem)] for stem in term.foreign]
    if term.is_prefix:
        loose.append(postings.rows[postings.of_prefix(term.folded)])
    for found in map(postings.of, term.spellings):
        is_match = postings.is_capitalised[found] | (not term.is_misspelt_only_as_a_name)
        loose.append(postings.rows[found][is_match])
    if not loose:
        return rows, counts
    # Of a row that is there twice, the first is taken.
    rows, firsts = np.unique(np.concatenate([rows, *loose]), return_index=True)
    return rows, np.append(counts, LOOSE_MATCH)[firsts.clip(max=len(counts))]
