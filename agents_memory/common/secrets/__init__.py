"""Finds passwords, keys, codes, and card and account numbers in what people type.

A secret is known by its shape, by a label beside it, by the question that it answers, or by
having been found in the turns just before. No model is needed, so it can run as a turn is stored.
"""

import re
from collections.abc import Iterable, Mapping

from agents_memory.common.secrets.labels import asked_for
from agents_memory.common.secrets.shapes import self_evident
from agents_memory.common.secrets.values import answer_in, beside_labels
from agents_memory.common.spans import Span, masked, merged

# A secret is looked for again in so many later turns.
TURNS_REMEMBERED = 4
MOST_REPEATED, SHORTEST_REPEATED, LONGEST_REPEATED = 10, 3, 100


def find_secrets(text: str, *, asked: str = "") -> list[Span]:
    """In order. `asked` is the text that it answers."""
    spans = [*self_evident(text), *beside_labels(text)]
    # "Here's my password: hunter2" announces none, since it has given it.
    if (kind := asked_for(asked)) and ("?" in asked[-80:] or not any(beside_labels(asked[-300:]))):
        spans += answer_in(text, kind)
    return with_repeats(text, spans, _values(text, spans))


def without_secrets(text: str) -> str:
    return masked(text, find_secrets(text))


def with_repeats(text: str, spans: list[Span], values: Iterable[str]) -> list[Span]:
    """Adds each place where one of these values stands, however it is spaced."""
    return merged([*spans, *(span for value in set(values) for span in _repeats(text, value))])


class SecretFinder:
    """For the texts of one conversation, numbered in order. Some may be missing."""

    def __init__(self, texts: Mapping[int, str], *, remembered: int = TURNS_REMEMBERED) -> None:
        self._texts, self._remembered = texts, remembered
        self._found: dict[int, list[Span]] = {}

    def secrets_in(self, number: int) -> list[Span]:
        earlier = range(number - self._remembered, number)
        return with_repeats(self._texts[number], self._own(number), self.values_in(earlier))

    def masked(self, number: int) -> str:
        return masked(self._texts[number], self.secrets_in(number))

    def values_in(self, numbers: Iterable[int]) -> list[str]:
        known = [number for number in numbers if number in self._texts]
        return [value for each in known for value in _values(self._texts[each], self._own(each))]

    def _own(self, number: int) -> list[Span]:
        if number not in self._found:
            asked = self._texts.get(number - 1, "")
            self._found[number] = find_secrets(self._texts[number], asked=asked)
        return self._found[number]


def _values(text: str, spans: list[Span]) -> list[str]:
    return [text[start:stop] for start, stop in spans[:MOST_REPEATED]]


def _repeats(text: str, value: str) -> list[Span]:
    characters = [each for each in value if each not in " -\n"]
    # A short word may be there in its ordinary sense.
    is_plain_word = value.isalpha() and value.islower() and len(value) < 8
    if is_plain_word or not SHORTEST_REPEATED <= len(characters) <= LONGEST_REPEATED:
        return []
    spaced = "[ -]?".join(map(re.escape, characters))
    return [found.span() for found in re.finditer(rf"(?<![^\W_]){spaced}(?![^\W_])", text)]
