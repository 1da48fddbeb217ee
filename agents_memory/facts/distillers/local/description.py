"""Reads off a tagged span whom and what it is about, and what it is later compared by."""

import re
from typing import Literal

import numpy as np

from agents_memory.facts.distillers.claim import Traits
from agents_memory.facts.distillers.local.encoding import unit_mean
from agents_memory.facts.distillers.local.tagger import Part, TaggedSpan
from agents_memory.search.words import telling_stems

VALUES = (Part.VALUE, Part.NAMED_VALUE)
SUBJECTS = (Part.SUBJECT, Part.NAMED_SUBJECT)
NAMES = (Part.NAMED_VALUE, Part.NAMED_SUBJECT, Part.NAME)
LONGEST_NAME = 6
PRONOUN = "?"

_MY = re.compile(
    r"(?:my|our|mi|mis|mon|ma|mes|mein\w{0,2}|meu|minha|mio|mia|mijn|мо[йяеёи]|наша?) |我的|내 ",
    re.IGNORECASE,
)
_THE = re.compile(r"(?:the|an?) ", re.IGNORECASE)
_THIRD_PERSON = re.compile(r"(?:s?he|his|her|him|they|their)(?:['’]?s)?", re.IGNORECASE)
KIN = re.compile(
    r"\b(?:(?:grand|step)?(?:mother|father|son|daughter|child|children|kid|ma|pa|dad|mum|mom)"
    r"|wife|husband|partner|(?:boy|girl)?friend|fianc\w+|brother|sister|cousin|aunt|uncle|niece"
    r"|nephew|baby|toddler|twin|boy|girl|eldest|youngest|parent|nan|gran|neighbou?r|colleague"
    r"|coworker|boss|(?:room|flat|house)mate|dog|puppy|cat|kitten)s?\b",
    re.IGNORECASE,
)
FIRST_PERSON = re.compile(r"\b(?:i|im|ive|me|my|we|us|our)\b", re.IGNORECASE)
_ME = re.compile(r"\b(i|im|ive|me|my|mine)\b", re.IGNORECASE)
_US = re.compile(r"\b(we|weve|us|our)\b", re.IGNORECASE)
# What the people who share a bucket may have in common.
_COMMON_RELATIONS = ("project", "date", "amount", "role", "uses", "plan", "event", "other")


def subject_of(span: TaggedSpan) -> str:
    described = next(iter(span.texts_of(Part.SUBJECT)), "")
    name = next(iter(span.texts_of(Part.NAMED_SUBJECT)), "")
    if owner := _MY.match(described):
        described = "my " + described[owner.end() :]
    elif article := _THE.match(described):
        described = described[article.end() :]
    if not name:
        return described or "I"
    return f"{described} ({name})" if described.startswith("my ") else name


def entities_of(span: TaggedSpan, subject: str) -> list[str]:
    names = [name for name in span.texts_of(*NAMES) if len(name.split()) <= LONGEST_NAME]
    names = [name.removesuffix("'s").removesuffix("’s") for name in names]
    relatives = [subject.partition(" (")[0]] if subject.startswith("my ") else []
    if not (subject.endswith(")") or KIN.search(subject)):
        relatives = []
    return list(dict.fromkeys([*relatives, *names]))


def concerns_of(span: TaggedSpan, text: str, subject: str) -> Literal["speaker", "group", "nobody"]:
    if _ME.search(text) or span.relation not in _COMMON_RELATIONS:
        return "speaker"
    if _US.search(text):
        return "group"
    return "speaker" if subject == "I" or subject.startswith("my ") else "nobody"


def traits_of(span: TaggedSpan, weights: str) -> Traits:
    subject = " ".join(span.texts_of(*SUBJECTS))
    others = []
    if _THIRD_PERSON.fullmatch(subject):
        others = [PRONOUN]
    elif span.runs_of(Part.NAMED_SUBJECT) or KIN.search(subject):
        others = _stems(subject)
    return Traits(
        weights=weights,
        subject=_stems(subject),
        others=others,
        values=[stems for value in span.texts_of(*VALUES) if (stems := _stems(value))],
        names=_stems(" ".join(span.texts_of(*NAMES))),
        former=_stems(" ".join(span.texts_of(Part.FORMER))),
    )


def vector_of(span: TaggedSpan, *, has_question: bool) -> bytes:
    """In the order that compared.py reads."""
    tagged, turn = span.tagged, span.tagged.turn
    words = turn.word_vectors[span.words]
    parts = tagged.parts[span.words]
    is_value = parts[:, VALUES].sum(axis=1, keepdims=True)
    is_current = 1 - parts[:, [Part.FORMER]]
    whole = unit_mean(words * is_current)
    topic = unit_mean(words * (1.05 - is_value))
    if has_question:
        question = turn.context[-1]
        whole, topic = unit_mean([whole, question]), unit_mean([topic, 3 * question])
    pieces = [
        whole,
        unit_mean(words * (is_value + 0.02)),
        topic,
        unit_mean(turn.word_vectors),
        span.mean(tagged.hidden),
        span.relation_chances,
        span.mean(tagged.flags),
    ]
    return np.concatenate(pieces).astype(np.float16).tobytes()


def _stems(text: str) -> list[str]:
    return sorted(telling_stems(text))
