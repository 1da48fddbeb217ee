"""The distiller that needs no LLM. It reads English, and makes no facts of other languages."""

import re
from dataclasses import dataclass

import numpy as np

from agents_memory.facts.distillers.claim import Claim, Exchange
from agents_memory.facts.distillers.local import lexicon as lx
from agents_memory.facts.distillers.local.analysis import analyse, subject_first
from agents_memory.facts.distillers.local.clauses import Assertion, assertions
from agents_memory.facts.distillers.local.cues import signals_change
from agents_memory.facts.distillers.local.grammar import Clause, parse
from agents_memory.facts.distillers.local.support import HIGHEST_BAR, gist, lasting, lasting_bar
from agents_memory.facts.distillers.local.traits import stems, without_values
from agents_memory.facts.distillers.local.worth import HIGH_BAR, bar_for, worth
from agents_memory.search.embedders import Embedder, Vectors

LEAST_WORTH_AS_UPDATE = 0.08
LEAST_SETTING = 8
MOST_CLAUSES = 80
SHORT_CONTEXT = 130
_QUESTION = re.compile(r"[^.!?]*\?")


@dataclass
class _Kept:
    assertion: Assertion
    clause: Clause
    claim: Claim
    vector: Vectors


class LocalDistiller:
    def __init__(self, embedder: Embedder) -> None:
        self._embedder = embedder

    def distil(self, exchange: Exchange) -> list[Claim]:
        kept: list[_Kept] = []
        for assertion in assertions(exchange.said, exchange.asked)[:MOST_CLAUSES]:
            kept += self._judge(assertion, exchange)
        for each in kept:
            # With one thing worth keeping, the rest of a short turn is probably about it.
            around = exchange.said if len(kept) == 1 else each.assertion.sentence
            self._complete(
                each, around if len(around) <= SHORT_CONTEXT else each.assertion.sentence
            )
        return _with_retractions_folded(self._without_errand(kept, exchange))

    def _without_errand(self, kept: list[_Kept], exchange: Exchange) -> list[_Kept]:
        chances = [lasting(each.clause, each.claim, each.vector) for each in kept]
        if min(chances, default=1) >= HIGHEST_BAR:  # no need to embed the turns
            return kept
        # A clause is no witness to its own setting: that takes other words around it.
        says_more = len(exchange.said) > len(kept[0].assertion.text) + LEAST_SETTING
        turns = [gist(turn) for turn in (exchange.asked, exchange.said * says_more) if turn]
        bar = max((lasting_bar(turn, self._embed(turn)) for turn in turns), default=0)
        lasts = []
        for each, chance in zip(kept, chances, strict=True):
            each.claim.traits.tentative |= chance < bar
            if chance >= bar or each.claim.retracts:  # a retraction may still end a fact
                lasts.append(each)
        return lasts

    def _judge(self, assertion: Assertion, exchange: Exchange) -> list[_Kept]:
        clause = parse(assertion.text)
        if not _is_english(clause):
            return []
        claim = analyse(clause, exchange.said[assertion.start : assertion.stop], exchange.at)
        traits, vector = claim.traits, self._embed(clause.text)
        bar = bar_for(subject_first(clause), claim)
        chance = worth(clause, claim, vector)
        could_update = bar < HIGH_BAR and (traits.signals_change or bool(traits.measures))
        could_update |= bar < 1 and traits.signals_change and bool(traits.names)
        could_end = bar < 1 and (claim.retracts or traits.negated)
        if not could_end and chance < (LEAST_WORTH_AS_UPDATE if could_update else bar):
            return []
        traits.tentative = chance < bar
        claim.concerns = "speaker" if assertion.is_answer else claim.concerns
        return [_Kept(assertion, clause, claim, vector)]

    def _complete(self, kept: _Kept, around: str) -> None:
        """Adds what is needed to compare it with other claims."""
        traits, around = kept.claim.traits, _QUESTION.sub("", around[:1000]).strip()
        in_context = kept.vector
        if len(kept.clause.text) + 8 < len(around) <= SHORT_CONTEXT:
            in_context = self._embed(around)
            traits.context = stems(around)
            traits.signals_change |= signals_change(parse(around))
        vectors = [kept.vector, in_context, self._embed(without_values(kept.clause))]
        kept.claim.vector = np.stack(vectors).astype(np.float16).tobytes()

    def _embed(self, text: str) -> Vectors:
        # One at a time: the quantised model's output shifts with the rest of a batch.
        vector: Vectors = self._embedder.embed([text])[0]
        return vector


def _is_english(clause: Clause) -> bool:
    words = [
        token
        for n, token in enumerate(clause.tokens)
        if token.isalpha() and (n == 0 or not token[0].isupper())
    ]
    known = sum(
        word.lower() in lx.FUNCTION_WORDS or bool(lx.readings(word.lower())) for word in words
    )
    return len(words) > 1 and known > len(words) / 2


def _with_retractions_folded(kept: list[_Kept]) -> list[Claim]:
    """Leaving Acme and joining Initech is one change: Initech replaces Acme."""
    claims = []
    for each in kept:
        if heir := next((other.claim for other in kept if _succeeds(other, each)), None):
            heir.traits.former += each.claim.traits.value
            heir.traits.signals_change = True
        else:
            claims.append(each.claim)
    return claims


def _succeeds(new: _Kept, ended: _Kept) -> bool:
    traits, old = new.claim.traits, ended.claim.traits
    if (
        not ended.claim.retracts
        or new.claim.retracts
        or traits.negated
        or traits.others != old.others
    ):
        return False
    is_acquired = traits.signals_change or traits.verb in ("buy", "get", "join", "start", "take")
    in_one_breath = new.assertion.sentence == ended.assertion.sentence and is_acquired
    return (
        in_one_breath
        or (traits.slot is not None and traits.slot == old.slot)
        or traits.verb == old.verb != "be"
    )
