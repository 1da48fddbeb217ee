"""Finds the secrets that only their context shows, with a very small network.

Each feature of a token has a vector, and their sum decides. benchmarks.training trains it.
"""

from collections.abc import Iterator
from functools import cache
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from agents_memory.common.secrets.features import described_tokens
from agents_memory.common.spans import Span

WEIGHTS = Path(__file__).with_name("weights.npz")
# As log-odds. A token beside a secret needs less, since a passphrase has several.
LEAST_SCORE, LEAST_SCORE_BESIDE = 0.3, -2.0
TOKENS_AT_ONCE = 500


class _Weights(NamedTuple):
    vocabulary: frozenset[str]
    # Each feature's row of `vectors`. Row 0 is the bias.
    rows: dict[str, int]
    vectors: np.ndarray
    output: np.ndarray


def by_context(text: str, asked: str) -> list[Span]:
    found: list[Span] = []
    # A run of tokens that are each likely enough to stand beside a secret.
    run, best = (0, -2), -np.inf
    for (start, stop), score in _scores(text, asked):
        if score < LEAST_SCORE_BESIDE:
            continue
        if start - run[1] > 1:
            found += [run] if best >= LEAST_SCORE else []
            run, best = (start, stop), score
        run, best = (run[0], stop), max(best, score)
    return [*found, run] if best >= LEAST_SCORE else found


def _scores(text: str, asked: str) -> Iterator[tuple[Span, float]]:
    weights = _weights()
    tokens = described_tokens(text, asked, weights.vocabulary)
    while batch := list(islice(tokens, TOKENS_AT_ONCE)):
        rows: list[int] = []
        starts = []
        for _, features in batch:
            starts.append(len(rows))
            rows += [0, *filter(None, map(weights.rows.get, features))]
        hidden = np.maximum(np.add.reduceat(weights.vectors[rows], starts), 0)
        yield from zip((span for span, _ in batch), (hidden @ weights.output).tolist(), strict=True)


@cache
def _weights() -> _Weights:
    with np.load(WEIGHTS) as saved:
        vocabulary, features = (
            bytes(saved[name]).decode().split("\0") for name in ("vocabulary", "features")
        )
        rows = {feature: row for row, feature in enumerate(features, start=1)}
        return _Weights(
            frozenset(vocabulary), rows, saved["vectors"].astype(np.float32), saved["output"]
        )
