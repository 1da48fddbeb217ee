"""Finds where a thing was said. Stricter than search, for which "Paris" is close to "Leeds"."""

import numpy as np
from django.db.models import Q, QuerySet

from agents_memory.models import Passage, Statement
from agents_memory.retrieval.ranker import Hit, rank
from agents_memory.retrieval.signals import Signal

MOST_SAYINGS = 12
MOST_WORDS = 0.75
SAME_MEANING = 0.65
_CONTEXT = (Signal.NEARBY, Signal.THREAD, Signal.EXCHANGE, Signal.SPEAKER, Signal.LENGTH)


def find_sayings(scope: QuerySet[Passage], expected: str) -> list[Hit]:
    """Best first. It has all the words or, failing that, every name and number and the sense."""
    ranking = rank(scope, expected.strip() + " ", wanted=Q(), without=_CONTEXT)
    if (pool := ranking.pool) is None:
        return []
    terms, rarity = ranking.query.terms, pool.statistics.rarity
    is_saying = np.asarray(pool.has_term.all(axis=0))
    if not is_saying.any():
        is_essential = [
            (term.is_capitalised and n > 0) or not term.folded.isalpha()
            for n, term in enumerate(terms)
        ]
        is_saying = pool.has_term[is_essential].all(axis=0) & (
            (rarity @ pool.has_term >= MOST_WORDS * rarity.sum())
            | (ranking.similarity >= SAME_MEANING)
        )
    # A turn's fact may put it in other words.
    cited = [entry for entry in ranking.order if is_saying[entry]][:MOST_SAYINGS]
    said = Statement.objects.filter(turn__passages__in=pool.passage[cited].tolist())
    theirs = set(map(str, said.values_list("fact", flat=True)))
    is_saying |= pool.has_term.any(axis=0) & np.array([fact in theirs for fact in pool.fact])
    return ranking.hits([entry for entry in ranking.order if is_saying[entry]][:MOST_SAYINGS])
