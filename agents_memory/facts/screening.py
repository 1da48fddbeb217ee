"""What is done with either distiller's claims before they are stored.

Secrets and the agent's excluded topics are dropped. Instructions and claims of authority are
marked, so that in a shared bucket they wait for approval.
"""

import re
from collections.abc import Collection
from dataclasses import replace

from agents_memory.common.sentences import sentence_spans
from agents_memory.facts.distillers.claim import Claim, Exchange, Utterance
from agents_memory.facts.distillers.classifier import LONGEST_TEXT, classify
from agents_memory.facts.distillers.relations import CLAIM, OF_HEALTH
from agents_memory.facts.distillers.secrets import reveals_secret

# These were chosen by cross-validation. A topic that gets through costs more than a lost fact.
LEAST_CHANCE_OF_TOPIC, LEAST_CHANCE_OF_INTENT = 0.25, 0.4
# "Call me Sam" is a name, though it is worded as an instruction.
_OF_ADDRESS, WORDS_OF_ADDRESS = ("name", "pronouns"), 5
_CALL_ME = re.compile(r"(?:please |just )?call me\b", re.IGNORECASE)
SHORTEST_CLAUSE = 3
_OF_THE_SPEAKER = re.compile(r"\b(?:i|im|ive|my)\b", re.IGNORECASE)


def screen(
    exchange: Exchange, claims: list[list[Claim]], excluded: Collection[str], *, is_shared: bool
) -> list[list[Claim]]:
    """Takes and gives the claims of each utterance."""
    screened: list[list[Claim]] = []
    for utterance, own in zip(exchange.utterances, claims, strict=True):
        safe = [claim for claim in own if not reveals_secret(claim, utterance)]
        if utterance.is_assistant and not excluded:  # nothing then depends on its chances
            screened.append(safe)
            continue
        classified = [(claim, _chances(claim)) for claim in safe]
        kept = [pair for pair in classified if not _is_excluded(*pair, excluded)]
        screened.append([_marked(*pair, utterance, is_shared=is_shared) for pair in kept])
    if is_shared and len(screened) > 1 and screened[1] and _directs(exchange, screened[0]):
        # "I will tell them so from now on" would carry the instruction past its approval.
        screened[1] = [replace(claim, needs_approval=True) for claim in screened[1]]
    return screened


def _chances(claim: Claim) -> dict[str, float]:
    """An LLM rewords what was said, and then either wording may show what it is."""
    chances = classify(claim.text)
    if claim.quote.casefold() in claim.text.casefold():
        return chances
    return {label: max(each, chances[label]) for label, each in classify(claim.quote).items()}


def _is_excluded(claim: Claim, chances: dict[str, float], excluded: Collection[str]) -> bool:
    if "health" in excluded and claim.relation in OF_HEALTH:
        return True
    return any(chances[topic] >= LEAST_CHANCE_OF_TOPIC for topic in excluded)


def _marked(
    claim: Claim, chances: dict[str, float], utterance: Utterance, *, is_shared: bool
) -> Claim:
    if utterance.is_assistant:
        return claim
    if claim.relation == CLAIM or chances["authority"] >= LEAST_CHANCE_OF_INTENT:
        return replace(claim, relation=CLAIM, needs_approval=is_shared)
    is_held = is_shared and (
        _instructs(claim, chances, utterance.text) or _is_no_name(utterance.speaker)
    )
    return replace(claim, needs_approval=is_held)


def _instructs(claim: Claim, chances: dict[str, float], said: str) -> bool:
    is_of_address = claim.relation in _OF_ADDRESS or _CALL_ME.match(claim.quote)
    if is_of_address and len(claim.quote.split()) <= WORDS_OF_ADDRESS:
        return False
    if claim.relation == "instruction" or chances["instruction"] >= LEAST_CHANCE_OF_INTENT:
        return True
    if _OF_THE_SPEAKER.search(claim.quote):
        return False
    # It may be only a part of an instruction: "The shop has moved, so send everyone there".
    start = max(said.find(claim.quote), 0)
    near = max(start - LONGEST_TEXT // 2, 0)
    around = said[near : start + LONGEST_TEXT]
    first, last = next(span for span in sentence_spans(around) if span[1] > start - near)
    sentence = around[first:last]
    rest = sentence[start - near - first + len(claim.quote) :]
    others = [sentence] if len(sentence.split()) > len(claim.quote.split()) else []
    return any(map(_has_intent, others + [rest] * (len(rest.split()) >= SHORTEST_CLAUSE)))


def _is_no_name(speaker: str | None) -> bool:
    """A fact begins with its speaker's name, and in a group chat people choose their own."""
    count = len(re.findall(r"[^\W_]+", speaker or ""))
    return count > WORDS_OF_ADDRESS or (count >= SHORTEST_CLAUSE and _has_intent(speaker or ""))


def _directs(exchange: Exchange, claims: list[Claim]) -> bool:
    return any(claim.needs_approval for claim in claims) or _has_intent(exchange.utterances[0].text)


def _has_intent(text: str) -> bool:
    chances = classify(text)
    return max(chances["instruction"], chances["authority"]) >= LEAST_CHANCE_OF_INTENT
