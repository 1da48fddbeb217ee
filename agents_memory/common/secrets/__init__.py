"""Finds passwords, keys, codes, and card and account numbers in what people type.

A secret is known by its shape, by the words around it, by the question that it answers, or by
having been found in the turns just before. It is quick enough to run as a turn is stored.
"""

import re
from collections.abc import Callable, Iterable, Mapping

from agents_memory.common.secrets.shapes import self_evident
from agents_memory.common.secrets.statements import plainly_stated
from agents_memory.common.secrets.tagger import by_context
from agents_memory.common.spans import Span, counted_from, masked, merged

# A secret is looked for again in so many later turns.
TURNS_REMEMBERED = 4
# In working memory, where tool calls and their results lie between the turns.
PARTS_REMEMBERED = 12
LABELLED_WORDS = 6
MOST_REPEATED, SHORTEST_REPEATED, LONGEST_REPEATED = 10, 3, 100


def find_secrets(text: str, *, asked: str = "") -> list[Span]:
    """In order. `asked` is the text that it answers."""
    spans = merged([*self_evident(text), *plainly_stated(text), *by_context(text, asked)])
    return with_repeats(text, spans, _values(text, spans))


def without_secrets(text: str, name: str = "") -> str:
    """`name` is that of the field or section which holds it, such as "wifi_password"."""
    label = label_for(name, text)
    return masked(text, counted_from(len(label), find_secrets(label + text)))


def label_for(name: str, value: str) -> str:
    """To put before the value. A long one speaks for itself."""
    is_short = bool(name) and value.count(" ") < LABELLED_WORDS
    return " ".join(re.findall(r"[^\W\d_]+", name)) + ": " if is_short else ""


def with_repeats(text: str, spans: list[Span], values: Iterable[str]) -> list[Span]:
    """Adds each place where one of these values stands, however it is spaced."""
    return merged([*spans, *(span for value in set(values) for span in _repeats(text, value))])


class SecretFinder:
    """For the texts of one conversation, numbered in order. Some may be missing."""

    def __init__(
        self,
        texts: Mapping[int, str],
        *,
        remembered: int = TURNS_REMEMBERED,
        find: Callable[..., list[Span]] = find_secrets,
    ) -> None:
        self._texts, self._remembered, self._find = texts, remembered, find
        self._found: dict[int, list[Span]] = {}

    def secrets_in(self, number: int) -> list[Span]:
        earlier = range(number - self._remembered, number)
        return with_repeats(self._texts[number], self._own(number), self.values_in(earlier))

    def text(self, number: int) -> str:
        return self._texts.get(number, "")

    def masked(self, number: int) -> str:
        return masked(self._texts[number], self.secrets_in(number))

    def values_in(self, numbers: Iterable[int]) -> list[str]:
        known = [number for number in numbers if number in self._texts]
        return [value for each in known for value in _values(self._texts[each], self._own(each))]

    def _own(self, number: int) -> list[Span]:
        if number not in self._found:
            self._found[number] = self._find(self.text(number), asked=self.text(number - 1))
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
