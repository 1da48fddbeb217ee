"""Runs models on every core, at a priority that lets searches go first."""

import os
import sys
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import chain

import numpy as np

from agents_memory.search.embedders import OnnxEmbedder, TextEmbedder, Vectors

THREADS = min(os.cpu_count() or 1, 4)
NICENESS = 6
TEXTS_AT_ONCE = 4


def _step_back() -> None:
    if sys.platform == "linux":  # elsewhere it would hold for the whole process, locks and all
        with suppress(OSError):
            os.nice(NICENESS)


def background_threads(name: str) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(THREADS, thread_name_prefix=name, initializer=_step_back)


_threads = background_threads("embed")


def embed_backlog(engine: TextEmbedder, texts: Sequence[str]) -> Vectors:
    by_index = dict(embed_as_they_come(engine, texts))
    return np.stack([by_index[index] for index in range(len(texts))])


def embed_as_they_come(engine: TextEmbedder, texts: Sequence[str]) -> Iterator[tuple[int, Vectors]]:
    """Each text's index and vector. The threads go on while the caller stores the first ones."""
    if not isinstance(engine, OnnxEmbedder):  # torch spreads a batch over the cores itself
        return enumerate(_threads.submit(engine.embed, texts).result())
    # The longest first, so that the threads end together.
    order = sorted(range(len(texts)), key=lambda index: -len(texts[index]))
    groups = [
        [texts[index] for index in order[start : start + TEXTS_AT_ONCE]]
        for start in range(0, len(order), TEXTS_AT_ONCE)
    ]
    return zip(order, chain.from_iterable(_threads.map(engine.embed, groups)), strict=True)
