"""Keeps secrets out of facts, whichever distiller proposed them."""

import re

from agents_memory.common.secrets import has_secret, has_secret_value, names_a_secret
from agents_memory.common.sentences import sentence_spans
from agents_memory.facts.distillers.claim import CONTEXT_CHARACTERS, Claim, Utterance

BARE_VALUE_WORDS = 4
_NEW_CLAUSE = re.compile(r"\b(?:but|anyway|also|btw)\b", re.IGNORECASE)
_NEW_VALUE = re.compile(r"\b(?:(?:re)?set|changed) (?:it|that|yours|mine) to\b", re.IGNORECASE)


def reveals_secret(claim: Claim, utterance: Utterance) -> bool:
    if has_secret(f"{claim.text}\n{claim.value}\n{claim.quote}"):
        return True
    context = utterance.context
    before_it = f"{context.assistant}\n{context.previous}\n{utterance.text[:CONTEXT_CHARACTERS]}"
    if _NEW_VALUE.search(claim.quote) and names_a_secret(before_it):
        return True
    # The quote may be the bare value, with what it is said just before it or in the question.
    before = utterance.text[: max(utterance.text.find(claim.quote), 0)][-300:]
    *_, (sentence_start, _) = sentence_spans(before)
    lead_in = _NEW_CLAUSE.split(before[sentence_start:])[-1]
    if len(claim.quote.split()) <= BARE_VALUE_WORDS:
        lead_in = before[-120:] or context.assistant[-200:]
    return names_a_secret(lead_in) and not has_secret_value(lead_in)
