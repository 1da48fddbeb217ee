"""Keeps secrets out of facts, whichever distiller proposed them.

Those that were recognised are masked before it reads. This also drops what only may be one.
"""

import re

from agents_memory.common.redaction import MASK
from agents_memory.common.secrets import find_secrets
from agents_memory.common.secrets.labels import names_a_secret
from agents_memory.common.sentences import sentence_spans
from agents_memory.common.spans import SECRET_MASK
from agents_memory.facts.distillers.claim import CONTEXT_CHARACTERS, Claim, Utterance

BARE_VALUE_WORDS = 4
_NEW_CLAUSE = re.compile(r"\b(?:but|anyway|also|btw)\b", re.IGNORECASE)
_NEW_VALUE = re.compile(r"\b(?:(?:re)?set|changed) (?:it|that|yours|mine) to\b", re.IGNORECASE)


def reveals_secret(claim: Claim, utterance: Utterance) -> bool:
    said = f"{claim.text}\n{claim.quote}"
    # A span may end inside a mask, and "my e-mail is [email]" tells nothing.
    if MASK.search(said) or _touches_a_mask(claim.quote, utterance.text):
        return True
    if names_a_secret(said) or find_secrets(said):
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
    return names_a_secret(lead_in) and SECRET_MASK not in lead_in


def _touches_a_mask(quote: str, text: str) -> bool:
    start = text.find(quote)
    stop = start + len(quote)
    near = MASK.finditer(text, max(start - len(SECRET_MASK), 0), stop + len(SECRET_MASK))
    return any(mask.start() < stop and mask.end() > start for mask in near)
