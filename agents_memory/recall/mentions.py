"""Finds where a thing was said. Stricter than search, for which "Paris" is close to "Leeds"."""

import re

import numpy as np

from agents_memory.models import Passage, Statement
from agents_memory.models.search import PassageQuerySet
from agents_memory.recall.caller import Caller
from agents_memory.recall.prompt import Line
from agents_memory.search.corpus import EVERYTHING, Corpus
from agents_memory.search.hits import Hit
from agents_memory.search.ranker import Ranker
from agents_memory.search.signals import Signal
from agents_memory.search.words import telling_stems, telling_words, words

MOST_MENTIONS = 12
MOST_WORDS = 0.75
SAME_MEANING = 0.78
_NEGATION = re.compile(r"(?i)\b(not|no|never|cannot|\w+n['’]t)\b")
_CONTEXT = (Signal.NEARBY, Signal.THREAD, Signal.EXCHANGE, Signal.SPEAKER, Signal.LENGTH)


def find_line(lines: list[Line], expected: str) -> Line | None:
    """The line of core memory that has all its words."""
    wanted = {word.stem for word in telling_words(expected)}
    core = (line for line in lines if wanted and line.part != "notice")
    return next((line for line in core if wanted <= {w.stem for w in words(line.written)}), None)


def find_mentions(
    caller: Caller, passages: PassageQuerySet, expected: str, *, is_strict: bool = False
) -> list[Hit]:
    """Best first. It has all the words or, failing that, every name and number and the sense."""
    passages = passages.filter(kind__in=[Passage.Kind.TURN, Passage.Kind.FACT])
    corpus = Corpus.read(passages, caller.access.integration.pk, EVERYTHING)
    ranking = Ranker(corpus, expected.strip() + " ", without=_CONTEXT).rank()
    if (pool := ranking.pool) is None:
        return []
    terms, rarity = ranking.query.terms, pool.statistics.rarity
    is_mention = np.asarray(pool.has_term.all(axis=0))
    if not (is_mention.any() or is_strict):
        is_essential = [
            (term.is_capitalised and n > 0) or not term.folded.isalpha()
            for n, term in enumerate(terms)
        ]
        is_mention = pool.has_term[is_essential].all(axis=0) & (
            (rarity @ pool.has_term >= MOST_WORDS * rarity.sum())
            | (ranking.similarity >= SAME_MEANING)
        )
    # A turn's fact may put it in other words.
    cited = [entry for entry in ranking.order if is_mention[entry]][:MOST_MENTIONS]
    said = Statement.objects.filter(turn__passages__in=pool.passage[cited].tolist())
    for fact in filter(None, said.values_list("fact", flat=True)):
        if (entry := pool.texts.find_fact(fact)) is not None:
            is_mention[entry] |= pool.has_term[:, entry].any()
    return ranking.hits([entry for entry in ranking.order if is_mention[entry]][:MOST_MENTIONS])


def may_deny(text: str, expected: str) -> bool:
    """A denial has every word of what it denies."""
    return bool(_NEGATION.search(text)) and not _NEGATION.search(expected)


def is_opposite(text: str, expected: str) -> bool:
    """ "I don't eat pork" is no opposite of "pork", but is one of "I eat pork"."""
    if not may_deny(text, expected):
        return bool(_NEGATION.search(expected)) and not _NEGATION.search(text)
    return telling_stems(_NEGATION.sub(" ", text)) <= telling_stems(expected)
