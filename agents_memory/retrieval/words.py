"""Turns text into the terms of the word index.

Postgres's own parser neither splits Chinese nor folds accents, and depends on the server's
locale. Terms made here are the same on every server.
"""

import threading
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

import regex
import Stemmer

LONGEST_TERM = 64
MOST_QUERY_TERMS = 48
SHORTEST_PREFIX = 3

# Scripts written without spaces are indexed as single characters and pairs.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}ーｰ\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_WORD = regex.compile(
    rf"(?V1)(?P<unspaced>(?:[{_UNSPACED}][\p{{M}}ﾞﾟ]*)+)"
    rf"|[\p{{L}}\p{{N}}\p{{M}}--[{_UNSPACED}]]+|\p{{Extended_Pictographic}}"
)
_CHARACTER = regex.compile(r"\X")
# Accents, Hebrew points, Arabic vowel signs and emoji variants. Other marks spell the word.
_OPTIONAL_MARKS = regex.compile(
    "[\u0300-\u036f\u0591-\u05c7\u0640\u064b-\u065f\u0670\ufe00-\ufe0f]"
)
_PLAIN_LETTERS = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe"})
# Indexed like any word, but left out of a query that has others.
_FUNCTION_WORDS = frozenset(
    """a about am an and are as at be been but by can could d did do does for from had has have he
    her him his how i if in is it its ll m me my of on or our re s she should so t that the their
    them they this to us ve was we were what when where which who whom why will with would you
    your""".split()  # noqa: SIM905 - a list literal would take a line for each
)
_stemmer = Stemmer.Stemmer("english", 0)
_stemmer_lock = threading.Lock()


@dataclass(slots=True)
class Word:
    start: int
    stop: int
    folded: str
    stem: str


@dataclass(frozen=True)
class QueryTerm:
    stem: str
    # Set for a last word that may still be being typed.
    prefix: str | None = None

    @property
    def tsquery(self) -> str:
        return _quote(self.stem) + (f" | {_quote(self.prefix)}:*" if self.prefix else "")

    def matches(self, word: Word) -> bool:
        return self.stem in (word.stem, word.folded) or bool(
            self.prefix and word.folded.startswith(self.prefix)
        )


@lru_cache(maxsize=50_000)
def _forms(word: str) -> tuple[str, str]:
    bare = _OPTIONAL_MARKS.sub("", unicodedata.normalize("NFKD", word))
    folded = unicodedata.normalize("NFC", bare.casefold().translate(_PLAIN_LETTERS))[:LONGEST_TERM]
    with _stemmer_lock:
        return folded, _stemmer.stemWord(folded)


def words(text: str, *, for_query: bool = False) -> Iterator[Word]:
    for match in _WORD.finditer(text):
        spans = [match.span()]
        if match["unspaced"]:
            singles = [each.span() for each in _CHARACTER.finditer(text, *match.span())]
            pairs = [(a[0], b[1]) for a, b in pairwise(singles)]
            spans = (pairs or singles) if for_query else sorted(singles + pairs)
        for start, stop in spans:
            folded, stem = _forms(text[start:stop])
            if folded:
                yield Word(start, stop, folded, stem)


def index_terms(text: str) -> tuple[str, int]:
    """A tsvector literal with each word as written and as its stem, and the number of words."""
    positions: dict[str, list[str]] = defaultdict(list)
    count = 0
    for count, word in enumerate(words(text), start=1):
        for term in {word.folded, word.stem}:
            positions[term].append(str(count))
    return " ".join(f"{_quote(term)}:{','.join(at)}" for term, at in positions.items()), count


def query_terms(query: str) -> list[QueryTerm]:
    found = list(words(query, for_query=True))
    telling = [word for word in found if word.folded not in _FUNCTION_WORDS] or found
    terms = {
        word.stem: QueryTerm(
            word.stem,
            word.folded
            if word.stop == len(query) and len(word.folded) >= SHORTEST_PREFIX
            else None,
        )
        for word in telling
    }
    return list(terms.values())[:MOST_QUERY_TERMS]


def _quote(term: str) -> str:
    return "'" + term.replace("\\", "\\\\").replace("'", "''") + "'"
