"""Secrets that are stated so plainly that no model should be left to doubt them."""

import re
from collections.abc import Iterator

from agents_memory.common.spans import Span

_IS = r"""(?:[ _](?:number|no\.?|\#|code))?["'*]{0,2}(?:\ ?[:=]|\ is:?|\ was|['’]s)?[\s*]{0,4}"""
_DIGITS = r"\d(?:[ .-]{0,3}\d)"
# The first group of each is the secret.
_STATEMENTS = [
    rf"(?:pin|otp|cv[vc]2?|passcode){_IS}({_DIGITS}{{2,7}})(?![\w.:/-]?\d)",
    rf"(?:verification|security|one.time|2fa|login|sms|auth\w*)\ code{_IS}({_DIGITS}{{2,7}})\b",
    # Not after a noun, as in "booking code" or "error code".
    rf"""(?:the|a|my|your|me|got|sent|shows|showing|says|received|typed|entered)
        \ code{_IS}({_DIGITS}{{5}})(?![\w.:/ -]?\d|\w)""",
    rf"(?:ssn|social(?:\ security)?){_IS}({_DIGITS}{{8}})\b",
    rf"sort\ code{_IS}{_DIGITS}{{5}}\W+(?:and\ )?acc\w*{_IS}({_DIGITS}{{7}})\b",
    r"""pass(?:word|phrase)["']?(?:\ ?[:=]|\ is)\ ?["“«]((?![<$%{\[*])[^"”»\n]{3,100})["”»]""",
    # An address and then a password.
    r"(?<=\w)@[\w.-]{3,60}\ /\ ((?=\S{0,60}\d)(?=\S{0,60}[a-z])[\w!\#%^&+-]{6,}+)(?![@/]|\.\w)",
    # A token that has both letters and digits, and is no address and no call of a function.
    r"""(?:pass(?:word|phrase)|api[ _-]?key)["'*]{0,2}(?:\ ?[:=]|\ is:?)[ *]{0,3}["']?
        ((?=\S{0,60}\d)(?=\S{0,60}[a-z])[\w!@\#%^&+/-]{6,}+)(?![(\[]|\.\w)""",
]
_NAMED = re.compile("pin|otp|cv[vc]|pass|code|ssn|social|api| / ")
_PATTERNS = [re.compile(each, re.IGNORECASE | re.VERBOSE) for each in _STATEMENTS]


def plainly_stated(text: str) -> Iterator[Span]:
    if not _NAMED.search(text.lower()):
        return
    for pattern in _PATTERNS:
        for found in pattern.finditer(text):
            is_inside_a_word = text[found.start() - 1 : found.start() + 1].isalpha()
            if not (is_inside_a_word and found.start()):
                yield found.span(1)
