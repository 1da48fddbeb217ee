"""How rare each word is in a corpus, and how near its vectors lie to a query's."""

import random
import threading
import time
from dataclasses import dataclass
from typing import Any

import numpy as np
from cachetools import TLRUCache, cached
from django.db.models import BinaryField, Count, F, Func, IntegerField, Q
from django.db.models.expressions import CombinedExpression
from django.utils.functional import cached_property
from numpy.typing import NDArray
from pgvector import HalfVector

from agents_memory.models import Embedding
from agents_memory.models.search import PassageQuerySet
from agents_memory.search import sql
from agents_memory.search.columns import Numbers
from agents_memory.search.corpus import Corpus
from agents_memory.search.embedders import Vectors
from agents_memory.search.query import Query, Term, any_of
from agents_memory.search.query_vector import QueryVector

# A corpus with more passages than this is sampled, and searched through the indexes alone.
MOST_SCANNED = 20_000
SAMPLED_TEXTS, SAMPLED_VECTORS = 5000, 1000
# A word that the sample has less often than this is counted in the index instead.
FEWEST_SAMPLED = 60
SAMPLES_KEPT = 16
# A sample is used for this many times as long as it took to make.
SAMPLE_LIFE, SHORT_SAMPLE_LIFE = 300, 10
_HASH_RANGE = 2**24


@dataclass
class Statistics:
    """Of the searched corpus alone, so they never cross an integration."""

    size: int
    # For each term, the number of passages that have it.
    found_in: Numbers
    mean_words: float
    # These are None where the pool is the whole corpus, and shows them itself.
    # The mean and the deviation of the query's cosines.
    cosine_spread: tuple[float, float] | None = None
    # Passages for each conversation.
    thread_length: float | None = None

    @cached_property
    def rarity(self) -> Numbers:
        return rarity(self.found_in, self.size)

    @property
    def thread_rarity(self) -> Numbers | None:
        """Among conversations, as if each word were spread evenly over them."""
        if self.thread_length is None:
            return None
        threads = self.size / self.thread_length
        return rarity(
            threads * (1 - (1 - self.found_in / self.size) ** self.thread_length), threads
        )


def rarity(found_in: Numbers, among: float) -> Numbers:
    return np.log(1 + (among - found_in + 0.5) / (found_in + 0.5))


@dataclass
class _Sample:
    """Of a large corpus. It weighs words, and never decides what is found."""

    corpus_size: int
    size: int
    mean_words: float
    thread_length: float
    found_in: dict[str, int]
    vectors: Vectors
    # For how long it may be used.
    seconds: float

    def count(self, term: Term) -> int:
        forms = [self.found_in.get(form, 0) for form in (term.stem, *term.spellings, *term.foreign)]
        if term.is_prefix:
            forms += [n for word, n in self.found_in.items() if word.startswith(term.folded)]
        return max(forms)


def count_corpus(
    corpus: Corpus, query: Query, query_vector: QueryVector | None, *, is_exact: bool
) -> Statistics:
    sample = _cached_sample(corpus.passages, query_vector.model if query_vector else None)
    in_sample = np.zeros(len(query.terms))
    if sample.corpus_size > MOST_SCANNED and not is_exact:
        in_sample = np.array([sample.count(term) for term in query.terms])
    found_in = in_sample * sample.corpus_size / max(sample.size, 1)
    if (rare := np.flatnonzero(in_sample < FEWEST_SAMPLED)).size:
        found_in[rare] = _count_matches(corpus.passages, [query.terms[n].pattern for n in rare])
    cosines: NDArray[np.floating[Any]] = np.zeros(1)
    if query_vector and sample.vectors.size:
        cosines = sample.vectors @ query_vector.numbers
    return Statistics(
        size=max(sample.corpus_size, int(found_in.max())),
        found_in=found_in,
        mean_words=sample.mean_words,
        cosine_spread=(float(cosines.mean()), float(cosines.std()) or 0.1),
        thread_length=sample.thread_length,
    )


def _count_matches(passages: PassageQuerySet, patterns: list[str]) -> list[int]:
    counts = {
        f"term{n}": Count("pk", filter=Q(terms__matches=pattern))
        for n, pattern in enumerate(patterns)
    }
    found = passages.filter(terms__matches=any_of(patterns)).aggregate(**counts)
    return [found[name] for name in counts]


@cached(
    TLRUCache(SAMPLES_KEPT, ttu=lambda _key, sample, now: now + sample.seconds),
    key=lambda passages, model: repr((passages.query.sql_with_params(), model)),
    lock=threading.Lock(),
)
def _cached_sample(passages: PassageQuerySet, model: str | None) -> _Sample:
    began = time.monotonic()
    corpus_size = passages.count()
    share = min(SAMPLED_TEXTS / max(corpus_size, 1), 1)
    chosen = passages.alias(hashed=_hashed(F("id"))).filter(hashed__lt=int(share * _HASH_RANGE))
    rows = list(chosen.values_list("pk", "word_count", "seq", "start"))
    ids = [pk for pk, *_ in rows]
    thread_count = len([pk for pk, _, seq, start in rows if (seq, start) == (1, 0)])
    found_in = sql.count_words(ids, at_least=FEWEST_SAMPLED) if corpus_size > MOST_SCANNED else {}
    vectors = _some_vectors(ids, model)
    # While few have vectors, their spread is soon out of date.
    has_few_vectors = model is not None and len(vectors) <= SAMPLED_VECTORS // 4
    life = SHORT_SAMPLE_LIFE if has_few_vectors else SAMPLE_LIFE
    return _Sample(
        corpus_size=corpus_size,
        size=len(rows),
        mean_words=sum(word_count for _, word_count, _, _ in rows) / max(len(rows), 1) or 1,
        thread_length=max(len(rows), 1) / max(thread_count, 1),
        found_in=found_in,
        vectors=vectors,
        seconds=life * (time.monotonic() - began),
    )


def _hashed(number: F) -> CombinedExpression:
    """Spread evenly below _HASH_RANGE, and the same each time, so that results do not flicker."""
    return Func(number, function="hashint8", output_field=IntegerField()).bitand(_HASH_RANGE - 1)


def _some_vectors(ids: list[int], model: str | None) -> Vectors:
    chosen = random.Random(0).sample(sorted(ids), min(len(ids), SAMPLED_VECTORS))
    embedded = Embedding.objects.filter(passage__in=chosen, model=model)
    # As bytes, since parsing so many numbers from text is slow.
    packed = Func("vector", function="halfvec_send", output_field=BinaryField())
    vectors = [HalfVector.from_binary(each) for each in embedded.values_list(packed, flat=True)]
    return np.array([vector.to_numpy() for vector in vectors], dtype=np.float32)
