"""Cuts a person's turn into the things that they assert, each in their own words."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from agents_memory.facts.distillers.local import lexicon as lx
from agents_memory.facts.distillers.local.answers import as_statement, last_question
from agents_memory.facts.distillers.local.grammar import parse
from agents_memory.facts.distillers.local.splitting import (
    clause_spans,
    lacks_subject,
    opens_a_question,
    sentence_spans,
    skip_openers,
)

MOST_CHARACTERS = 20_000
LONGEST_SENTENCE, LONGEST_CLAUSE = 800, 320
# A turn this long is mostly pasted material, and only its first-person sentences are read.
PASTED_FROM = 2500

_NOT_PROSE = re.compile(r"```.*?(?:```|\Z)|^[ \t]*>[^\n]*", re.DOTALL | re.MULTILINE)
# What follows these is material to work on, or make-believe.
_FRAME = re.compile(
    r"\b(?:translat|proofread|rewrit|rephras|reword|paraphras|summari[sz]|correct|edit|fix|check|"
    r"polish|"
    r"writ|draft|complet|finish|continu|say|said|says|reads|spell|grammar|sentence|lyric|quote|"
    r"example|"
    r"log(?!in)|output|traceback|"
    r"line|caption|story|poem|character|script|wrote|classify|"
    r"analy[sz]e)\w*\b[^.!?\n]{0,80}?(?::\s|\s[\"“'‘])|"
    r"\b(?:imagine|pretend|suppose|hypothetically|role-?play\w*|let'?s (?:say|play)|assume|act as|"
    r"what if|"
    r"in (?:my|the|this|our) (?:story|novel|game|campaign|scene|dream|screenplay))\b|^say\b|"
    r"\bhow do (?:you|i) say\b",
    re.IGNORECASE,
)
_UNREAL = re.compile(
    r"\b(if|unless|wish|might|maybe|perhaps|someday|one day|could|would(?! (rather|prefer)))\b",
    re.IGNORECASE,
)
_CONDITION = re.compile(r"(if|unless)\b(?! (that|it) (matters|helps))", re.IGNORECASE)
_ROLE = re.compile(
    r"(?:as(?= an? )|being) ([^,]{3,50}?)(?=,| (?:i|we|what|which|how|can|do|should)\b)",
    re.IGNORECASE,
)
_RELATIVE = re.compile(
    r"\b((?:my|our) \w+(?: \w+)?),? who ((?:is|has|\w+s) [^,?.]+)", re.IGNORECASE
)
_THING = re.compile(
    r"\b(?:the|my|our|your) (?!same)(?:\w+ ){0,2}?\w+(?=[?.,!]|$| (?:is|was|for|on|at|in|still)\b)",
    re.IGNORECASE,
)
_CLOSERS = re.compile(
    r"(?i),? (if (that|it) (matters|helps)( at all)?|"
    r"by the way|btw|fyi|lol|ugh|though|thanks|thank you)$"
)
_SUBORDINATE = re.compile(r"(, | so | because | that | which ).*")
_NAME_OR_NUMBER = re.compile(r"(?<=.)\b[A-Z]\w|\d")


@dataclass
class Assertion:
    # It may be completed from its surroundings. The quote never is.
    text: str
    start: int
    stop: int
    is_answer: bool = False
    sentence: str = ""


def assertions(said: str, asked: str) -> list[Assertion]:
    prose = _NOT_PROSE.sub(lambda found: " " * len(found[0]), said[:MOST_CHARACTERS])
    frame = _FRAME.search(prose)
    found: list[Assertion] = []
    before = question = last_question(asked)
    for start, stop in sentence_spans(prose):
        if _introduces_material(prose[start:stop]):
            break
        if frame and frame.start() < stop:
            found += list(_clauses(prose, start, frame.start()))[:-1]
            break
        for clause in _clauses(prose, start, stop):
            clause.sentence = prose[start:stop]
            follows = bool(found) and not prose[found[-1].stop : clause.start].count("?")
            if question and not found and (answer := as_statement(question, clause.text)):
                clause.text, clause.is_answer = answer, True
                found.append(clause)
            elif not _refers_back(clause.text):
                found.append(clause)
            elif (
                follows
                and clause.start - found[-1].stop < 12
                and (found[-1].start >= start or _is_telling(clause.text))
            ):
                _join(found[-1], clause, prose)
            elif len(things := _THING.findall(before)) == 1 and _is_telling(clause.text):
                thing = re.sub(r"^your\b", "my", things[-1], flags=re.IGNORECASE)
                clause.text, swaps = re.subn(
                    r"^(it|he|she)\b", thing, parse(clause.text).text, flags=re.IGNORECASE
                )
                found += [clause] * swaps
        before = prose[start:stop] if prose[start:stop].endswith("?") else ""
    is_pasted = len(prose) > PASTED_FROM
    return [
        each
        for each in found
        if each.stop - each.start <= LONGEST_CLAUSE
        and not (is_pasted and not re.search(r"\b(i|my)\b", each.text, re.IGNORECASE))
    ]


def _introduces_material(sentence: str) -> bool:
    lead, colon, _ = sentence.partition(": ")
    clause = parse(lead)
    is_task = (
        clause.is_command
        and len(clause.words) > 2
        and clause.verb not in ("remember", "note", "keep", "save", "update")
    )
    return bool(colon) and is_task and clause.words[0] not in ("always", "never")


def _refers_back(text: str) -> bool:
    words = parse(text).words
    if words[0] == "they" and {"my", "our", "me", "us"} & set(words):  # "They moved my desk"
        return False
    is_pointer = words[0] in ("this", "that", "these", "those")
    return words[0] in lx.BACK_REFERENCES and not (
        is_pointer and words[1:2] and words[1] not in lx.AUXILIARIES
    )


def _is_telling(text: str) -> bool:
    return bool(_NAME_OR_NUMBER.search(text)) or parse(text).words[0] in ("he", "she", "his", "her")


def _join(first: Assertion, second: Assertion, prose: str) -> None:
    """Guessing what "it" means could make a false fact. Together, the two need no guess."""
    first.text += prose[first.stop : second.stop]
    first.stop = second.stop


def _clauses(prose: str, start: int, stop: int) -> Iterator[Assertion]:
    sentence = prose[start:stop]
    opening = skip_openers(sentence, 0, len(sentence))
    if len(sentence) > LONGEST_SENTENCE or _CONDITION.match(sentence, opening):
        return
    if role := _ROLE.match(sentence, opening):
        yield Assertion(f"I am {role[1]}", start + role.start(), start + role.end())
        opening = role.end()
    subject = ""
    for begin, end in clause_spans(sentence, opening):
        begin = skip_openers(sentence, begin, end)
        text, at = _CLOSERS.sub("", sentence[begin:end].rstrip(" .!,;")), start + begin
        if not re.search(r"\w", text) or text[0] in '"“':
            continue
        if "?" in text or (opens_a_question(text) and not text.lower().startswith("am ")):
            if found := _RELATIVE.search(text):  # "… for my sister, who is vegan?"
                yield Assertion(f"{found[1]} {found[2]}", at + found.start(), at + found.end())
            continue
        clause = parse(text)
        if clause.subject == ["you"] or _UNREAL.search(_SUBORDINATE.sub("", clause.text)):
            continue
        whole = text
        # "Also" is skipped as an opener, but it shows that "also learning Welsh" has no subject.
        also = ["also"] * sentence[:begin].lower().endswith("also ")
        if lacks_subject(also + clause.words, after_subject=bool(subject)):
            verb = next(word for word in clause.words if word not in lx.ADVERBS)
            helper = " am" if verb.endswith("ing") else " have" if verb == "been" else ""
            whole = f"{subject or 'I'}{helper} {text[0].lower()}{text[1:]}"
        elif clause.is_statement:
            subject = clause.subject_text
        yield Assertion(whole, at, at + len(text))
