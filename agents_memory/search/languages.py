"""Tells which language a text is in, and stems words in Snowball's other languages."""

import re
import threading
from functools import cache, lru_cache
from typing import Any

import regex
import Stemmer

from agents_memory.search.english import FUNCTION_WORDS

# ISO 639-1 codes, by the script that each is written in.
_LATIN = "ca cs da de eo es et eu fi fr ga hu id it lt nl no pl pt ro sv tr"
LATIN_LANGUAGES = tuple(_LATIN.split())
_BY_SCRIPT = {
    regex.compile(rf"\p{{{script}}}"): languages
    for script, languages in {
        "Cyrillic": ("ru", "sr"),
        "Greek": ("el",),
        "Arabic": ("ar", "fa"),
        "Devanagari": ("hi", "ne"),
        "Tamil": ("ta",),
        "Armenian": ("hy",),
        "Hebrew": ("yi",),
    }.items()
}
_LATIN_WORD = regex.compile(r"\p{Latin}+")
_LATIN_LETTER, _OTHER_LETTER = regex.compile(r"\p{Latin}"), regex.compile(r"[^\P{L}\p{Latin}]")
# A short text may be taken for a neighbouring language, so the runners-up count too.
LIKELY_LANGUAGES, LEAST_CHANCE = 3, 0.1
SAMPLE_CHARACTERS = 500
_stemmer_lock = threading.Lock()


def latin_share(text: str) -> float:
    """Of its letters, or 1 if it has none. The default model can make nothing of other scripts."""
    latin, other = len(_LATIN_LETTER.findall(text)), len(_OTHER_LETTER.findall(text))
    return latin / (latin + other) if other else 1


def is_plainly_english(text: str) -> bool:
    found = re.findall(r"[^\W\d_]+", text[:SAMPLE_CHARACTERS].lower())
    english = [word for word in found if word in FUNCTION_WORDS]
    return len(english) >= len(found) / 3 or len({word for word in english if len(word) > 2}) > 2


def language_of(text: str) -> tuple[str, float]:
    """Its ISO 639-1 code, with the chance that this is right."""
    if is_plainly_english(text):
        return "en", 1
    language, chance = _identifier().classify(text[:SAMPLE_CHARACTERS])
    return language, float(chance)


def latin_languages_of(text: str) -> tuple[str, ...]:
    """Those that its words in Latin letters are to be stemmed in."""
    if is_plainly_english(text) or not _LATIN_WORD.search(text):
        return ()
    likeliest = _identifier().rank(text[:SAMPLE_CHARACTERS])[:LIKELY_LANGUAGES]
    codes = [
        "no" if code in ("nb", "nn") else code
        for code, chance in likeliest
        if chance >= LEAST_CHANCE
    ]
    return tuple(code for code in codes if code in LATIN_LANGUAGES)


@lru_cache(maxsize=20_000)
def foreign_stems(word: str, latin_languages: tuple[str, ...]) -> frozenset[str]:
    """In these languages if it is in Latin letters, and otherwise in those of its script."""
    languages = latin_languages if _LATIN_WORD.fullmatch(word) else ()
    if not word.isascii():
        languages = next(
            (each for script, each in _BY_SCRIPT.items() if script.match(word)), languages
        )
    with _stemmer_lock:
        return frozenset(_stemmer(language).stemWord(word.lower()) for language in languages)


@cache
def _stemmer(language: str) -> Any:
    return Stemmer.Stemmer(language, 0)


@cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_pickled_model(MODEL_FILE, norm_probs=True)
