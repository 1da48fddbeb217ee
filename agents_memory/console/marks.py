"""Marks, on the page that a search hit leads to, the words that were found.

The address names each word by a short hash, so that the browser's history keeps no text.
"""

import re
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count

from markupsafe import Markup, escape

from agents_memory.common.spans import Span, merged
from agents_memory.search.words import Word, words

MOST_WORDS = 12
_MARKUP = re.compile(r"(<[^>]*>|&#?\w+;)")


@dataclass(frozen=True)
class Marks:
    hashes: frozenset[str]
    # How many marks come before the one to scroll to.
    before: int = 0

    @classmethod
    def of(cls, found: Sequence[Word], stretch: str, *, preceded_by: str = "") -> "Marks":
        """The words were found in the stretch, and the page shows `preceded_by` before that."""
        preceded_by += stretch[: found[0].start] if found else ""
        hashes = frozenset(list(dict.fromkeys(map(_hash, found)))[:MOST_WORDS])
        return cls(hashes, before=len(cls(hashes).spans(preceded_by)))

    @property
    def query(self) -> dict[str, str]:
        """As `PositionForm` reads it."""
        given = {"mark": "-".join(sorted(self.hashes)), "nth": self.before}
        return {name: str(value) for name, value in given.items() if value}

    def spans(self, text: str) -> list[Span]:
        return merged((word.start, word.stop) for word in words(text) if _hash(word) in self.hashes)


def marked(text: str, marks: Marks | None) -> Markup:
    """Of plain text, or of HTML that is safe already."""
    html = escape(text)
    if not (marks and marks.hashes):
        return html
    pieces, numbers = [], count()
    for index, piece in enumerate(_MARKUP.split(html)):
        done = 0
        for start, stop in [] if index % 2 else marks.spans(piece):
            tag = '<mark id="hit">' if next(numbers) == marks.before else "<mark>"
            pieces += [piece[done:start], tag, piece[start:stop], "</mark>"]
            done = stop
        pieces.append(piece[done:])
    return Markup("".join(pieces))


def _hash(word: Word) -> str:
    return f"{zlib.crc32(word.folded.encode()):08x}"[:6]
