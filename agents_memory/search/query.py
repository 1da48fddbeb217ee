"""What a query asks for: its terms, what must match exactly, and the days that it names."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date

from agents_memory.search.english import FUNCTION_WORDS
from agents_memory.search.languages import LATIN_LANGUAGES, is_plainly_english
from agents_memory.search.periods import Period, named_periods
from agents_memory.search.words import (
    Word,
    codes,
    foreign_terms,
    lexeme,
    numbers_in,
    phrase,
    telling_words,
    words,
)

MOST_TERMS = 48
MOST_LITERALS = 12
SHORTEST_PREFIX = 3
SHORTEST_CODE = 4
# Shorter words have too many neighbours, so a slip in one is forgiven only if it is a name.
SHORTEST_MISSPELT_WORD = 7
LOOKUP_WORDS = 2

_ABOUT_THE_PERSON = re.compile(r"\b(i|me|my|mine|our|user|customer)\b", re.IGNORECASE)
# "You" alone is often only polite: "can you tell me where I live?"
_ABOUT_THE_ASSISTANT = re.compile(
    r"\b(did you|you(?:'ve| have| had)? (?:\w+ed|said|told|gave|wrote|made|sent)|your \w+"
    r"|the (?:assistant|agent))\b",
    re.IGNORECASE,
)
_QUOTED = re.compile(r'["“„«「]([^"“”«»「」]+)["”“»」]')
_YEAR_OR_ORDINAL = re.compile(r"(19|20)\d\d|\d+(st|nd|rd|th|s|am|pm)")


@dataclass(frozen=True)
class Term:
    stem: str
    folded: str
    is_capitalised: bool
    # Also matches the words that start like it, and these other spellings.
    is_prefix: bool = False
    spellings: frozenset[str] = frozenset()
    # Its stems in the other languages that it may be in.
    foreign: frozenset[str] = frozenset()

    @property
    def is_misspelt_only_as_a_name(self) -> bool:
        return len(self.folded) < SHORTEST_MISSPELT_WORD

    @property
    def pattern(self) -> str:
        """A tsquery for all its matches."""
        patterns = [lexeme(self.stem), *([f"{lexeme(self.folded)}:*"] if self.is_prefix else [])]
        # The weight B marks the words that were written with a capital.
        weight = ":B" if self.is_misspelt_only_as_a_name else ""
        patterns += [lexeme(spelling) + weight for spelling in sorted(self.spellings)]
        return " | ".join([*patterns, *map(lexeme, sorted(self.foreign))])

    def matches(self, word: Word) -> bool:
        return (
            self.stem in (word.stem, word.folded)
            or not self.spellings.isdisjoint((word.stem, word.folded))
            or self.folded in numbers_in(word.folded)
            or (self.is_prefix and word.folded.startswith(self.folded))
        )


@dataclass(frozen=True)
class Query:
    # What the model embeds.
    text: str
    terms: list[Term]
    # A tsquery for each quoted phrase, code and e-mail address.
    literals: list[str]
    periods: list[Period]
    # Whose words it asks about: by name, or by "I" and "you".
    speakers: set[str]
    role: str | None
    # A name or a keyword, as against a sentence. Only its own matches are wanted.
    is_lookup: bool
    is_sentence: bool
    # There is nothing in it but literals, so nothing else will do.
    is_literal: bool


def parse_query(text: str, *, today: date, speakers: Iterable[str]) -> Query:
    found, all_words = telling_words(text), list(words(text, for_query=True))
    names = {word.folded: who for who in speakers for word in list(words(who))[:1]}
    naming = [word for word in found if word.folded in names.keys() - FUNCTION_WORDS]
    # People say "I" of themselves. A turn that holds their name is mostly addressed to them.
    unsaid = [w for w in naming if text[w.start].isupper() and len(naming) < len(found)]
    languages = () if is_plainly_english(text) else LATIN_LANGUAGES
    terms = {
        word.stem: Term(
            word.stem,
            word.folded,
            is_capitalised=text[word.start].isupper(),
            is_prefix=word.stop == len(text) and len(word.folded) >= SHORTEST_PREFIX,
            foreign=foreign_terms(text[word.start : word.stop], languages),
        )
        for word in found
        if word not in unsaid
    }
    literals = _literals(text)
    return Query(
        text=_in_first_person(text, unsaid),
        terms=list(terms.values())[:MOST_TERMS],
        literals=list(literals),
        periods=named_periods(text, today),
        speakers={names[word.folded] for word in naming},
        role=_role(text),
        is_lookup=len(all_words) <= LOOKUP_WORDS and not unsaid,
        is_sentence=len(all_words) > LOOKUP_WORDS and len(all_words) > len(found),
        is_literal=bool(literals)
        and all(any(word.start in span for span in literals.values()) for word in all_words),
    )


def _role(text: str) -> str | None:
    if _ABOUT_THE_ASSISTANT.search(text):
        return "assistant"
    return "user" if _ABOUT_THE_PERSON.search(text) else None


def _in_first_person(text: str, names: list[Word]) -> str:
    for name in reversed(names):
        before, after = text[: name.start], text[name.stop :]
        text = f"{before}my{after[2:]}" if after.startswith(("'s", "’s")) else f"{before}I{after}"
    return text


def _literals(text: str) -> dict[str, range]:
    found = {phrase(quoted[1]): range(*quoted.span()) for quoted in _QUOTED.finditer(text)}
    for code in codes(text):
        if len(code.folded) >= SHORTEST_CODE and not _YEAR_OR_ORDINAL.fullmatch(code.folded):
            # The code by itself matches both. Inside a longer one it matches the second.
            for pattern in (lexeme(code.folded), phrase(text[code.start : code.stop])):
                found[pattern] = range(code.start, code.stop)
    return dict([each for each in found.items() if each[0]][:MOST_LITERALS])


def any_of(patterns: Iterable[str]) -> str:
    """The tsquery that matches where one of these does."""
    return " | ".join(f"({pattern})" for pattern in patterns)
