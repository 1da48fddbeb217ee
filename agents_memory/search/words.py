"""Turns text into the terms of the word index.

Postgres's own parser neither splits Chinese nor folds accents, and depends on the server's
locale. Terms made here are the same on every server.
"""

import re
import threading
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

import regex
import Stemmer

from agents_memory.search.english import FUNCTION_WORDS, IRREGULAR
from agents_memory.search.languages import foreign_stems, latin_languages_of

LONGEST_TERM = 64

# Scripts written without spaces are indexed as single characters and pairs.
UNSPACED_SCRIPTS = (
    r"\p{Han}\p{Hiragana}\p{Katakana}ーｰ\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
)
_WORD = regex.compile(
    rf"(?V1)(?P<unspaced>(?:[{UNSPACED_SCRIPTS}][\p{{M}}ﾞﾟ]*)+)"
    rf"|[\p{{L}}\p{{N}}\p{{M}}--[{UNSPACED_SCRIPTS}]]+|\p{{Extended_Pictographic}}"
)
# An address or a code that is made of several words: ann@example.com, ORD-1182, 1,250.
_PART = rf"[\p{{L}}\p{{N}}--[{UNSPACED_SCRIPTS}]]++"
_JOINED = regex.compile(
    rf"(?V1){_PART}(?:(?:[-_.+@]|(?<=\d)(?:,(?=\d{{3}}\b)|:(?=\d\d\b))){_PART})*+"
)
# The usual characters of Chinese, Japanese and Korean, which folding and stemming leave alone.
_OWN_TERMS = re.compile("[\u4e00-\u9fff\u3041-\u3096\u30a1-\u30fa\u30fc\uac00-\ud7a3]+")
_ASCII_WORD = re.compile("[A-Za-z0-9]+")
_NUMBER = re.compile("[0-9]{4,}")
_CHARACTER = regex.compile(r"\X")
# Accents, Hebrew points, Arabic vowel signs and emoji variants. Other marks spell the word.
_OPTIONAL_MARKS = regex.compile(
    "[\u0300-\u036f\u0591-\u05c7\u0640\u064b-\u065f\u0670\ufe00-\ufe0f]"
)
_PLAIN_LETTERS = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe"})
_stemmer = Stemmer.Stemmer("english", 0)
_stemmer_lock = threading.Lock()


@dataclass(slots=True)
class Word:
    start: int
    stop: int
    folded: str
    stem: str


@lru_cache(maxsize=50_000)
def _forms(word: str) -> tuple[str, str]:
    bare = _OPTIONAL_MARKS.sub("", unicodedata.normalize("NFKD", word))
    folded = unicodedata.normalize("NFC", bare.casefold().translate(_PLAIN_LETTERS))[:LONGEST_TERM]
    with _stemmer_lock:
        return folded, _stemmer.stemWord(IRREGULAR.get(folded, folded))


def words(text: str, *, for_query: bool = False) -> Iterator[Word]:
    for match in _WORD.finditer(text):
        for start, stop in _spans(text, match, for_query=for_query):
            folded, stem = _forms(text[start:stop])
            if folded:
                yield Word(start, stop, folded, stem)


def _spans(text: str, match: regex.Match[str], *, for_query: bool) -> list[tuple[int, int]]:
    if not match["unspaced"]:
        return [match.span()]
    singles = [each.span() for each in _CHARACTER.finditer(text, *match.span())]
    pairs = [(a[0], b[1]) for a, b in pairwise(singles)]
    return (pairs or singles) if for_query else sorted(singles + pairs)


def telling_words(text: str) -> list[Word]:
    found = list(words(text, for_query=True))
    return [word for word in found if word.folded not in FUNCTION_WORDS] or found


def telling_stems(text: str) -> set[str]:
    if text.isascii():  # the same words, found several times faster
        forms = map(_forms, set(_ASCII_WORD.findall(text)))
        return {stem for folded, stem in forms if folded not in FUNCTION_WORDS}
    return {word.stem for word in words(text) if word.folded not in FUNCTION_WORDS}


def foreign_terms(word: str, latin_languages: tuple[str, ...]) -> frozenset[str]:
    """Its stems in languages other than English, marked so that they match no English word."""
    stems = foreign_stems(unicodedata.normalize("NFC", word[:LONGEST_TERM]), latin_languages)
    return frozenset(f"~{_forms(stem)[0]}" for stem in stems if stem)


def codes(text: str) -> Iterator[Word]:
    """Each e-mail address, and each unbroken token with a digit in it, whole."""
    for match in _JOINED.finditer(text):
        if not (token := match[0]).isalpha() and ("@" in token or any(map(str.isdigit, token))):
            # ORD1182 is ORD-1182, but 15 is not 1.5.
            is_plain = "@" in token or not any(map(str.isalpha, token))
            folded = _forms(
                token.replace(",", "") if is_plain else "".join(filter(str.isalnum, token))
            )[0]
            yield Word(*match.span(), folded, folded)


def numbers_in(word: str) -> list[str]:
    """People quote W2378156 without its letter."""
    return [] if word.isalpha() else _NUMBER.findall(word)


def index_terms(text: str) -> tuple[str, int]:
    """A tsvector literal, and the number of words.

    It has each word as written and as its stems, and each code whole and by its long numbers.
    Weight B marks a capital.
    """
    positions: dict[str, list[str]] = defaultdict(list)
    whole = {code.start: code.folded for code in codes(text)}
    count, languages = 0, latin_languages_of(text)
    is_english = text.isascii() and not languages
    for match in _WORD.finditer(text):
        if match["unspaced"] and _OWN_TERMS.fullmatch(run := match[0]):
            for start in range(len(run)):
                positions[run[start]].append(str(count + 2 * start + 1))
            for start in range(len(run) - 1):
                positions[run[start : start + 2]].append(str(count + 2 * start + 2))
            count += 2 * len(run) - 1
            continue
        # No stemmer knows a script that is written without spaces.
        has_stems = not (is_english or match["unspaced"])
        for start, stop in _spans(text, match, for_query=False):
            folded, stem = _forms(word := text[start:stop])
            if not folded:
                continue
            count += 1
            terms = {folded, stem, whole.get(start, stem), *numbers_in(folded)}
            if has_stems:
                terms |= foreign_terms(word, languages)
            position = f"{count}B" if word[0].isupper() else str(count)
            for term in terms:
                positions[term].append(position)
    return " ".join(f"{lexeme(term)}:{','.join(at)}" for term, at in positions.items()), count


def phrase(text: str) -> str:
    """A tsquery for its words, in order."""
    return " <-> ".join(lexeme(word.folded) for word in words(text))


def lexeme(term: str) -> str:
    return "'" + term.replace("\\", "\\\\").replace("'", "''") + "'"


def lexemes_of(pattern: str) -> list[str]:
    """The terms in a tsquery. None has a quote or a backslash, which are no part of any word."""
    return pattern.split("'")[1::2]
