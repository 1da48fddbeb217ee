"""Runs the English reader: a copy of the default embedding model, fine-tuned on the training text.

An embedder's vectors tell a sentence's topic, but blur its grammar. The reader's tell both.
"""

from pathlib import Path

import numpy as np
from tokenizers import Encoding, Tokenizer

from agents_memory.search.embedders import (
    DEFAULT_MODEL,
    Vectors,
    onnx_session,
    read_tokenizer,
    tokenizer_file,
)
from agents_memory.search.languages import latin_share

Span = tuple[int, int]

LEAST_LATIN_SHARE = 2 / 3
# Neighbouring sentences are read together, up to this many characters.
WINDOW_CHARACTERS = 420


def is_readable(text: str) -> bool:
    return latin_share(text) >= LEAST_LATIN_SHARE


def load_tokenizer() -> Tokenizer:
    tokenizer: Tokenizer = read_tokenizer(tokenizer_file(DEFAULT_MODEL))
    return tokenizer


def windows(
    text: str, sentences: list[Span], words: list[Span], tokenizer: Tokenizer
) -> list[tuple[Encoding, list[int]]]:
    """The tokens of each window, with the place among them of each of its words."""
    merged: list[Span] = []
    for start, stop in sentences:
        if merged and stop - merged[-1][0] <= WINDOW_CHARACTERS:
            start = merged.pop()[0]
        merged.append((start, stop))
    found = []
    for start, stop in merged:
        tokens = tokenizer.encode(text[start:stop])
        starts = [start + offset for offset, _ in tokens.offsets[1:-1]]
        own = [word_start for word_start, _ in words if start <= word_start < stop]
        found.append((tokens, (np.searchsorted(starts, own) + 1).tolist()))
    return found


class Reader:
    def __init__(self, weights: Path) -> None:
        self._session = onnx_session(weights)
        self._tokenizer = load_tokenizer()

    def word_vectors(self, text: str, sentences: list[Span], words: list[Span]) -> Vectors:
        found = windows(text, sentences, words, self._tokenizer)
        return np.concatenate([self._run(tokens, "vectors")[places] for tokens, places in found])

    def compare(self, earlier: str, later: str) -> Vectors:
        """The chance of each of comparison.KINDS."""
        return self._run(self._tokenizer.encode(earlier, later), "chances")

    def _run(self, tokens: Encoding, output: str) -> Vectors:
        inputs = {"ids": np.array([tokens.ids]), "types": np.array([tokens.type_ids])}
        rows: Vectors = self._session.run([output], inputs)[0][0]
        return rows
