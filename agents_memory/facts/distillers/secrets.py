"""Keeps secrets out of facts, whichever distiller proposed them."""

from agents_memory.common.secrets import has_secret, has_secret_value, names_a_secret
from agents_memory.common.sentences import sentence_spans
from agents_memory.facts.distillers.claim import Claim, Utterance

BARE_VALUE_WORDS = 4


def reveals_secret(claim: Claim, utterance: Utterance) -> bool:
    if has_secret(f"{claim.text}\n{claim.value}\n{claim.quote}"):
        return True
    # The quote may be the bare value, with what it is said just before it or in the question.
    before = utterance.text[: max(utterance.text.find(claim.quote), 0)][-300:]
    *_, (sentence_start, _) = sentence_spans(before)
    lead_in = before[sentence_start:]
    if len(claim.quote.split()) <= BARE_VALUE_WORDS:
        lead_in = before[-120:] or utterance.context.assistant[-200:]
    return names_a_secret(lead_in) and not has_secret_value(lead_in)
