"""Is a clause worth remembering? A logistic regression, held to a higher bar by some grammar."""

import re
import zlib
from itertools import pairwise

import numpy as np

from agents_memory.facts.distillers.claim import Claim
from agents_memory.facts.distillers.local import lexicon as lx
from agents_memory.facts.distillers.local.grammar import Clause
from agents_memory.facts.distillers.regression import Features, probability

TRAIT_SCALE = 0.3
# The embedding knows the topic, but hardly "I want to" from "I used to". Hashed words do.
WORD_BUCKETS = 1024
WORD_SCALE = 0.18

LOW_BAR, ORDINARY_BAR, RAISED_BAR, HIGH_BAR = 0.15, 0.25, 0.6, 0.97
_LASTING = re.compile(
    r"\b(always|never|usually|every|whenever|from now on|going forward|in future|by default|"
    r"(call|address|contact|refer to) me|stop \w+ing|no longer|any ?more)\b|^(please )?do not\b"
)
# Wishes, intentions and states of mind are mostly about the task in hand.
_PASSING = re.compile(
    r"\b(want|need|like|love|prefer|hop|try)\w* (to|some|help)\b|\b(would|let|should|needed)\b|"
    r"\b(i|we) (\w+ )?(will|can|think|believe|guess|mean|meant|chose|choose)\b|"
    r"\bknow( (that|what|how|it|i|the|my|this|if|where)\b|$)|"
    r"\b(looking|thinking|wondering|considering|interested|sure|certain|okay|fine|remember|"
    r"recall|"
    r"understand|confirm|satisfied|focusing)\b|"
    r"\b(reason|option|focus|total|you|your|the same|(this|these|those)(?! (week|month|year|"
    r"days)))\b"
)
# These lean on the conversation around them, or give an opinion on it.
_DANGLING = re.compile(
    r"^(both|using)\b|\b(your|should|supposed|those|the one|open to|willing to)\b|"
    r"\b(within|in|on|for) that\b|"
    r"^(i|we) \w+ them\b|\b(has|have|for|about) (it|this|that)$"
)
_JUST_NOW = re.compile(r"\b(right now|at the moment|handy|on hand|(with|on) me)\b")
_ABOUT_REPLIES = re.compile(r"\b(answers?|repl(y|ies)|responses?|tone|format|units|spelling)\b")
_SUBORDINATORS = ("when", "once", "given", "as", "while")
OPENING_WORDS = 7


def hashed_words(words: list[str]) -> Features:
    buckets = np.zeros(WORD_BUCKETS, np.float32)
    for term in [*words, *map(" ".join, pairwise(["", *words[:5]]))]:
        buckets[zlib.crc32(term.encode()) % WORD_BUCKETS] = WORD_SCALE
    return buckets


def worth_features(clause: Clause, claim: Claim, vector: Features) -> Features:
    traits = claim.traits
    flags = [
        traits.slot is not None,
        bool(traits.measures),
        bool(traits.others),
        bool(traits.names),
        traits.assigns,
        traits.assigns and bool(traits.measures),
        traits.is_event,
        traits.signals_change,
        traits.negated,
        claim.retracts,
        len(traits.topic) == 0,
        len(traits.topic) >= 3,
        clause.verb_at is None,
        clause.is_command,
        claim.concerns == "nobody",
    ]
    words = hashed_words(clause.words)
    return np.concatenate([vector, np.multiply(flags, TRAIT_SCALE), words, [1]]).astype(np.float32)


def worth(clause: Clause, claim: Claim, vector: Features) -> float:
    return probability("worth", worth_features(clause, claim, vector))


def bar_for(clause: Clause, claim: Claim) -> float:
    """How sure the classifier must be."""
    text, traits = clause.text.lower(), claim.traits
    is_fragment = clause.verb_at is None or clause.words[0] in _SUBORDINATORS
    if (traits.negated and _JUST_NOW.search(text)) or (
        is_fragment and ":" not in text and not traits.measures
    ):
        return 1
    is_news_of_an_id = clause.words[0] in lx.POSSESSIVES and any(
        map(lx.CODE.fullmatch, clause.subject)
    )
    if traits.slot or is_news_of_an_id:
        return LOW_BAR
    if _LASTING.search(text):
        return ORDINARY_BAR
    if clause.is_command:
        return ORDINARY_BAR if _ABOUT_REPLIES.search(text) else HIGH_BAR
    is_specific = bool(traits.names or traits.measures or traits.others)
    has_no_value = clause.rest_at == len(clause.words) and not traits.others
    if (has_no_value or _DANGLING.search(text)) and not (is_specific and traits.signals_change):
        return HIGH_BAR
    if not is_specific and (
        (traits.verb in ("need", "want") and traits.negated)
        or (traits.verb in ("have", "get") and traits.signals_change)
    ):
        return HIGH_BAR
    passing = _PASSING.search(" ".join(clause.words[:OPENING_WORDS]))
    if passing and not (
        is_specific and traits.signals_change and passing[0] in ("should", "this", "these")
    ):
        return HIGH_BAR
    is_of_the_moment = (
        claim.concerns == "nobody"
        or traits.is_event
        or traits.signals_change
        or clause.verb_word.endswith("ing")
    )
    return RAISED_BAR if is_of_the_moment and not is_specific else ORDINARY_BAR
