"""The signals that add up to a score. Each gives a number for every entry of a pool.

benchmarks/README.md has what each is worth, and the ones that were tried and did not pay.
"""

from datetime import date
from enum import StrEnum
from operator import itemgetter

import numpy as np

from agents_memory.models import Passage, Turn
from agents_memory.search.columns import Numbers
from agents_memory.search.pool import K1, Pool
from agents_memory.search.query import Query
from agents_memory.search.statistics import rarity


class Signal(StrEnum):
    EXACT = "exact"
    WORDS = "words"
    MEANING = "meaning"
    NEARBY = "nearby"
    THREAD = "thread"
    EXCHANGE = "exchange"
    SPEAKER = "speaker"
    DATE = "date"
    LENGTH = "length"
    FACTS = "facts"
    GRAPH = "graph"
    DERIVED = "derived"


WEIGHTS = {
    # More than all the others can add up to.
    Signal.EXACT: 100.0,
    Signal.WORDS: 1.75,
    Signal.MEANING: 0.9,
    Signal.NEARBY: 1.75,
    Signal.THREAD: 2.0,
    Signal.EXCHANGE: 0.4,
    Signal.SPEAKER: 2.75,
    Signal.DATE: 3.5,
    Signal.LENGTH: 0.5,
    Signal.FACTS: 0.7,
    Signal.GRAPH: 1.0,
    Signal.DERIVED: 3.0,
}
# How much of a word a turn borrows from the one this many turns later.
BORROWED = {-1: 0.7, 1: 0.5, -2: 0.5, 2: 0.3}
REPLY_SHARE = 0.35
FULL_LENGTH = 20
# People tell of a day in the week after it, and now and then just before.
DAYS_AFTER, DAYS_BEFORE = 7, 2
# A date, and a word or two: "what happened on 4 March 2025?"
DAY_TERMS = 4
# How far above the mean a match's vector tends to stand, in deviations.
PRESUMED_MEANING = 2.5
# Keeps a corpus of a few alike texts from making much of tiny differences.
LEAST_DEVIATION = 0.05
_EPOCH = date(1970, 1, 1)


def _query_size(pool: Pool) -> float:
    """Dividing by it gives word signals one scale for any query, in a corpus of any size."""
    known = pool.statistics.rarity[pool.statistics.found_in > 0]
    return max(float(np.linalg.norm(known)), 1)


def by_words(pool: Pool) -> Numbers:
    return pool.bm25 / _query_size(pool)


def by_meaning(pool: Pool, baseline: float) -> Numbers:
    mean, deviation = pool.cosine_spread
    z_score = (pool.cosine - mean) / max(deviation, LEAST_DEVIATION * (1 - baseline))
    # To have no vector yet must not count against it.
    if (is_unknown := np.isnan(z_score)).any():
        z_score[is_unknown] = PRESUMED_MEANING * by_words(pool)[is_unknown].clip(max=1)
    return z_score


def by_nearby_words(pool: Pool) -> Numbers:
    """The query's words that it lacks, but that the turns around it have."""
    terms, entries = pool.matches
    # The last column takes what is lent to a turn that is not there.
    borrowed = np.zeros((len(pool.has_term), len(pool) + 1), dtype=np.float32)
    for turns, share in sorted(BORROWED.items(), key=itemgetter(1)):  # so that the greatest stays
        borrowed[terms, pool.texts.later(-turns)[entries]] = share
    borrowed[terms, entries] = 0
    worth = pool.statistics.rarity / _query_size(pool)
    return (worth.astype(np.float32) @ borrowed)[:-1].astype(float)


def by_thread(pool: Pool) -> Numbers:
    """BM25 of its whole conversation. What is not a turn is a conversation by itself."""
    is_thread, conversation_of = pool.texts.conversations
    terms, entries = pool.matches
    pairs, times = np.unique(terms * len(is_thread) + conversation_of[entries], return_counts=True)
    terms, conversations = np.divmod(pairs, len(is_thread))
    # Candidates are chosen for having the words, so among them the rarest would seem common.
    if (worth := pool.statistics.thread_rarity) is None:
        counted = is_thread if is_thread.any() else ~is_thread
        found_in = np.bincount(terms, counted[conversations], len(pool.has_term))
        worth = rarity(found_in.astype(float), int(np.count_nonzero(counted)))
    bm25 = worth[terms] * times * (K1 + 1) / (times + K1) / _query_size(pool)
    return np.bincount(conversations, bm25, len(is_thread)).astype(float)[conversation_of]


def by_exchange(pool: Pool, fit: Numbers) -> Numbers:
    """How well the question before it fits and, for less, the reply to it."""
    fit = fit.clip(min=0)
    of_questions = np.where(pool.texts.has_question, fit, 0)
    of_replies = pool.texts.shifted(fit, 1)
    return np.asarray(pool.texts.shifted(of_questions, -1) + REPLY_SHARE * of_replies)


def by_speaker(pool: Pool, query: Query) -> Numbers:
    """Whether it is from whom the query asks about. Facts are the person's."""
    texts = pool.texts
    if query.speakers:
        is_named = np.zeros(len(pool))
        for speaker in query.speakers & texts.by_speaker.keys():
            is_named[texts.by_speaker[speaker]] = 1
        return np.where(texts.is_turn, is_named, is_named[texts.is_user].any())
    if query.role is None:
        return np.zeros(len(pool))
    is_persons = texts.is_user | ~texts.is_turn
    return (is_persons if query.role == Turn.Role.USER else ~is_persons).astype(float)


def by_date(pool: Pool, query: Query) -> Numbers:
    day, nearness = pool.texts.seconds / 86400, np.zeros(len(pool))
    for first, end in query.periods:
        early, late = (first - _EPOCH).days - day, day - (end - _EPOCH).days
        fade = np.exp(-early.clip(min=0) / DAYS_BEFORE - late.clip(min=0) / DAYS_AFTER)
        nearness = np.maximum(nearness, fade * np.where(early > 0, 0.5, 1))
    return nearness


def by_length(pool: Pool) -> Numbers:
    """A turn of a few words seldom says much, unless it answers a question."""
    is_unasked = pool.texts.is_turn & ~pool.texts.shifted(pool.texts.has_question, -1)
    return np.where(is_unasked, np.log(((pool.texts.word_count + 1) / FULL_LENGTH).clip(max=1)), 0)


def by_derivation(pool: Pool, query: Query) -> Numbers:
    """A digest or summary ranks below its sources, unless it is a day that is asked about."""
    is_derived = pool.texts.is_kind(Passage.Kind.DIGEST, Passage.Kind.SUMMARY)
    asks_about_a_day = bool(query.periods) and len(query.terms) <= DAY_TERMS
    return np.where(is_derived, 1.0 if asks_about_a_day else -1.0, 0.0)
