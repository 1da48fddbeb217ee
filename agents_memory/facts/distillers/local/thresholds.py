"""How likely a span must be to become a fact. These were chosen on the development data."""

import re

from agents_memory.facts.distillers.local.tagger import TaggedSpan
from agents_memory.facts.distillers.relations import OF_IDENTITY

# A span that is too unlikely, but has this chance, counts only if it changes a fact.
LEAST_CHANCE_AS_CHANGE = 0.12
LEAST_CHANCE_OF_ACT = 0.6
LEAST_CHANCE_WITHOUT_READER = 0.5
# For most relations, and for those that tell who the person is, which cost more to miss.
LEAST_CHANCES_OF_CLAUSE, LEAST_CHANCES_OF_FRAGMENT = (0.4, 0.2), (0.7, 0.45)
LEAST_CHANCE_OF_MENTION = LEAST_CHANCE_OF_LONE_CLAUSE = 0.97
_OWNER = re.compile(r"\b(?:my|our|me|mine|im|ive|i['’](?:m|ve)|we)\b", re.IGNORECASE)
_SUBJECT = re.compile(r"\b(?:i|im|ive|we)\b", re.IGNORECASE)


def least_chance(span: TaggedSpan, *, has_reader: bool) -> float:
    if not has_reader:
        return LEAST_CHANCE_WITHOUT_READER
    turn = span.tagged.turn
    # A turn that is all one span asks for nothing, so it is probably said to be known.
    if len(span.words) >= len(turn.words) - 1:
        return min(LEAST_CHANCES_OF_CLAUSE)
    start, stop = span.characters()
    is_clause = _SUBJECT.search(turn.text, start, stop) is not None
    # "Is paracetamol safe?" only mentions it.
    sentence = next(
        turn.text[a:b] for a, b in turn.sentences if a <= turn.words[span.words[0]][0] < b
    )
    if sentence.endswith("?") and not (is_clause or _OWNER.search(sentence)):
        return LEAST_CHANCE_OF_MENTION
    chances = LEAST_CHANCES_OF_CLAUSE if is_clause else LEAST_CHANCES_OF_FRAGMENT
    return chances[span.relation in OF_IDENTITY]
