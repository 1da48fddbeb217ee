"""How a message in working memory relates to a turn, by their text alone."""

import json
import re
from contextlib import suppress
from dataclasses import dataclass, field

from django.utils.functional import cached_property

from agents_memory.conversations.fingerprints import squeeze

# Shorter text, such as "yes", turns up inside other text by chance.
DISTINCTIVE_LENGTH = 12
# The most that a timestamp, a speaker's label or a switch adds to a turn.
DECORATION_LENGTH = 80
# What stands where text was cut or redacted.
_CUT_MARK = re.compile(
    r"\.{3,}|…|\*{3,}|█+|\bx{3,}\b|\[[^\[\]\n]{1,80}\]|<[^<>\n]{1,80}>|"
    r"\([^()]{0,40}(?:truncat|omitted|trimmed|snip|clip|redact|more|char|\.\.\.|…)[^()]{0,40}\)|"
    r"\b(?:truncated|clipped|redacted)\b",
    re.IGNORECASE,
)
_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff"  # Thai, Lao, Japanese, Chinese
# A number, a word or a sign. Markdown's marks are none of these.
_TOKEN = re.compile(rf"\d+(?:[.,]\d+)+|[^\W_{_UNSPACED}]+|-(?=\d)|[^\s*_`~#>|-]")
_JSON_STRING = re.compile(r'"(?:[^"\\\n]|\\.)*+"?')
_JSON_VALUE = re.compile(r'": *"([^"\n]+)"')


def _plain(text: str) -> str:
    """With a space on each side of every token, "order 11" is not in "order 112"."""
    return " ".join(["", *_TOKEN.findall(text.casefold()), ""])


@dataclass
class ComparableText:
    """The text of a turn or a message. Its comparisons ask how this message relates to a turn."""

    text: str
    _copies: dict[str, int] = field(default_factory=dict)

    @cached_property
    def squeezed(self) -> str:
        return squeeze(self.text)

    @cached_property
    def plain(self) -> str:
        return _plain(self.text)

    @cached_property
    def searchable(self) -> str:
        """The plain text, and after it whatever JSON's escapes hide."""
        if "\\" not in self.text:
            return self.plain
        hidden = []
        for literal in _JSON_STRING.findall(self.text):
            if "\\" in literal:
                with suppress(ValueError):
                    hidden.append(_plain(json.loads(literal)))
        return "\n".join([self.plain, *hidden])

    @cached_property
    def is_distinctive(self) -> bool:
        return len(self._unspaced) >= DISTINCTIVE_LENGTH

    @cached_property
    def words(self) -> set[str]:
        return set(re.findall(r"\w+", _CUT_MARK.sub(" ", self.text).casefold()))

    @cached_property
    def _unspaced(self) -> str:
        return self.plain.replace(" ", "")

    @cached_property
    def _lines(self) -> set[str]:
        """Whatever stands by itself: a line, what a tag or a label sets off, a value in JSON."""
        lines = re.split(r"\n|</?\w+>|: ", self.text) + _JSON_VALUE.findall(self.text)
        return {*map(_plain, lines), *self.searchable.split("\n")}

    @cached_property
    def _pieces(self) -> list[str]:
        """What is left between the marks of cuts, with no spaces."""
        pieces = (_plain(piece).replace(" ", "") for piece in _CUT_MARK.split(self.text))
        return [piece for piece in pieces if piece]

    @cached_property
    def _numbers(self) -> set[str]:
        return {word for word in self.words if word.isdigit()}

    def copies_of(self, turn: "ComparableText") -> int:
        if turn.plain not in self._copies:
            # Two copies in a row share the space between them.
            spaced = turn.plain.replace(" ", "  ")[1:-1]
            self._copies[turn.plain] = self.searchable.replace(" ", "  ").count(spaced)
        return self._copies[turn.plain]

    def holds(self, turn: "ComparableText") -> bool:
        """The whole turn is in here: wrapped in a template, or merged with its neighbours."""
        if turn.is_distinctive:
            return turn.plain in self.searchable
        return bool(turn._unspaced) and turn.plain in self._lines

    def decorates(self, turn: "ComparableText") -> bool:
        """The whole turn, however short, with a little before or after it."""
        added = len(self.squeezed) - len(turn.squeezed)
        return bool(turn._unspaced) and added <= DECORATION_LENGTH and turn.plain in self.searchable

    def is_cut_from(self, turn: "ComparableText") -> bool:
        return sum(map(len, self._pieces)) >= DISTINCTIVE_LENGTH and self._is_made_from(turn)

    def condenses(self, turn: "ComparableText") -> bool:
        """Clearly shorter, made of the turn's own words, and with no number that it lacks."""
        return (
            len(self.words) >= 4
            and len(self.squeezed) < 0.8 * len(turn.squeezed)
            and len(self.words & turn.words) >= 0.8 * len(self.words)
            and self._numbers <= turn.words
        )

    def resembles(self, turn: "ComparableText") -> bool:
        """A stub of the turn, or mostly the same words with no number that it lacks."""
        if self.words and _CUT_MARK.search(self.text) and self._is_made_from(turn):
            return True
        needed = 0.7 * max(len(self.words), len(turn.words), 1)
        return len(self.words & turn.words) >= needed and self._numbers <= turn.words

    def _is_made_from(self, turn: "ComparableText") -> bool:
        return all(piece in turn._unspaced for piece in self._pieces)
