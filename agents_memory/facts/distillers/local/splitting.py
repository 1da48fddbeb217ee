"""Where English sentences and clauses begin and end."""

import re
from collections.abc import Iterator

from agents_memory.facts.distillers.local import lexicon as lx
from agents_memory.facts.distillers.local.grammar import Clause, parse

_SENTENCE_END = re.compile(
    r"(?<=[.!?])(?<!\b[A-Z]\.)(?<!\b(?:Dr|Mr|Ms|St|dr|mr|vs|"
    r"No)\.)(?<!Mrs\.)(?<!Prof\.)(?<![ap]\.m\.)"
    r"(?<!e\.g\.)(?<!^\d\.)[\"”)]?\s+|\s*\n\s*",
    re.MULTILINE,
)
_BREAK = re.compile(
    r"(?:\s*[,;—–]\s*|:\s+|\s+-\s+|\s+(?=(?:and|but|so|because|since|although|though|as|cos|btw|"
    r"now)\s))"
    r"(?:(and|but|so|because|since|although|though|as|cos|btw|plus|considering|given that)\s+)?",
    re.IGNORECASE,
)
_OPENERS = re.compile(
    r"(?:\W*(?:(?:hi|hello|hey|oh|ok|okay|well|so|and|but|also|plus|anyway|"
    r"speaking of [\w ]{1,30}(?=,)|as for [\w ]{1,30}(?=,)|btw|fyi|ps|um|ugh|lol|yeah|yep|"
    r"actually|honestly|unfortunately|sadly|by the way|for the record|for context|for reference|"
    r"just so you know|heads[- ]up|since(?= (?:i|we|my|our)\b)|because|given that|now that|"
    r"as i (?:said|mentioned)|considering|seeing as|turns out|"
    r"(?:please )?(?:remember|note|keep in mind|bear in mind|don'?t forget)(?: that|(?= (?:i|we|"
    r"my|our|the)\b))|"
    r"i (?:forgot to|should|wanted to) (?:mention|say|add)(?: that)?|"
    r"i(?:'m| am) afraid(?= i\b)|especially|"
    r"i(?:'m| am) (?:happy|glad|proud) to (?:say|report)(?: that)?|"
    r"i (?:just )?(?:realized|realised|noticed|remember|believe)(?: that|(?= (?:i|my)\b)))\b(?!-)|"
    r"(?:yes|no|sure|of course|certainly|absolutely|"
    r"right|great|thanks|sorry|alright|(?:quick |small )?(?:update|correction)|"
    r"(?:good|big|bad) news|\d{1,2})(?=[,.:!)] )))*[\s,.:;!)*•–—-]*",
    re.IGNORECASE,
)
_ASKS = re.compile(
    r"(what|which|who|whom|whose|where|why|how|any|anything|is|are|am|was|were|can|could|would|"
    r"should|will|"
    r"shall|may|does|did|do(?! not)|(?:when|has|have)(?= (?:is|are|do|does|did|you|should|can|"
    r"will)))\b",
    re.IGNORECASE,
)
_SUBJECT_STARTS = (
    lx.SPEAKER | lx.POSSESSIVES | {"he", "she", "it", "they", "the", "you", "that", "there"}
)
_PHRASE_STARTS = lx.PREPOSITIONS | lx.TIME_WORDS | {"these", "this"}


def sentence_spans(prose: str) -> Iterator[tuple[int, int]]:
    start = 0
    for end in _SENTENCE_END.finditer(prose):
        yield start, end.start()
        start = end.end()
    yield start, len(prose)


def skip_openers(text: str, start: int, stop: int) -> int:
    """Past "Oh, and by the way,"."""
    found = _OPENERS.match(text, start, stop)
    return found.end() if found else start


def opens_a_question(text: str) -> bool:
    return _ASKS.match(text) is not None


def clause_spans(sentence: str, start: int) -> Iterator[tuple[int, int]]:
    """Breaks only where a clause of its own follows, so that lists stay whole."""
    for joint in _BREAK.finditer(sentence, start):
        left = sentence[start : joint.start()]
        right = sentence[skip_openers(sentence, joint.end(), len(sentence)) :]
        is_enclosed = left.count('"') % 2 or left.count("(") > left.count(")")
        if not is_enclosed and _is_break(parse(left), joint, right):
            yield start, joint.start()
            start = joint.end()
    yield start, len(sentence)


def _is_break(before: Clause, joint: re.Match[str], right: str) -> bool:
    after = parse(right.split(",")[0])
    if not (before.words and after.words):
        return False
    first, is_punctuated = after.words[0], joint[0].strip()[:1] in tuple(",;:—–-")
    # "From now on, answer in French" and "Last week, I moved" need their openings.
    is_opening = (
        before.verb_at is None and not opens_a_question(before.text) and ":" not in joint[0]
    )
    if is_opening and (before.words[0] in _PHRASE_STARTS or not is_punctuated):
        return False
    if opens_a_question(right) and first != "who":
        return "?" in right or (is_punctuated and first not in lx.BE | {"which", "where"})
    if before.words[0] in ("when", "whenever"):
        return False
    if after.is_statement and first in _SUBJECT_STARTS:
        return True
    if (
        after.is_statement
        and is_punctuated
        and first not in lx.FUNCTION_WORDS
        and after.words[after.subject_end] in lx.AUXILIARIES
    ):
        return True
    is_addressed = is_punctuated and after.words[1:2] in (["me"], ["us"])
    if first == "let" or (
        after.is_command
        and (first in ("please", "always", "never") or joint[1] == "so" or is_addressed)
    ):
        return True
    is_complete = before.is_statement and len(before.words) > before.rest_at
    goes_on = (joint[1] in ("and", "but") or is_punctuated) and not first.endswith("ing")
    return is_complete and goes_on and lacks_subject(after.words, after_subject=True)


def lacks_subject(words: list[str], *, after_subject: bool) -> bool:
    """Chat drops it ("moved to York"), and so does a second verb ("… and work at Acme")."""
    verb, following, *_ = [*(word for word in words[:4] if word not in lx.ADVERBS), "", ""]
    if verb in ("got", "am", "cannot") or (verb == "been" and following.endswith("ing")):
        return True
    if after_subject and (verb in lx.EVERYDAY_VERBS or verb in ("have", "has")):
        return following not in ("", "me", "you")
    is_ongoing = (
        verb.endswith("ing") and bool(lx.verb_lemma(verb)) and lx.AUXILIARIES.isdisjoint(words)
    )
    if not (lx.is_past(verb) or is_ongoing) or verb in lx.BE | {"based", "called", "named"}:
        return False
    takes_object = (
        following in lx.DETERMINERS | lx.PREPOSITIONS
        or following.endswith("ing")
        or following[:1].isdigit()
    )
    is_name = after_subject and bool(following) and not lx.readings(following)
    return takes_object or is_name or words[0] in lx.ADVERBS
