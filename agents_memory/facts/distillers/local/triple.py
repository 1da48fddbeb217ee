"""A clause's subject, relation and value, and the entities that it names."""

import re

from agents_memory.facts.distillers.claim import Traits
from agents_memory.facts.distillers.local import lexicon as lx
from agents_memory.facts.distillers.local.grammar import Clause
from agents_memory.facts.distillers.local.measures import split_measures
from agents_memory.facts.distillers.local.traits import stems

_TRAILING_TIME = re.compile(
    r" (now|these days|nowadays|instead|from now on|any ?more|too|as well|yesterday|today"
    r"|tomorrow|recently|(last|next|this) \w+|\w+ \w+ ago)$"
)
_ARTICLE = re.compile(r"(?i)^(an?|the) ")
_BEFORE_VALUE = lx.PREPOSITIONS | lx.ADVERBS | {"me", "us"}
# These stand inside names: "Dr. Patel", "Bank of Ireland", "Knott's Berry Farm".
_NAME_JOINERS = {".", "of", "'s", "&", "for", "de", "van"}
LONGEST_ENTITY = 4


def read_triple(clause: Clause, traits: Traits) -> tuple[str, str, str]:
    if clause.verb_at is None:
        return "I", "said", clause.text
    if clause.is_command and not traits.slot:
        return "I", "instructs", clause.text
    subject, at = clause.subject_text, clause.rest_at
    while at < len(clause.words) - 1 and clause.words[at] in _BEFORE_VALUE:
        at += 1
    value = _ARTICLE.sub("", _TRAILING_TIME.sub("", clause.span(at)))

    if traits.subject and traits.value == stems(subject):  # "Priya is my manager"
        return "I", traits.slot or " ".join(traits.subject), subject
    if traits.slot:
        owner = subject.rpartition("'s")[0] or (subject if traits.others else "I")
        return _plain(owner), traits.slot, value
    if traits.assigns and clause.subject[0] in lx.POSSESSIVES and not traits.others:
        return (
            "I",
            " ".join(w for w in clause.subject[1:] if w not in lx.EMPTY_WORDS) or "has",
            value,
        )

    verb = lx.third_person(clause.verb_word) if clause.is_about_speaker else clause.verb_word
    links = [word for word in clause.words[clause.rest_at : at] if word in lx.PREPOSITIONS]
    relation = " ".join(
        ["is" if traits.verb == "be" else verb, *["not"] * clause.is_negated, *links]
    )
    return "I" if clause.is_about_speaker else _plain(subject), relation, value


def _plain(subject: str) -> str:
    if subject.lower() in lx.SPEAKER:
        return "I"
    return _ARTICLE.sub("", re.sub(r"(?i)^(my|our) ", "my ", subject))


def read_entities(clause: Clause, subject: str, value: str) -> list[str]:
    names = [name for name in _names(clause) if name not in subject]
    found = [subject, *names] if any(name in value for name in names) else [subject, *names, value]
    return [entity for entity in dict.fromkeys(found) if _is_entity(entity)]


def _names(clause: Clause) -> list[str]:
    runs: list[list[int]] = []
    for at in filter(clause.is_name, range(len(clause.words))):
        between = clause.words[runs[-1][-1] + 1 : at] if runs else ["nothing"]
        is_title = runs and len(clause.words[runs[-1][-1]]) <= 4
        if not between or (
            len(between) == 1 and between[0] in _NAME_JOINERS and (between != ["."] or is_title)
        ):
            runs[-1].append(at)
        else:
            runs.append([at])
    return [clause.span(run[0], run[-1] + 1) for run in runs]


def _is_entity(text: str) -> bool:
    is_measure = not re.search(r"[^\W\d]{2}", split_measures(text)[1])
    return (
        bool(stems(text))
        and len(text.split()) <= LONGEST_ENTITY
        and not is_measure
        and text != "ID"
    )
