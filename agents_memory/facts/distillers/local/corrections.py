"""Puts right, where grammar is plain, the tagger's mistakes that would make a false fact."""

import re

import numpy as np

from agents_memory.facts.distillers.local.description import FIRST_PERSON
from agents_memory.facts.distillers.local.tagger import Flag, Part, TaggedSpan, TaggedTurn
from agents_memory.facts.distillers.relations import PERSONAL

_FROM_TO = re.compile(
    r"\b(?:switch|swapp|mov|chang|relocat|upgrad|downgrad|migrat)ed(?: [\w']+){0,3}? "
    r"(?P<old>from(?: [\w'$£€-]+){1,4}?) (?P<to>to) (?P<new>[\w'$£€-]+(?: [\w'-]+){0,3})",
    re.IGNORECASE,
)
_DENIAL = re.compile(r", not(?: [\w'’$£€-]+){1,3}$", re.IGNORECASE)
_THIRD_PERSON_VERB = re.compile(r"(?:['’]s| (?:now |also |still )?[a-z]+s)\b")
_CERTAIN = np.eye(len(Part), dtype=np.float32)


def correct_parts(tagged: TaggedTurn) -> None:
    _mark_changes_from_to(tagged)
    for span in tagged.facts():
        _mark_denied_value(span)
        _mark_named_subject(span)
        _mark_noun_of_subject(span)


def _mark_changes_from_to(tagged: TaggedTurn) -> None:
    """Which of two like words is the old one is plain here, and the network may swap them."""
    starts = np.array([start for start, _ in tagged.turn.words])
    for found in _FROM_TO.finditer(tagged.turn.text):
        old, new = ((starts >= found.start(n)) & (starts < found.end(n)) for n in ("old", "new"))
        parts = tagged.parts.argmax(axis=1)
        is_named = Part.NAMED_VALUE in parts[old | new]
        mistaken = new & (parts == Part.FORMER)
        tagged.parts[old] = _CERTAIN[Part.FORMER]
        tagged.parts[mistaken] = _CERTAIN[Part.NAMED_VALUE if is_named else Part.VALUE]
        tagged.parts[starts == found.start("to")] = _CERTAIN[Part.NONE]


def _mark_denied_value(span: TaggedSpan) -> None:
    """In "my niece, not my daughter", all from the comma on is the former value."""
    turn = span.tagged.turn
    denial = _DENIAL.search(turn.text, *span.characters())
    if denial and (span.has(Flag.CHANGES) or span.runs_of(Part.FORMER)):
        denied = [word for word in span.words if turn.words[word][0] >= denial.start()]
        span.tagged.parts[denied] = _CERTAIN[Part.FORMER]


def _mark_named_subject(span: TaggedSpan) -> None:
    """ "Ines works at Acme" is of Ines. "Ines runs the desk" gives who holds a role."""
    names, text = span.runs_of(Part.NAMED_VALUE), span.tagged.turn.text
    if not names or names[0].start != span.words.start or span.relation not in PERSONAL:
        return
    has_subject = span.runs_of(Part.SUBJECT) or FIRST_PERSON.search(text, *span.characters())
    if not has_subject and _THIRD_PERSON_VERB.match(text, span.characters(names[0])[1]):
        span.tagged.parts[names[0]] = _CERTAIN[Part.NAMED_SUBJECT]


def _mark_noun_of_subject(span: TaggedSpan) -> None:
    """ "The" or "my" is no subject without the word after it."""
    for run in span.runs_of(Part.SUBJECT):
        subject = span.tagged.turn.text[slice(*span.characters(run))]
        if subject.lower() in ("the", "my", "our") and run.stop in span.words:
            span.tagged.parts[run.stop] = _CERTAIN[Part.SUBJECT]
