"""Widens the spans that the tagger has cut too short to make sense alone."""

import re

from agents_memory.facts.distillers.local.description import SUBJECTS
from agents_memory.facts.distillers.local.tagger import Part, TaggedSpan

NEAR_WORDS = 2
LEAST_CHANCE_OF_SECRET = 0.3
FIGURE = re.compile(
    r"\d|\b(?:twice|two|three|four|five|six|seven|eight|nine|ten|third|fourth|fifth)\b",
    re.IGNORECASE,
)
_SHORT_PREDICATE = re.compile(r"(?: [\w'’-]+){1,8}(?=[.!,]|$)")
_REST_OF_SENTENCE = re.compile(r"(?:[^.!?\n]|\.(?=\d)){1,140}(?=[.!](?:\s|$))")
_ASKS_OR_SUPPOSES = re.compile(r"\b(?:you|please|if|can|could|would|should|not|need|want)\b|[:\"]")
_REST_OF_TITLE = re.compile(r'[^"\n]{0,60}"')
_REFERS_BACK = re.compile(r"(?:s?he|they|his|her)(?:['’]?s|['’]?re)?\b", re.IGNORECASE)


def widened(spans: list[TaggedSpan]) -> list[TaggedSpan]:
    found: list[TaggedSpan] = []
    for span in map(_with_ending, spans):
        if found and _belongs_with(found[-1], span):
            before = found.pop().words
            span = TaggedSpan(span.tagged, range(before.start, max(before.stop, span.words.stop)))
        found.append(span)
    return found


def may_hold_a_secret(span: TaggedSpan) -> bool:
    return bool(span.tagged.parts[span.words, Part.SECRET].max() >= LEAST_CHANCE_OF_SECRET)


def _with_ending(span: TaggedSpan) -> TaggedSpan:
    turn, (start, stop) = span.tagged.turn, span.characters()
    if turn.text.count('"', start, stop) % 2:
        ending = _REST_OF_TITLE.match(turn.text, stop)
    elif span.runs_of(*SUBJECTS) == [span.words]:  # "Our puppy Rex" says too little
        ending = _SHORT_PREDICATE.match(turn.text, stop)
    else:  # "I've been practising, and have made it ten times" is kept for its figure
        ending = _REST_OF_SENTENCE.match(turn.text, stop)
        if ending and (_ASKS_OR_SUPPOSES.search(ending[0]) or not FIGURE.search(ending[0])):
            ending = None
    if not ending:
        return span
    words = range(span.words.start, sum(begins < ending.end() for begins, _ in turn.words))
    wider = TaggedSpan(span.tagged, words)
    wider.chance = span.chance
    holds_another_fact = span.tagged.chances[span.words.stop : words.stop].max(initial=0) >= 0.5
    return span if holds_another_fact or may_hold_a_secret(wider) else wider


def _belongs_with(before: TaggedSpan, span: TaggedSpan) -> bool:
    """ "He's on dialysis" means nothing without the fact just before it."""
    gap = span.words.start - before.words.stop
    refers_back = _REFERS_BACK.match(span.tagged.turn.text, span.characters()[0])
    return gap < 0 or (refers_back is not None and gap <= NEAR_WORDS)
