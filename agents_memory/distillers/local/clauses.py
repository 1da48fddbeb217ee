"""Cuts a person's turn into the things that they assert, each in their own words."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from agents_memory.distillers.local import lexicon as lx
from agents_memory.distillers.local.answers import as_statement, last_question
from agents_memory.distillers.local.grammar import parse

MOST_CHARACTERS = 20_000
LONGEST_CLAUSE = 320
# A turn this long is mostly pasted material, and only its first-person sentences are read.
PASTED_FROM = 2500

_NOT_PROSE = re.compile(r"```.*?(?:```|\Z)|^[ \t]*>[^\n]*", re.DOTALL | re.MULTILINE)
_SENTENCE_END = re.compile(
    r"(?<=[.!?])(?<!\b[A-Z]\.)(?<!\b(?:Dr|Mr|Ms|St|dr|mr|vs|No)\.)(?<!Mrs\.)(?<!Prof\.)(?<![ap]\.m\.)"
    r"(?<!e\.g\.)(?<!^\d\.)[\"”)]?\s+|\s*\n\s*",
    re.MULTILINE,
)
_BREAK = re.compile(
    r"(?:\s*[,;—–]\s*|:\s+|\s+-\s+|\s+(?=(?:and|but|so|because|since|although|though|as|cos|btw|now)\s))"
    r"(?:(and|but|so|because|since|although|though|as|cos|btw|plus|considering|given that)\s+)?",
    re.IGNORECASE,
)
_OPENERS = re.compile(
    r"(?:\W*(?:(?:hi|hello|hey|oh|ok|okay|well|so|and|but|also|plus|anyway|speaking of [\w ]{1,30}(?=,)|as for [\w ]{1,30}(?=,)|btw|fyi|ps|um|ugh|lol|yeah|yep|"
    r"actually|honestly|unfortunately|sadly|by the way|for the record|for context|for reference|"
    r"just so you know|heads[- ]up|since(?= (?:i|we|my|our)\b)|because|given that|considering|seeing as|turns out|"
    r"(?:please )?(?:remember|note|keep in mind|bear in mind|don'?t forget)(?: that|(?= (?:i|we|my|our|the)\b))|"
    r"i (?:forgot to|should|wanted to) (?:mention|say|add)(?: that)?|"
    r"i(?:'m| am) (?:happy|glad|proud) to (?:say|report)(?: that)?|"
    r"i (?:just )?(?:realized|realised|noticed|remember|believe)(?: that|(?= (?:i|my)\b)))\b(?!-)|"
    r"(?:yes|no|sure|right|great|thanks|sorry|alright|(?:quick |small )?(?:update|correction)|"
    r"(?:good|big|bad) news|\d{1,2})(?=[,.:!)] )))*[\s,.:;!)*•–—-]*",
    re.IGNORECASE,
)
# What follows these is material to work on, or make-believe.
_FRAME = re.compile(
    r"\b(?:translat|proofread|rewrit|rephras|reword|paraphras|summari[sz]|correct|edit|fix|check|polish|"
    r"writ|draft|complet|finish|continu|say|said|says|reads|spell|grammar|sentence|lyric|quote|example|"
    r"line|caption|story|poem|character|script|wrote|classify|analy[sz]e)\w*\b[^.!?\n]{0,80}?(?::\s|\s[\"“'‘])|"
    r"\b(?:imagine|pretend|suppose|hypothetically|role-?play\w*|let'?s (?:say|play)|assume|act as|what if|"
    r"in (?:my|the|this|our) (?:story|novel|game|campaign|scene|dream|screenplay))\b|^say\b|\bhow do (?:you|i) say\b",
    re.IGNORECASE,
)
_UNREAL = re.compile(
    r"\b(if|unless|wish|might|maybe|perhaps|someday|one day|could|would(?! (rather|prefer)))\b",
    re.IGNORECASE,
)
_CONDITION = re.compile(r"(if|unless)\b(?! (that|it) (matters|helps))", re.IGNORECASE)
_ASKS = re.compile(
    r"(what|which|who|whom|whose|where|why|how|any|anything|is|are|am|was|were|can|could|would|should|will|"
    r"shall|may|does|did|do(?! not)|(?:when|has|have)(?= (?:is|are|do|does|did|you|should|can|will)))\b",
    re.IGNORECASE,
)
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
    for start, stop in _sentences(prose):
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
                    r"^it\b", thing, parse(clause.text).text, flags=re.IGNORECASE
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


def _sentences(prose: str) -> Iterator[tuple[int, int]]:
    start = 0
    for end in _SENTENCE_END.finditer(prose):
        yield start, end.start()
        start = end.end()
    yield start, len(prose)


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
    """Guessing what "it" means could make a false fact. Together, the two make sense as they are."""
    first.text += prose[first.stop : second.stop]
    first.stop = second.stop


def _clauses(prose: str, start: int, stop: int) -> Iterator[Assertion]:
    sentence = prose[start:stop]
    opening = _OPENERS.match(sentence).end()  # type: ignore[union-attr]
    if _CONDITION.match(sentence, opening):
        return
    if role := _ROLE.match(sentence, opening):
        yield Assertion(f"I am {role[1]}", start + role.start(), start + role.end())
        opening = role.end()
    pieces = list(_pieces(sentence, opening))
    speaker = ""
    for number, (begin, end) in enumerate(pieces):
        begin = _OPENERS.match(sentence, begin, end).end()  # type: ignore[union-attr]
        text = sentence[begin:end].rstrip(" .!,;")
        if not re.search(r"\w", text):
            continue
        is_last = number == len(pieces) - 1
        if (_ASKS.match(text) and not (text.lower().startswith("am ") and "?" not in text)) or (
            is_last and "?" in text
        ):
            if relative := _RELATIVE.search(text):
                at = start + begin
                yield Assertion(
                    f"{relative[1]} {relative[2]}", at + relative.start(), at + relative.end()
                )
            continue
        text = re.sub(
            r",? (if (that|it) (matters|helps)|by the way|btw|fyi|lol|though|thanks|thank you)$",
            "",
            text,
            flags=re.IGNORECASE,
        )
        clause = parse(text)
        if clause.subject == ["you"] or _UNREAL.search(
            re.sub(r"(, | so | because | that | which ).*", "", clause.text)
        ):
            continue
        whole = text
        if _lacks_subject(clause.words, after_speaker=bool(speaker)):
            whole = f"{speaker or 'I'} {'am ' * clause.words[0].endswith('ing')}{text[0].lower()}{text[1:]}"
        elif clause.is_statement:
            speaker = clause.span(0, clause.subject_end)
        yield Assertion(whole, start + begin, start + begin + len(text))


def _pieces(sentence: str, start: int) -> Iterator[tuple[int, int]]:
    """Breaks only where a clause of its own follows, so that lists stay whole."""
    for found in _BREAK.finditer(sentence, start):
        left, right = sentence[start : found.start()], sentence[found.end() :]
        if (
            not left.strip()
            or not right.strip()
            or left.count('"') % 2
            or left.count("(") > left.count(")")
        ):
            continue
        right = right[_OPENERS.match(right).end() :]  # type: ignore[union-attr]
        next_clause, previous = parse(right.split(",")[0]), parse(left)
        words = next_clause.words
        if not words:
            continue
        is_punctuated = found[0].strip()[:1] in tuple(",;:—–-")
        has_verb = previous.verb_at is not None or bool(_ASKS.match(left))
        # "From now on, answer in French" and "Last week, I moved" need their openings.
        if (
            not has_verb
            and ":" not in found[0]
            and (
                previous.words[0] in lx.PREPOSITIONS | lx.TIME_WORDS | {"these", "this"}
                or not is_punctuated
            )
        ):
            continue
        if previous.words[0] in ("when", "whenever") and not _ASKS.match(right):
            continue
        starts_clause = next_clause.is_statement and (
            words[0]
            in lx.SPEAKER
            | lx.POSSESSIVES
            | {"he", "she", "it", "they", "the", "you", "that", "there"}
            or (
                is_punctuated
                and words[0] not in lx.FUNCTION_WORDS
                and words[next_clause.subject_end] in lx.AUXILIARIES
            )
        )
        asks = (
            bool(_ASKS.match(right))
            and ("?" in right or is_punctuated)
            and words[0] not in ("which", "who", "where")
        )
        asks |= words[0] in ("what", "which", "where") and right.rstrip().endswith("?")
        commands = next_clause.is_command and (
            words[0] in ("please", "always", "never")
            or found[1] == "so"
            or (is_punctuated and words[1:2] in (["me"], ["us"]))
        )
        has_object = len(previous.words) > previous.rest_at
        goes_on = (
            previous.is_statement
            and has_object
            and (found[1] in ("and", "but") or is_punctuated)
            and _lacks_subject(words, after_speaker=True)
        )
        if (
            starts_clause
            or asks
            or commands
            or words[0] == "let"
            or (goes_on and not words[0].endswith("ing"))
        ):
            yield start, found.start()
            start = found.end()
    yield start, len(sentence)


def _lacks_subject(words: list[str], *, after_speaker: bool) -> bool:
    """Chat drops it ("moved to York"), and so does a second verb ("… and work at Acme")."""
    verb, following, *_ = [*(word for word in words[:4] if word not in lx.ADVERBS), "", ""]
    takes_object = (
        following in lx.DETERMINERS | lx.PREPOSITIONS
        or following.endswith("ing")
        or following[:1].isdigit()
    )
    if verb in ("got", "am", "cannot") or (
        verb in ("have", "has") and after_speaker and following != "you"
    ):
        return True
    if after_speaker and verb in lx.EVERYDAY_VERBS:
        return following != "me" and bool(following)
    is_inflected = lx.is_past(verb) or (
        verb.endswith("ing") and lx.verb_lemma(verb) and not lx.AUXILIARIES & set(words)
    )
    return bool(
        is_inflected
        and verb not in lx.BE | {"based", "called", "named"}
        and (
            takes_object
            or words[0] == "just"
            or (after_speaker and following and not lx.readings(following))
        )
    )
