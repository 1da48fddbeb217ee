"""Reads a clause as a claim."""

import re
from datetime import datetime

from agents_memory.facts.distillers.claim import Claim
from agents_memory.facts.distillers.local import cues
from agents_memory.facts.distillers.local.dates import pin_dates
from agents_memory.facts.distillers.local.grammar import Clause, parse
from agents_memory.facts.distillers.local.traits import read_traits, stems
from agents_memory.facts.distillers.local.triple import read_entities, read_triple
from agents_memory.facts.distillers.local.wording import as_note

_LEADING_PHRASE = re.compile(
    r"(?:from now on|going forward|these days|nowadays|now|in future|(?:last|this|next) \w+"
    r"|yesterday|today|recently|lately|week(?:day|end)s"
    r"|(?:as of|starting|after|since|following|at|on|in|with|when|back|before|during|for|from)"
    r" [\w' ]{2,40}?),? "
    r"(?=(?:i|we|they|please|always|never)\b|(?<=, )"
    r"|(?<!of )(?<!at )(?<!in )(?<!to )(?<!for )(?:my|our)\b)",
    re.IGNORECASE,
)
_PINNED_DATE = re.compile(r"\([^()]*\d{4}[\d-]*\)")


def subject_first(clause: Clause) -> Clause:
    """Puts an opening such as "Last week" at the end."""
    if not (lead := _LEADING_PHRASE.match(clause.text)):
        return clause
    phrase = lead[0].strip(", ")
    return parse(f"{clause.text[lead.end() :]} {phrase[0].lower()}{phrase[1:]}")


def analyse(clause: Clause, quote: str, said_at: datetime) -> Claim:
    clause, former = cues.split_off_former(subject_first(clause))
    if not clause.is_statement and ":" in clause.words[1:]:  # "New number: 555-0199"
        colon = clause.words.index(":", 1)
        clause = Clause(clause.text, clause.tokens, clause.words, colon, colon)

    traits = read_traits(clause)
    traits.former = stems(former)
    traits.signals_change |= bool(former)
    note, expires_at = pin_dates(as_note(clause), said_at, is_past=traits.is_event)
    if traits.is_event and (days := _PINNED_DATE.findall(note)):
        traits.measures["day"] = " ".join(days)  # "ran yesterday" is another run each day
    subject, relation, value = read_triple(clause, traits)
    return Claim(
        text=note,
        quote=quote,
        subject=subject,
        relation=relation,
        value=value,
        entities=read_entities(clause, subject, value),
        traits=traits,
        concerns=_concerns(clause),
        retracts=cues.retracts(clause),
        expires_at=expires_at,
    )


def _concerns(clause: Clause) -> str:
    if not clause.is_statement or {"i", "me", "my", "mine"} & set(clause.words):
        return "speaker"
    return "group" if {"we", "us", "our"} & set(clause.words) else "nobody"
