"""The words by which a text gives a fact away: "lithium" in "takes lithium every morning"."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache

from agents_memory.models import Fact
from agents_memory.search.languages import language_of
from agents_memory.search.words import Word, lexeme, telling_words, words

MOST_WORDS, LONGEST_TEXT = 12, 1000
# Shares of all words in running text. "Morning" is 2 in 10,000, and "lithium" 4 in a million.
EVERYDAY, RARE = 1.2e-4, 2e-5
# Shorter numbers are ages, times and amounts, which turn up everywhere.
DIGITS_OF_A_CODE = 5
LONG_STEM = 8
_NAME = re.compile(r"\b[A-Z][a-z]+(?: [A-Z][a-z]+)+")
# These say how the person stands to a thing, and not what the thing is.
_RELATING = """
    user person customer client allergic allergy intolerant diagnosed suffers prefers preference
    likes loves
    favourite favorite dislikes hates enjoys owns drives speaks lives works named prescribed
    medication dose daily weekly monthly nightly evening afternoon weekend weekday currently
    recently usually regularly monday tuesday wednesday thursday friday saturday sunday january
    february march april june july august september october november december
"""
_RELATING_STEMS = frozenset(word.stem for word in words(_RELATING))


@dataclass(frozen=True)
class KeyWords:
    """A text gives the fact away if it has every stem of any one of these sets."""

    # All of the fact's words.
    whole: frozenset[str]
    # What is particular to it: together, and each rare word alone.
    parts: tuple[frozenset[str], ...]

    @classmethod
    def of(cls, text: str, value: str | None = None) -> "KeyWords":
        text = text[:LONGEST_TEXT]
        said = (value or text)[:LONGEST_TEXT]
        frequencies = _frequencies(text)
        particular = [
            word for word in telling_words(said) if _is_particular(word, said, frequencies)
        ][:MOST_WORDS]
        rare = [word for word in particular if _is_rare(word, frequencies)]
        # "Leeds Infirmary" is one name, and Leeds alone is something else.
        rare = [word for word in rare if not _is_part_of_a_name(word, said)]
        parts = [particular, *([word] for word in rare)]
        whole = telling_words(text)[:MOST_WORDS]
        if not particular and all(word.folded.isdigit() for word in whole):
            whole = []
        return cls(_stems(whole), tuple(_stems(each) for each in parts if each))

    @property
    def sets(self) -> list[frozenset[str]]:
        return [each for each in (self.whole, *self.parts) if each]

    def are_all_among(self, stems: set[str]) -> bool:
        return bool(self.whole) and all(_is_among(stem, stems) for stem in self.whole)


class KeyWordsOfFacts:
    """Checks a text against a thousand versions of a fact about as fast as against one."""

    def __init__(self, facts: Iterable[Fact]) -> None:
        self.of = {fact: KeyWords.of(fact.text, fact.value) for fact in facts}
        sets = {stems for each in self.of.values() for stems in each.sets}
        uses = Counter(stem for stems in sets for stem in stems)
        # Each set is filed under the stem that the fewest others have.
        self._filed: dict[str, dict[frozenset[str], list[Fact]]] = defaultdict(dict)
        for fact, key_words in self.of.items():
            for stems in key_words.sets:
                rarest = min(stems, key=uses.__getitem__)
                self._filed[_root(rarest) or rarest].setdefault(stems, []).append(fact)

    def are_in(self, text: str) -> bool:
        return any(self.given_away_by(stems_in(text)))

    def given_away_by(self, stems: set[str]) -> Iterator[Fact]:
        """A fact may come more than once."""
        roots = {stem[:length] for stem in stems for length in range(LONG_STEM - 2, len(stem))}
        for key in stems | roots:
            for wanted, facts in self._filed.get(key, {}).items():
                if all(_is_among(stem, stems) for stem in wanted):
                    yield from facts


def stems_in(text: str) -> set[str]:
    return {word.stem for word in words(text[: LONGEST_TEXT * 10])}


def pattern_of(sets: Iterable[frozenset[str]]) -> str:
    """A tsquery for all the stems of any one set."""
    return " | ".join(" & ".join(map(_as_pattern, stems)) for stems in sets)


def _root(stem: str) -> str | None:
    """Of a long word, which "pregnant" shares with "pregnancy" though their stems differ."""
    return stem[:-2] if len(stem) >= LONG_STEM and stem.isalpha() else None


def _as_pattern(stem: str) -> str:
    return f"{lexeme(root)}:*" if (root := _root(stem)) else lexeme(stem)


def _is_among(stem: str, stems: set[str]) -> bool:
    root = _root(stem)
    return stem in stems or (root is not None and any(each.startswith(root) for each in stems))


def _is_part_of_a_name(word: Word, text: str) -> bool:
    return any(name.start() <= word.start < name.end() for name in _NAME.finditer(text))


def _stems(found: list[Word]) -> frozenset[str]:
    return frozenset(word.stem for word in found)


def _is_particular(word: Word, text: str, frequencies: list[dict[str, float]]) -> bool:
    if word.stem in _RELATING_STEMS:
        return False
    if word.folded.isdigit():
        return len(word.folded) >= DIGITS_OF_A_CODE
    written = text[word.start : word.stop]
    is_name = written[0].isupper() and (word.start > 0 or word.stop == len(text))
    return is_name or _frequency(written, frequencies) < EVERYDAY


def _is_rare(word: Word, frequencies: list[dict[str, float]]) -> bool:
    # In scripts without spaces, a "word" is only a pair of characters.
    forms = (word.folded, word.stem)
    return len(word.folded) > 2 and max(_frequency(each, frequencies) for each in forms) < RARE


def _frequency(word: str, frequencies: list[dict[str, float]]) -> float:
    return max(each.get(word.casefold(), 0) for each in frequencies)


def _frequencies(text: str) -> list[dict[str, float]]:
    """English's too, since a few words are easily taken for another language."""
    return [_common_words(language) for language in {"en", language_of(text)[0]}]


@cache
def _common_words(language: str) -> dict[str, float]:
    import wordfreq  # only forgetting needs it

    if not (file := wordfreq.available_languages("small").get(language)):
        return {}
    # Each list holds the words of one frequency, a hundredth of a power of ten below the last.
    bands = (
        (wordfreq.cB_to_freq(-band), own) for band, own in enumerate(wordfreq.read_cBpack(file))
    )
    return {word: share for share, own in bands if share >= RARE for word in own}
