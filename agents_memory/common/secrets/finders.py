"""What a value of each kind of secret looks like, within a stretch of text."""

import re
from collections.abc import Iterator

from agents_memory.common.secrets.labels import Kind, is_incidental
from agents_memory.common.secrets.shapes import DIGITS, word_lists
from agents_memory.common.spans import Span

# How far from its label a value may begin, and how long it may be.
REACH, LONGEST = 70, 300
BARE_WORDS = 3
_QUOTED = re.compile(r"""["“«`]([^"”»`\n]{3,100})["”»`]|(?<!\w)['‘]([^'’\n]{3,100})['’](?!\w)""")
TOKEN = re.compile(r"""[^\s"“”'‘’`,;()\[\]{}<>，。、\u3040-\u30ff\u4e00-\u9fff\uac00-\ud7af]+""")
PHRASE = re.compile(r"[^\W_][\w'’-]*+(?:[ \t][^\W_][\w'’-]*+)*+")
ENDS_VALUE = re.compile(
    r"""\ *(?:$|[\n,;.!?)(]|[-–—]\ |(?:and|but|so|if|btw|lol|pls|please|thanks|all|no|with|without
    |in\ case|because|like|remember|for|i|can|could|it|now|which|or|y|et|und|e)\b)""",
    re.IGNORECASE | re.VERBOSE,
)
_DIGIT = r"(?:zero|oh|one|two|three|four|five|six|seven|eight|nine|double|triple)"
_SPOKEN_DIGITS = re.compile(rf"\b{_DIGIT}(?:[ ,-]{{1,2}}{_DIGIT}){{2,}}\b", re.IGNORECASE)
_LETTERED_CODE = re.compile(
    r"\b(?=[A-Z-]*\d)[A-Z\d]{2,}(?:-[A-Z\d]{2,})*\b#?|\b(?=[a-z-]*\d)[a-z\d]{4,5}-[a-z\d]{4,5}\b"
)
_LETTERED_NUMBER = re.compile(r"\b(?:[A-Z]{1,2}\d{6,8}[A-Z]?|\d{7,8}-?[A-Z]{1,2})\b", re.IGNORECASE)
_UNIT = re.compile(
    r"""[:,]\d|\ ?(?:%|(?:st|nd|rd|th|am|pm|k|ms|s|x|mb|gb|px|bits?|char\w*|digits?|times|tries
    |tokens|sec\w*|min\w*|hours?|days?|weeks?|months?|years?|lines?|users?|points|miles|dollars|euros?
    |pounds|usd|eur|gbp|errors?)\b)""",
    re.IGNORECASE | re.VERBOSE,
)
_WITHIN_MORE = re.compile(r"(?:[+_(]|\d,|[A-Z]{2}-)$")
_DATE = re.compile(
    r"\d{4}-\d\d-\d\d|\d\d?[/.]\d\d?(?:[/.]\d{2,4})?|\d\d/\d{4}|\d+\.\d+|\d+\.\d\d\.\d+"
)
# Addresses, paths, versions, amounts with a unit, and code that only refers to a secret.
_NO_PASSWORD = re.compile(
    r"""[^@]+@[\w-]+(?:\.[\w-]+)+|\w+://.*|[~.]?/.*|v?\d+(?:\.\d+)+|\d{1,3}-?[a-z]{1,10}|[$%]\w+|[*x•.]+
    |[a-z_]+(?:\.[a-z_]+)+|2fa|oauth2?|(?:sha|md|aes|utf|wpa|base|argon|pbkdf|win|ios|ec|[hr]s)-?\d{1,3}\w{0,2}
    |1password|(?-i:[A-Z]+(?:_[A-Z]+)+)|your[_-].*""",
    re.IGNORECASE | re.VERBOSE,
)
# What people say of a password, where they could have said the password.
_ORDINARY = re.compile(
    r"""\w+(?:ed|ing|ly|able|ible|n['’]?t)|a|an|the|my|your|our|his|her|their|its?|this|that|these|in|on
    |at|to|of|for|from|with|by|as|not|no|yes|yeah|yep|nope|ok|okay|sure|none|null|nil|true|false|too|so
    |very|still|now|just|also|only|again|always|never|all|what|where|which|how|why|who|when|i|im|you
    |we|they|he|she|me|is|was|be|been|do|does|did|can|will|and|but|or|if|there|here|some\w*|any\w*
    |nothing|wrong|right|(?:in)?corre[ck]t\w*|(?:in)?v[aá]lid\w*|falsch|weak|strong\w*|long\w*|short\w*|old|new|same
    |different|fine|good|bad|safe|(?:in)?secure|empty|blank|gone|lost|stolen|broken|forgot\w*|unknown
    |hidden|written|sent|set|reset|due|about|over|under|out|up|down|off|case|simple|easy|hard|complex
    |secret|private|optional|mandatory|temporary|default|ready|kept|one|like|more|less|string|str|text
    |log|login|sign|get|make|use|access|open|unlock|change|something|expire|work|password|thanks?|hi
    |hello|wait|hold|hang|sorry|please|cancel|stop|skip|help|done|idk|dunno|hm+|um+|give|let|rather""",
    re.IGNORECASE | re.VERBOSE,
)


# Each takes the stretch in which the value must begin, and whether a joint points at its start.


def _password(text: str, start: int, stop: int, is_joined: bool) -> Span | None:
    quoted = _quoted_at(text, start if is_joined else start + 1)
    if quoted and (is_joined or text.count(" ", *quoted) < BARE_WORDS):
        return quoted
    found = list(tokens(text, start, stop))
    for index, (first, last) in enumerate(found):
        token = text[first:last]
        is_next = index == 0 and not text[start:first].strip(" *")
        if _looks_made_up(token) or (is_next and token.isdigit() and len(token) >= 4):
            return (_digits(text, first, first + 1, 4) if token.isdigit() else None) or (
                first,
                last,
            )
    if is_joined and found and found[0][0] == start:
        return plain_words(text, start, most=4)
    return None


