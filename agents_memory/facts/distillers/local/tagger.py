"""Runs the network that labels each word of a turn, and reads spans off its labels."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum
from itertools import groupby
from operator import itemgetter
from pathlib import Path

import numpy as np
import regex
from django.utils.functional import cached_property

from agents_memory.facts.distillers.local.encoding import EncodedTurn
from agents_memory.facts.distillers.local.reader import Reader
from agents_memory.facts.distillers.relations import RELATIONS
from agents_memory.search.embedders import Vectors, onnx_session

INPUTS = ("word_vectors", "sentence_vectors", "shapes", "context")
OUTPUTS = ("places", "parts", "relations", "flags", "hidden")
HIDDEN_WIDTH = 256
# A word in doubt is taken into a span, since a fact that is cut short may be false.
OUTSIDE_ODDS = 0.12
_JOINED = regex.compile(r"[$£€#+]?[\p{Latin}\d]++(?:(?:[-'’./:@_+&]|,(?=\d))[\p{Latin}\d]++)*+%?")


class Place(IntEnum):
    OUTSIDE = 0
    BEGINS = 1
    CONTINUES = 2
    ENDS = 3
    # A fact of one word.
    ALONE = 4


class Part(IntEnum):
    NONE = 0
    VALUE = 1
    NAMED_VALUE = 2
    SUBJECT = 3
    NAMED_SUBJECT = 4
    NAME = 5
    FORMER = 6
    SECRET = 7
    SPEAKER = 8


class Flag(IntEnum):
    NEEDS_QUESTION = 0
    RETRACTS = 1
    CHANGES = 2


@dataclass
class TaggedTurn:
    turn: EncodedTurn
    # Each has a row for each word: its chances, by the enums above and by RELATIONS.
    places: Vectors
    parts: Vectors
    relations: Vectors
    flags: Vectors
    # The network's last layer, by which two statements are compared.
    hidden: Vectors

    @cached_property
    def chances(self) -> Vectors:
        """That each word is part of a fact."""
        return 1 - self.places[:, Place.OUTSIDE]

    @cached_property
    def joined_words(self) -> list[tuple[int, int]]:
        return [found.span() for found in _JOINED.finditer(self.turn.text)]

    def facts(self) -> list["TaggedSpan"]:
        """The likeliest spans that each have a beginning and an end, by Viterbi's algorithm."""
        scores = np.log(self.places + 1e-9)
        scores[:, Place.OUTSIDE] += np.log(OUTSIDE_ODDS)
        # The best reading so far with every span closed, and the best with one still open.
        closed: tuple[float, tuple[range, ...]] = (0, ())
        opened: tuple[float, tuple[range, ...], int] = (-np.inf, (), 0)
        for word, (outside, begins, continues, ends, alone) in enumerate(scores.tolist()):
            (closed_score, spans), (open_score, before, start) = closed, opened
            closed = max(
                (closed_score + outside, spans),
                (closed_score + alone, (*spans, range(word, word + 1))),
                (open_score + ends, (*before, range(start, word + 1))),
                key=itemgetter(0),
            )
            opened = max(
                (closed_score + begins, spans, word),
                (open_score + continues, before, start),
                key=itemgetter(0),
            )
        return [TaggedSpan(self, words) for words in closed[1]]

    def whole(self) -> "TaggedSpan":
        return TaggedSpan(self, range(len(self.turn.words)))


@dataclass
class TaggedSpan:
    tagged: TaggedTurn
    words: range

    @cached_property
    def chance(self) -> float:
        """Of its likelier half, since the ends of a fact are always in doubt."""
        chances = np.sort(self.tagged.chances[self.words])
        return float(chances[len(chances) // 2 :].mean())

    @cached_property
    def relation_chances(self) -> Vectors:
        return self.mean(self.tagged.relations)

    @property
    def relation(self) -> str:
        return RELATIONS[int(self.relation_chances.argmax())]

    def has(self, flag: Flag) -> bool:
        return bool(self.mean(self.tagged.flags)[flag] >= 0.5)

    def runs_of(self, *parts: Part) -> list[range]:
        """The runs of words that are more likely one of these parts than not."""
        chances = self.tagged.parts[self.words][:, parts].sum(axis=1)
        return [self.words[run.start : run.stop] for run in _runs(chances >= 0.5)]

    def former_words(self) -> range | None:
        """Those that give a former value, if they lie apart from the new one."""
        runs = [run for run in self.runs_of(Part.FORMER) if self._text(run)]
        kept = self.runs_of(Part.VALUE, Part.NAMED_VALUE) or self.runs_of(Part.SUBJECT)
        if not (runs and kept):
            return None
        former = range(runs[0].start, runs[-1].stop)
        return None if any(run.start in former for run in kept) else former

    def texts_of(self, *parts: Part) -> list[str]:
        return list(filter(None, map(self._text, self.runs_of(*parts))))

    def _text(self, words: range) -> str:
        """Empty for mere punctuation."""
        text = self.tagged.turn.text[slice(*self.characters(words))]
        return " ".join(text.split()) if any(map(str.isalnum, text)) else ""

    def characters(self, words: range | None = None) -> tuple[int, int]:
        """Where these words are, or all of its own. No end falls inside "can't" or "RD-55"."""
        turn = self.tagged.turn
        words = words or self.words
        start, stop = turn.words[words[0]][0], turn.words[words[-1]][1]
        for joined_start, joined_stop in self.tagged.joined_words:
            if joined_start < start < joined_stop:
                start = joined_start
            if joined_start < stop < joined_stop:
                stop = joined_stop
        return start, stop

    def mean(self, rows: Vectors) -> Vectors:
        mean: Vectors = rows[self.words].mean(axis=0)
        return mean


class Tagger:
    def __init__(self, weights: Path, reader: Reader | None) -> None:
        self._session = onnx_session(weights)
        self._reader = reader

    def tag(self, turn: EncodedTurn) -> TaggedTurn:
        """The turn must have words."""
        inputs = {name: getattr(turn, name)[np.newaxis] for name in INPUTS}
        if self._reader:
            read = self._reader.word_vectors(turn.text, turn.sentences, turn.words)
            inputs["word_vectors"] = read[np.newaxis]
        return TaggedTurn(turn, *(rows[0] for rows in self._session.run(OUTPUTS, inputs)))


def _runs(flags: np.ndarray) -> Iterator[range]:
    start = 0
    for is_set, run in groupby(flags.tolist()):
        stop = start + len(list(run))
        if is_set:
            yield range(start, stop)
        start = stop
