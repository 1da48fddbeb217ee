"""The distiller that needs no LLM. It reads English, and makes no facts of other languages."""

import numpy as np

from agents_memory.distillers.claim import Claim, Exchange
from agents_memory.distillers.local import lexicon as lx
from agents_memory.distillers.local.analysis import analyse, signals_change, stems, without_values
from agents_memory.distillers.local.clauses import Assertion, assertions
from agents_memory.distillers.local.grammar import Clause, parse
from agents_memory.distillers.local.worth import HIGH_BAR, bar_for, worth
from agents_memory.retrieval.embedders import Embedder, Vectors

LEAST_WORTH_AS_UPDATE = 0.08
MOST_CLAUSES = 80


class LocalDistiller:
    def __init__(self, embedder: Embedder) -> None:
        self._embedder = embedder

    def distil(self, exchange: Exchange) -> list[Claim]:
        found = assertions(exchange.said, exchange.asked)[:MOST_CLAUSES]
        claims = (self._claim(assertion, exchange) for assertion in found)
        return _with_retractions_folded([claim for claim in claims if claim])

    def _claim(self, assertion: Assertion, exchange: Exchange) -> Claim | None:
        clause = parse(assertion.text)
        if not _is_english(clause):
            return None
        claim = analyse(clause.text, exchange.said[assertion.start : assertion.stop], exchange.at)
        traits, bar = claim.traits, bar_for(clause, claim)
        vector = around = self._embed(clause.text)
        chance = worth(clause, claim, vector)
        could_update = bar < HIGH_BAR and (traits.signals_change or traits.measures)
        if chance < (LEAST_WORTH_AS_UPDATE if could_update else bar):
            return None
        traits.tentative = chance < bar
        if len(assertion.sentence) > len(clause.text) + 8:
            around = self._embed(assertion.sentence)
            traits.context = stems(assertion.sentence)
            traits.signals_change |= signals_change(parse(assertion.sentence))
        gist = self._embed(without_values(clause))
        claim.vector = np.stack([vector, around, gist]).astype(np.float16).tobytes()
        claim.concerns = "speaker" if assertion.is_answer else claim.concerns
        return claim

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


def _with_retractions_folded(claims: list[Claim]) -> list[Claim]:
    """ "I left Acme and joined Initech" is one change: Initech replaces Acme."""
    successors = [claim for claim in claims if not claim.retracts and not claim.traits.negated]
    kept = []
    for claim in claims:
        heir = next(
            (other for other in successors if claim.retracts and _succeeds(other, claim)), None
        )
        if heir:
            heir.traits.former += claim.traits.value
            heir.traits.signals_change = True
        else:
            kept.append(claim)
    return kept


def _succeeds(new: Claim, ended: Claim) -> bool:
    traits = new.traits
    return traits.others == ended.traits.others and (
        traits.signals_change
        or traits.verb in ("buy", "get", "join", "start", "take", ended.traits.verb)
    )
