"""A statement in the form in which it is compared with others."""

import re
from dataclasses import dataclass

import numpy as np
from django.utils.functional import cached_property

from agents_memory.facts.distillers.claim import Traits
from agents_memory.facts.distillers.local.encoding import DIMENSIONS
from agents_memory.facts.distillers.local.tagger import HIDDEN_WIDTH, Flag
from agents_memory.facts.distillers.relations import RELATIONS
from agents_memory.search.embedders import Vectors
from agents_memory.search.words import telling_stems

# A vector holds four meanings: of the whole, of its value, of its topic and of its turn.
MEANINGS = 4
VECTOR_PARTS = (MEANINGS * DIMENSIONS, HIDDEN_WIDTH, len(RELATIONS), len(Flag))
_NEGATION = re.compile(r"\b(no|not|never|cannot|dont|cant|stop)\b|n['’]t\b", re.IGNORECASE)
_ADDITION = re.compile(r"\b(also|another|too|as well|second|other|extra)\b", re.IGNORECASE)
_QUESTION = re.compile(r"Asked “(.*?)”: ")
_PINNED_DATE = re.compile(r" \((?:week of )?\d{4}[\d-]*\)")


@dataclass
class Compared:
    """A statement in the form in which it is compared."""

    text: str
    traits: Traits
    vector: bytes
    retracts: bool = False
    # Its thread and its turn's seq.
    place: tuple[int, int] | None = None
    quote: str | None = None

    def wording(self, *, with_former_value: bool) -> str:
        """For the reader: the question, if any, and the words as they were said."""
        text = _PINNED_DATE.sub("", _QUESTION.sub("", self.text, count=1))
        if with_former_value and self.traits.former and self.quote:
            text = self.quote
        return f"{self.question} {text}".strip(" .")

    @cached_property
    def numbers(self) -> Vectors:
        return np.frombuffer(self.vector, np.float16).astype(np.float32)

    @cached_property
    def relation(self) -> str:
        start = sum(VECTOR_PARTS[:2])
        return RELATIONS[int(self.numbers[start : start + len(RELATIONS)].argmax())]

    @cached_property
    def words(self) -> set[str]:
        return telling_stems(_PINNED_DATE.sub("", self.text).replace("Asked “", ""))

    @cached_property
    def value(self) -> set[str]:
        return {stem for item in self.traits.values for stem in item}

    @cached_property
    def figures(self) -> set[str]:
        return {word for word in self.words if any(map(str.isdigit, word))}

    @cached_property
    def question(self) -> str:
        found = _QUESTION.match(self.text)
        return found[1] if found else ""

    @property
    def dates(self) -> set[str]:
        return set(_PINNED_DATE.findall(self.text))

    @property
    def adds(self) -> bool:
        return _ADDITION.search(self.text) is not None

    @property
    def chance_of_change(self) -> float:
        """That its words announce a change, whatever of."""
        return float(self.numbers[sum(VECTOR_PARTS[:3]) + Flag.CHANGES])

    @cached_property
    def own_features(self) -> list[float]:
        return [
            bool(self.question),
            bool(self.figures),
            bool(self.traits.names),
            bool(self.traits.subject),
            bool(self.traits.others),
            bool(self.traits.former),
            len(self.traits.values) > 1,
            bool(_NEGATION.search(self.text)),
            self.adds,
            min(len(self.words), 12) / 12,
        ]


def roots(stems: set[str]) -> set[str]:
    """Loose enough for "audit" to meet "auditor"."""
    return {stem[:5] if stem.isalpha() else stem for stem in stems}
