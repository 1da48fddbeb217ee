"""The value that a label introduces, or that answers a question about a secret."""

import re
from collections.abc import Iterator

from agents_memory.common.secrets.finders import (
    BARE_WORDS,
    ENDS_VALUE,
    FINDERS,
    LONGEST,
    PHRASE,
    REACH,
    TOKEN,
    plain_words,
    tokens,
)
from agents_memory.common.secrets.labels import Kind, labels_in
from agents_memory.common.secrets.shapes import DIGITS
from agents_memory.common.spans import Span

# What joins a label to its value, with at most a few words on what it is for.
_JOINT = re.compile(
    r"""(?:["'*`]{0,2}\ ?(?:=>|->|[:=：]|\ [-–—](?=\s))
    |(?:\ (?:for|to|on|of|at|de|del|do|da|du|von|für|от)(?:\ [\w'’.@-]+){1,4}?)??
        (?:,[^,.\n]{1,40},|,?\ which)??
        (?:\ (?:now|still|just|here))?
        (?:['’]s|,?\ (?:is|was|are|it['’]?s|to|as|be|es|est|c['’]est|ist|lautet|é|è|to\ jest)(?!\w)
            (?:\ (?:now|just|still|set\ to|literally))?:?|\ ?[:：])
    |\ ?(?:是|为|は|는|은)[:：]?)[\s*]{0,8}""",
    re.IGNORECASE | re.VERBOSE,
)
_SETS = re.compile(r"\b(?:(?:re)?set|chang|updat|switch|put|sav|enter)", re.IGNORECASE)
_SENTENCE_END = re.compile(
    r"[.!?。](?:\s++|$)(?!it['’]?s\b|it is\b|here\b|(?:the )?new one)", re.IGNORECASE
)
_NAMED_AFTERWARDS = re.compile(
    r"""[\s,(–—<-]+(?:(?:that|this|which|it)\ ?(?:is|['’]?s|was)|is|was|as|for)
    \ (?:[\w'’-]+\ ){0,3}$|\ ?(?:\(|<-+\ ?)(?:[\w'’-]+\ ){0,3}$""",
    re.IGNORECASE | re.VERBOSE,
)
_ANOTHER = re.compile(r",? (?:or|and|then|to|not) |, ?|\n")
_OF_SIGNING_IN = re.compile(r"pass?w|\blog ?in\b|\bsign ?in\b|locked out|wi-?fi", re.IGNORECASE)
# As in "oakley12" and "Kestrel_09".
_WORD_AND_NUMBER = re.compile(r"[A-Za-z]{5,}[_.-]?\d{2,4}\W?")
_LONE_WORD = re.compile(
    r" (?!(?:manager|polic|rotat|reset|hash|field|length|rule|prompt|protect|recover|require"
    r"|issue|proble|screen|page|link|e-?mail|error|expir|strength|generat|auth|valid|secur|stor"
    r"|hint|chang|updat|hist|complex|input|param|check|confirm|option|sett|today|yester|tomorrow"
    r"|twice|every|before|after|first|instead|online|myself|anymore|because|there)\w*)"
    r"[^\W\d_]{6,}(?<!s)\b",
    re.IGNORECASE,
)
_LEAD_IN = re.compile(
    r"\s*(?:(?:ok(?:ay)?|sure|either|fine|ugh|think|yes|yeah|yep|um+|oh|i think|it['’]?s"
    r"|it is|it was|that['’]?s|try|use|make it|should be|here you go|es|c['’]est)\b[\s,.:!]*)*",
    re.IGNORECASE,
)


def beside_labels(text: str) -> Iterator[Span]:
    for kind, label in labels_in(text):
        joint = _joint_after(text, label)
        start = joint.end() if joint else label.end()
        end = _SENTENCE_END.search(text, start, start + REACH + 20)
        stop = min(end.start() if end else len(text), start + REACH)
        is_next = bool(joint) or _is_last_word(text, start)
        start += is_next and not joint
        found = FINDERS[kind](text, start, stop, is_next) or _before(text, label.start(), kind)
        yield from _with_others(text, found, kind)
    if len(text) <= LONGEST and _OF_SIGNING_IN.search(text):
        yield from (x for x in tokens(text, 0, len(text)) if _WORD_AND_NUMBER.fullmatch(text, *x))


def answer_in(text: str, kind: Kind) -> Iterator[Span]:
    start = lead_in.end() if (lead_in := _LEAD_IN.match(text)) else 0
    is_bare = len(text[start : start + LONGEST].split()) <= BARE_WORDS
    # After "What is the code?" it may stand anywhere in the answer.
    kind = Kind.CODE if kind is Kind.BARE_CODE else kind
    is_next = is_bare or kind in (Kind.PHRASE, Kind.CODE)
    return _with_others(text, FINDERS[kind](text, start, start + REACH, is_next), kind)


def may_be_an_answer(text: str) -> bool:
    """Whether it would hold a secret, if one had just been asked for."""
    return any(any(answer_in(text, kind)) for kind in (Kind.PASSWORD, Kind.CODE))


def _joint_after(text: str, label: re.Match[str]) -> re.Match[str] | None:
    joint = _JOINT.match(text, label.end())
    # "Change my password to rainbow" gives one, and "I need your password to continue" does not.
    if joint and joint[0].rstrip().lower().endswith((" to", " as")):
        return joint if _SETS.search(text, max(label.start() - REACH, 0), label.start()) else None
    return joint


def _is_last_word(text: str, start: int) -> bool:
    """As in "user ann password lemontree", where nothing joins the two."""
    is_english = text.endswith(("word", "phrase", "pw"), 0, start)
    word = _LONE_WORD.match(text, start) if is_english else None
    return word is not None and ENDS_VALUE.match(text, word.end()) is not None


def _with_others(text: str, found: Span | None, kind: Kind) -> Iterator[Span]:
    """As in "2214 or 2241"."""
    while found:
        yield found
        if not (another := _ANOTHER.match(text, found[1])) or kind is Kind.PHRASE:
            return
        is_code = kind in (Kind.CODE, Kind.BARE_CODE)
        found = FINDERS[kind](text, another.end(), another.end() + 1, is_code)


def _before(text: str, stop: int, kind: Kind) -> Span | None:
    """As in "4471 is my PIN"."""
    joint = _NAMED_AFTERWARDS.search(text, max(stop - REACH, 0), stop)
    if joint is None:
        return None
    end = joint.start() - (text[joint.start() - 1 : joint.start()] in ('"', "”", "'", "’", "`"))
    if kind is Kind.PHRASE:
        return plain_words(text, 0, most=8) if PHRASE.fullmatch(text, 0, min(end, REACH)) else None
    pattern = TOKEN if kind in (Kind.PASSWORD, Kind.KEY) else DIGITS
    last = list(pattern.finditer(text, max(end - REACH, 0), end))[-1:]
    if not last or last[0].end() != end:
        return None
    return FINDERS[kind](text, last[0].start(), end, kind not in (Kind.PASSWORD, Kind.KEY))
