"""The stretch of a text that is shown, with the words that were looked for marked."""

from collections.abc import Container
from itertools import groupby
from typing import NamedTuple

from agents_memory.search.languages import latin_languages_of
from agents_memory.search.query import Query, Term
from agents_memory.search.words import Word, codes, foreign_terms, lexeme, words

SNIPPET_CHARACTERS = 280
# How much is shown before the first match.
LEAD_CHARACTERS = 70
MOST_MARKED = 50
LONGEST_WORD = 20


class Piece(NamedTuple):
    text: str
    is_match: bool


def _matching_words(text: str, terms: list[Term]) -> list[Word]:
    languages, foreign = latin_languages_of(text), {stem for term in terms for stem in term.foreign}
    return [
        word
        for word in words(text)
        if any(term.matches(word) for term in terms)
        or (foreign and foreign & foreign_terms(text[word.start : word.stop], languages))
    ]


def telling_matches(text: str, query: Query) -> list[Word]:
    """Where a code or an address of the query stands whole, only its words."""
    matches = _matching_words(text, query.terms)
    asked = [range(c.start, c.stop) for c in codes(text) if lexeme(c.folded) in query.literals]
    return [word for word in matches if any(word.start in code for code in asked)] or matches


def snippet_of(
    stretch: str, terms: list[Term], *, is_late: bool, has_more: bool = False
) -> list[Piece]:
    text = " ".join(stretch.replace("**", "").split())
    matches = _matching_words(text, terms)[:MOST_MARKED]
    return _pieces(text, matches, is_late=is_late, has_more=has_more)


def marked_snippet(text: str, stems: Container[str]) -> list[Piece]:
    text = " ".join(text.replace("**", "").split())
    return _pieces(text, [word for word in words(text) if word.stem in stems][:MOST_MARKED])


def _pieces(
    text: str, matches: list[Word], *, is_late: bool = False, has_more: bool = False
) -> list[Piece]:
    start = _best_start(text, matches)
    stop = min(start + SNIPPET_CHARACTERS, len(text))
    if stop < len(text):  # between two words, if there is such a place near
        stop = max(text.rfind(" ", stop - LONGEST_WORD, stop + 1), 0) or stop
    marked = {index for word in matches for index in range(word.start, word.stop)}

    pieces = []
    if start > 0 or is_late:
        pieces.append(Piece("… ", is_match=False))
    for is_match, indexes in groupby(range(start, stop), key=lambda index: index in marked):
        pieces.append(Piece("".join(text[index] for index in indexes), is_match))
    if stop < len(text) or has_more:
        pieces.append(Piece(" …", is_match=False))
    return pieces


def _best_start(text: str, matches: list[Word]) -> int:
    """A little before the match from which the most different matching words are in view."""

    def stems_in_view(first: int) -> int:
        last = first + SNIPPET_CHARACTERS - LEAD_CHARACTERS
        return len({word.stem for word in matches if first <= word.start and word.stop <= last})

    first_match = max((word.start for word in matches), key=stems_in_view, default=0)
    start = min(first_match - LEAD_CHARACTERS, len(text) - SNIPPET_CHARACTERS)
    if start <= 0:
        return 0
    space = text.find(" ", start, first_match)
    return start if space == -1 else space + 1
