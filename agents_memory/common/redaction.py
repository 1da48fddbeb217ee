"""Masks what an agent's `redact` setting names, before it is stored."""

import re
from collections.abc import Collection, Iterator
from enum import StrEnum
from typing import Any

from agents_memory.common.secrets import SecretFinder, label_for, without_secrets
from agents_memory.common.secrets.labels import is_called_harmless
from agents_memory.common.spans import Span, masked


class Redacted(StrEnum):
    SECRET = "secret"
    EMAIL = "email"
    PHONE = "phone"


MASK = re.compile(r"\[(?:secret|email|phone)\]")
_EMAIL = re.compile(
    r"(?<![\w.+-])[\w.+-]{1,64}+(?:@|＠|%40| ?[\[(]at[\])] ?)"
    r"[\w-]++(?:(?:\.| ?[\[(]dot[\])] ?)[\w-]++)++"
)
_DIALLED = re.compile(r"(?<![\w+#$£€/.-])\+?\(?\d(?:[ .\xa0()-]{0,3}\d){6,14}+(?![\w-]|[:,/]\d)")
# With a country's code, a trunk zero, or as North Americans write it.
_PHONE_SHAPE = re.compile(
    r"\+.{8,}|\(?0(?:\D*\d){8,}|(?:1[ .-]?)?\(?[2-9]\d\d\)?[ .-]?\d{3}[ .-]\d{4}"
)
_CALLED_A_PHONE = re.compile(
    r"\b(?:(?:tele)?phone|mobile?|cell|landline|tel|fax|whatsapp|call|ring|text|reach|contact"
    r"|(?:my|his|her|their|our|new|home|work) number|tel[eé]fono?e?|m[oó]vil|handy\w*|portable)\b"
    r"(?:(?!order|ref|booking|ticket)[^\d\n]){0,25}$|(?:电话|手机|電話|전화)\D{0,8}$",
    re.IGNORECASE,
)
_ASKS_FOR_A_PHONE = re.compile(
    r"(?:phone|mobile|cell|tel\b|whatsapp|(?:call|ring|text|reach) you|tel[eé]fon)[^.?]{0,40}[?:]",
    re.IGNORECASE,
)
_DATE = re.compile(r"\d{4}-\d\d-\d\d.*|\d\d[.-]\d\d[.-]\d{4}.*")


def redacted(text: str, kinds: Collection[str]) -> str:
    return redacted_turn(SecretFinder({0: text}), 0, kinds)


def redacted_turn(conversation: SecretFinder, number: int, kinds: Collection[str]) -> str:
    text = conversation.masked(number) if Redacted.SECRET in kinds else conversation.text(number)
    if Redacted.EMAIL in kinds:
        text = _EMAIL.sub("[email]", text)
    if Redacted.PHONE in kinds:
        was_asked = _ASKS_FOR_A_PHONE.search(conversation.text(number - 1)[-200:]) is not None
        text = masked(text, _phones(text, was_asked=was_asked), "[phone]")
    return text


def redacted_value(value: Any, kinds: Collection[str], name: str = "") -> Any:
    """Of JSON. The name that a value is under serves as its label."""
    if isinstance(value, dict):
        return {
            redacted(key, kinds): redacted_value(each, kinds, key) for key, each in value.items()
        }
    if isinstance(value, list):
        return [redacted_value(each, kinds, name) for each in value]
    if type(value) not in (str, int):
        return value
    text = without_secrets(str(value), name) if Redacted.SECRET in kinds else str(value)
    answer = SecretFinder({0: label_for(name, text), 1: text})
    text = redacted_turn(answer, 1, set(kinds) - {Redacted.SECRET})
    return value if text == str(value) else text


def is_redacted_copy(stored: str, given: str) -> bool:
    """Whether they are the same but for what the masks in `stored` hide."""
    first, *others = MASK.split(stored)
    if not (others and given.startswith(first) and given.endswith(others[-1])):
        return stored == given
    at, stop = len(first), len(given) - len(others[-1])
    for piece in others[:-1]:
        if (at := given.find(piece, at + 1, stop)) < 0:
            return False
        at += len(piece)
    return at < stop


def _phones(text: str, *, was_asked: bool) -> Iterator[Span]:
    for found in _DIALLED.finditer(text):
        start = found.start()
        if _DATE.fullmatch(found[0]):
            continue
        is_called_one = _CALLED_A_PHONE.search(text, max(start - 45, 0), start)
        if is_called_one or (
            (was_asked or _PHONE_SHAPE.fullmatch(found[0])) and not is_called_harmless(text, start)
        ):
            yield found.span()
