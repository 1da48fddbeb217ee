"""How a message in working memory relates to a turn, by their text alone."""

import hashlib
import re
from dataclasses import dataclass
from functools import cached_property

from agents_memory.limits import storable

# Shorter text, such as "yes", turns up inside other text by chance.
DISTINCTIVE_LENGTH = 12
_CUT_MARK = re.compile(
    r"\.{3,}|…|[\[(<][^\[\]()<>]{0,40}(?:truncat|omitted|trimmed|snip|\.\.\.|…)[^\[\]()<>]{0,40}[\])>]",
    re.IGNORECASE,
)


def squeeze(text: str) -> str:
    """Frameworks join a message's parts in different ways, so white space counts for nothing."""
    return "".join(storable(text).split())


def fingerprint(role: str, text: str) -> int:
    digest = hashlib.blake2b(f"{role} {squeeze(text)}".encode(), digest_size=8).digest()
    return int.from_bytes(digest, signed=True)


@dataclass
class Wording:
    text: str

    @cached_property
    def squeezed(self) -> str:
        return squeeze(self.text)

    @cached_property
    def words(self) -> set[str]:
        return set(re.findall(r"\w+", _CUT_MARK.sub(" ", self.text).casefold()))

    @cached_property
    def _lines(self) -> set[str]:
        return {squeeze(line) for line in re.split(r"\n|</?\w+>|: ", self.text)}

    @cached_property
    def _pieces(self) -> list[str]:
        return [piece for piece in map(squeeze, _CUT_MARK.split(self.text)) if piece]

    def holds(self, turn: "Wording") -> bool:
        """The whole turn is in here: wrapped in a template, or merged with its neighbours."""
        if len(turn.squeezed) < DISTINCTIVE_LENGTH:
            return turn.squeezed in self._lines
        # "Order 11" is not in "Order 112".
        return turn.squeezed in self.squeezed and _numbers(turn) <= self.words

    def is_cut_from(self, turn: "Wording") -> bool:
        return sum(map(len, self._pieces)) >= DISTINCTIVE_LENGTH and all(
            piece in turn.squeezed for piece in self._pieces
        )

    def condenses(self, turn: "Wording") -> bool:
        """Clearly shorter, made of the turn's own words, and with no number that it lacks."""
        return (
            len(self.words) >= 4
            and len(self.squeezed) < 0.8 * len(turn.squeezed)
            and len(self.words & turn.words) >= 0.8 * len(self.words)
            and _numbers(self) <= turn.words
        )


def _numbers(wording: Wording) -> set[str]:
    return {word for word in wording.words if word.isdigit()}
