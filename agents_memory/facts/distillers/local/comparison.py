"""Says whether a later statement repeats an earlier one, replaces it, or stands beside it."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from agents_memory.facts.distillers.claim import Verdict
from agents_memory.facts.distillers.local.certainties import (
    cannot_repeat,
    cannot_replace,
    have_different_subjects,
    surely_repeats,
    surely_replaces,
)
from agents_memory.facts.distillers.local.compared import VECTOR_PARTS, Compared, roots
from agents_memory.facts.distillers.local.encoding import DIMENSIONS
from agents_memory.facts.distillers.local.reader import Reader
from agents_memory.search.embedders import Vectors, onnx_session

KINDS = ("coexists", "replaces", "repeats")
LEAST_TO_REPEAT = 0.6
# Words that announce a change must be changing something, so they need less to go on.
LEAST_TO_REPLACE, LEAST_IF_ANNOUNCED = 0.62, 0.17
SURELY_COEXISTS = 0.98
READERS_WEIGHT = 0.35


def nearness(statement: Compared, others: Sequence[Compared]) -> Vectors:
    """Cheap enough for a whole history: by the whole, by the topic and by the relation."""
    weights = np.zeros_like(statement.numbers)
    weights[:DIMENSIONS] = weights[2 * DIMENSIONS : 3 * DIMENSIONS] = 1
    weights[sum(VECTOR_PARTS[:2]) : sum(VECTOR_PARTS[:3])] = 0.5
    wanted = statement.numbers * weights
    return np.array([other.numbers @ wanted for other in others], dtype=np.float32)


def word_features(earlier: Compared, later: Compared) -> list[float]:
    """What the two have in common, word for word, which their vectors blur."""
    old, new = earlier.traits, later.traits
    shares = [
        (earlier.words, later.words),
        (later.words, earlier.words),
        (earlier.value, later.words),
        (later.value, earlier.words),
        (earlier.words - earlier.value, later.words),
        (later.words - later.value, earlier.words),
        (set(old.subject), later.words),
        (set(new.subject), earlier.words),
        (set(old.names), later.words),
        (set(new.names), earlier.words),
        (earlier.figures, later.words),
        (later.figures, earlier.words),
        (earlier.value, set(new.former)),
        (set(new.former), earlier.words),
    ]
    features: list[float] = []
    for part, whole in shares:
        shared = len(roots(part) & roots(whole))
        features += [shared / max(len(part), 1), bool(shared), bool(part) and not shared]
    turns_apart = None
    if earlier.place and later.place and earlier.place[0] == later.place[0]:
        turns_apart = later.place[1] - earlier.place[1]
    return [
        *features,
        *earlier.own_features,
        *later.own_features,
        bool(earlier.question) and earlier.question == later.question,
        have_different_subjects(earlier, later),
        turns_apart is not None and turns_apart <= 2,
    ]


class Comparer:
    def __init__(self, weights: Path, reader: Reader | None) -> None:
        self._session = onnx_session(weights)
        self._reader = reader

    def compare(self, pairs: Sequence[tuple[Compared, Compared]]) -> list[Verdict | None]:
        """Each pair is an earlier statement and a later one."""
        if not pairs:
            return []
        inputs = {
            "earlier": np.stack([earlier.numbers for earlier, _ in pairs]),
            "later": np.stack([later.numbers for _, later in pairs]),
            "words": np.array([word_features(*pair) for pair in pairs], dtype=np.float32),
        }
        verdicts = []
        for pair, chances in zip(pairs, self._session.run(None, inputs)[0], strict=True):
            if self._reader and chances[KINDS.index("coexists")] < SURELY_COEXISTS:
                chances = _with_second_opinion(chances, self._reader, *pair)
            by_kind = {kind: round(p, 3) for kind, p in zip(KINDS, chances.tolist(), strict=True)}
            verdicts.append(_verdict(*pair, by_kind))
        return verdicts


def _with_second_opinion(
    chances: Vectors, reader: Reader, earlier: Compared, later: Compared
) -> Vectors:
    """The reader sees both at once, which is surer and too slow for every pair."""
    read = reader.compare(
        earlier.wording(with_former_value=False), later.wording(with_former_value=True)
    )
    combined: Vectors = chances ** (1 - READERS_WEIGHT) * read**READERS_WEIGHT
    combined /= combined.sum()
    return combined


def _verdict(earlier: Compared, later: Compared, chances: dict[str, float]) -> Verdict | None:
    if surely_repeats(earlier, later):
        return Verdict("repeats")
    if surely_replaces(earlier, later):
        return Verdict("replaces")
    if chances["repeats"] >= LEAST_TO_REPEAT and not cannot_repeat(earlier, later):
        return Verdict("repeats", chances["repeats"])
    least = np.interp(later.chance_of_change, [0, 1], [LEAST_TO_REPLACE, LEAST_IF_ANNOUNCED])
    if chances["replaces"] >= least and not cannot_replace(earlier, later):
        return Verdict("replaces", chances["replaces"])
    return None
