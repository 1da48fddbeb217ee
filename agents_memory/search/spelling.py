"""Forgives a prefix or a slip in a word that was found nowhere."""

import string
from dataclasses import replace

from agents_memory.search import sql
from agents_memory.search.corpus import Corpus
from agents_memory.search.english import FUNCTION_WORDS
from agents_memory.search.query import SHORTEST_PREFIX, Query, Term
from agents_memory.search.words import lexeme

SHORTEST_NAME, LONGEST_WORD = 4, 24
MOST_LOOSENED = 3
_ALPHABETS = (
    string.ascii_lowercase,
    "абвгдежзиклмнопрстуфхцчшщъыьэюяіє",
    "αβγδεζηθικλμνξοπρστυφχψω",
)


def loosen(query: Query, unknown: list[Term], corpus: Corpus) -> Query:
    """In a sentence, an unknown word is more often just another word, unless it is a name."""
    is_keywords = len(query.terms) <= MOST_LOOSENED and not query.is_sentence
    chosen = [term for term in unknown if is_keywords or term.is_capitalised][:MOST_LOOSENED]
    return replace(query, terms=[_loosened(t, corpus) if t in chosen else t for t in query.terms])


def _loosened(term: Term, corpus: Corpus) -> Term:
    return replace(
        term,
        is_prefix=len(term.folded) >= SHORTEST_PREFIX,
        spellings=_in_use(_one_slip_from(term.folded), corpus),
    )


def _one_slip_from(word: str) -> set[str]:
    letters = next((alphabet for alphabet in _ALPHABETS if set(word) <= set(alphabet)), "")
    found = set()
    if letters and SHORTEST_NAME <= len(word) <= LONGEST_WORD:
        for head, tail in ((word[:cut], word[cut:]) for cut in range(len(word) + 1)):
            found |= {head + tail[1:], head + tail[1:2] + tail[:1] + tail[2:]}
            found |= {head + letter + rest for letter in letters for rest in (tail, tail[1:])}
    return found - FUNCTION_WORDS - {word}


def _in_use(spellings: set[str], corpus: Corpus) -> frozenset[str]:
    """Hundreds become a few. It only saves work, so it may look beyond the corpus."""
    if not spellings:
        return frozenset()
    if corpus.whole is not None:
        return frozenset(word for word in spellings if word in corpus.whole.postings)
    return sql.words_used_anywhere({word: lexeme(word) for word in spellings})
