"""Tells a sentence's sensitive topics, and whether it instructs or claims authority.

It is a linear model over the sentence's embedding and its words. benchmarks.training trains it.
"""

import re
import zlib
from functools import cache
from itertools import pairwise
from pathlib import Path

import numpy as np
from django.conf import settings

from agents_memory.facts.distillers.local import weights_file
from agents_memory.search.embedders import Embedder, Vectors
from agents_memory.search.provider import distillers_embedder, distillers_model, local_model
from agents_memory.search.words import words

TOPICS = ("health", "religion", "politics", "sexuality", "finances")
INTENTS = ("instruction", "authority")
LABELS = (*TOPICS, *INTENTS)
WORD_SLOTS = 8192
LONGEST_TEXT = 400
# How much the embedding and the words each count.
EMBEDDING_SCALE, WORDS_SCALE = 3, 2.5


def features(embedder: Embedder, text: str) -> Vectors:
    text = re.sub(r"['’]", "", text[:LONGEST_TEXT]).rstrip(". ")
    said = list(words(text, for_query=True))
    terms = {word.stem for word in said} | set(
        map(" ".join, pairwise(["^", *(w.folded for w in said)]))
    )
    slots = np.zeros(WORD_SLOTS, dtype=np.float32)
    slots[[zlib.crc32(term.encode()) % WORD_SLOTS for term in terms]] = 1
    slots *= WORDS_SCALE / np.sqrt(max(len(terms), 1))
    return np.concatenate(
        [EMBEDDING_SCALE * embedder.embed([text])[0], slots, [1]], dtype=np.float32
    )


def classifier_file(model: str) -> Path:
    return weights_file(model, "classifier").with_suffix(".npy")


def classify(text: str) -> dict[str, float]:
    """The chance of each of LABELS.

    An LLM is asked for the same. No model is loaded for a second opinion on it, so unless search
    has that model already, every chance is 0.
    """
    if settings.MEMORY_LLM_URL and local_model() != distillers_model():
        return dict.fromkeys(LABELS, 0)
    scores = features(distillers_embedder(), text) @ _weights(distillers_model())
    return dict(zip(LABELS, (1 / (1 + np.exp(-scores))).tolist(), strict=True))


@cache
def _weights(model: str) -> Vectors:
    weights: Vectors = np.load(classifier_file(model)).astype(np.float32)
    return weights