def _key(text: str, start: int, stop: int, is_joined: bool) -> Span | None:
    for first, last in tokens(text, start, stop):
        token = text[first:last]
        if sum(map(str.isdigit, token)) >= 20:
            return first, last
        is_next = not text[start:first].strip(" \"'`*")
        is_long = len(token) >= (8 if is_joined and is_next else 16)
        is_assigned = is_next and "=" in text[max(start - 2, 0) : start] and "-" in token
        is_mixed = _looks_made_up(token) or is_assigned or (is_next and _has_capitals(token))
        if is_long and is_mixed and (is_next or any(map(str.isdigit, token))):
            return first, last
    return None


def _phrase(text: str, start: int, stop: int, is_joined: bool) -> Span | None:
    for first, last in word_lists(text[start : stop + LONGEST]):
        return start + first, start + last
    quoted = _QUOTED.search(text, start, stop + LONGEST)
    if quoted and quoted.start() < stop and not quoted[0][:-1].endswith("?"):
        return quoted.span(quoted.lastindex or 0)
    return _password(text, start, stop, is_joined) or (
        plain_words(text, start, most=8) if is_joined else None
    )


def _number(text: str, start: int, stop: int, _is_joined: bool) -> Span | None:
    stop = min(stop, start + REACH // 2)
    lettered = _LETTERED_NUMBER.search(text, start, stop + 15)
    if lettered and lettered.start() < stop:
        return None if _is_harmless(text, start, lettered.start()) else lettered.span()
    return _digits(text, start, stop, 8)


def _card(text: str, start: int, stop: int, _is_joined: bool) -> Span | None:
    return _digits(text, start, min(stop, start + REACH // 2), 12)


def _code(text: str, start: int, stop: int, is_joined: bool) -> Span | None:
    lettered = _LETTERED_CODE.match(text, start) if is_joined else None
    if lettered and len(lettered[0]) >= 5 and not lettered[0].isdigit():
        return lettered.span()
    return _digits(text, start, stop, 3)


def _bare_code(text: str, start: int, stop: int, is_joined: bool) -> Span | None:
    was_sent = re.search(
        r"\b(?:sent|texted|got|received|says|said|typed|put|entered)\b",
        text[start:stop],
        re.IGNORECASE,
    )
    return _digits(text, start, stop if was_sent else start + 2, 4 if is_joined or was_sent else 6)


FINDERS = {
    Kind.PHRASE: _phrase,
    Kind.PASSWORD: _password,
    Kind.KEY: _key,
    Kind.NUMBER: _number,
    Kind.CARD: _card,
    Kind.ACCOUNT: _number,
    Kind.CODE: _code,
    Kind.BARE_CODE: _bare_code,
}


def _digits(text: str, start: int, stop: int, fewest: int) -> Span | None:
    for run in DIGITS.finditer(text, start, stop + LONGEST):
        if run.start() >= stop:
            break
        is_other = _DATE.fullmatch(run[0]) or _UNIT.match(text, run.end())
        is_part = _WITHIN_MORE.search(text, max(run.start() - 3, 0), run.start())
        is_enough = sum(map(str.isdigit, run[0])) >= fewest
        if is_enough and not (is_other or is_part or _is_harmless(text, start, run.start())):
            return run.span()
    spoken = _SPOKEN_DIGITS.search(text, start, stop + LONGEST)
    return spoken.span() if spoken and spoken.start() < stop else None


def _is_harmless(text: str, start: int, at: int) -> bool:
    """What stands right after a secret's label is not named by any other."""
    return at > start + 1 and is_incidental(text, at)


def tokens(text: str, start: int, stop: int) -> Iterator[Span]:
    """Those that could be a password, without the full stop or the bold around them."""
    for found in TOKEN.finditer(text, start, stop + LONGEST):
        if found.start() >= stop:
            return
        first, token = found.start(), found[0].rstrip(".:?").removesuffix("**")
        is_code = text[found.end() : found.end() + 1] in ("(", "[", "}", ">")
        is_other = is_code or _NO_PASSWORD.fullmatch(token) or _is_harmless(text, start, first)
        if len(token) >= 3 and not is_other:
            yield first, first + len(token)


def _looks_made_up(token: str) -> bool:
    if len(token) < 6 or "=" in token.rstrip("=") or not any(map(str.isalpha, token)):
        return False
    return any(each.isdigit() or each in "!@#$%^&*" for each in token.rstrip("!"))


def _has_capitals(token: str) -> bool:
    """More of them than a name in camel case has."""
    return sum(map(str.isupper, token)) * 3 > len(token)


def _quoted_at(text: str, start: int) -> Span | None:
    quoted = _QUOTED.match(text, start)
    if quoted is None or _NO_PASSWORD.fullmatch(quoted[0][1:-1]) or quoted[0][1] in "<{$":
        return None
    return quoted.span(quoted.lastindex or 0)


def plain_words(text: str, start: int, *, most: int) -> Span | None:
    """Up to where the clause ends, if they are not what one says about a password."""
    if not (phrase := PHRASE.match(text, start, start + LONGEST)):
        return None
    words = list(re.finditer(r"\S+", phrase[0]))[:most]
    for count, word in enumerate(words, start=1):
        if ENDS_VALUE.match(text, start + word.end()):
            ordinary = sum(bool(_ORDINARY.fullmatch(each[0])) for each in words[:count])
            is_remark = ordinary * 4 > count or (count < 4 and _ORDINARY.fullmatch(words[0][0]))
            return None if is_remark else (start, start + word.end())
    return None
