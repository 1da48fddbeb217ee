"""Keeps secrets out of facts, whichever distiller proposed them."""

import re

from agents_memory.common.secrets import has_secret, has_secret_value, names_a_secret
from agents_memory.facts.distillers.claim import Claim, Exchange

_SENTENCE_END = re.compile(r"[.!?]\s|[\n。！？]")


def reveals_secret(claim: Claim, exchange: Exchange) -> bool:
    # The quote may be the bare value, with what it is said just before it or in the question.
    before = exchange.said[: max(exchange.said.find(claim.quote), 0)]
    lead_in = _SENTENCE_END.split(before[-300:])[-1]
    if len(claim.quote.split()) <= 3:
        lead_in = before[-120:] or exchange.asked[-200:]
    return has_secret(f"{claim.text}\n{claim.value}\n{claim.quote}") or (
        names_a_secret(lead_in) and not has_secret_value(lead_in)
    )
