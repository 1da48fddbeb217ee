"""A query's vector, by a deadline or not at all."""

import time
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache

from django.db.models import Value
from django.db.models.functions import Cast
from django.utils.functional import cached_property
from pgvector.django import HalfVectorField

from agents_memory.common import sql
from agents_memory.common.models_in_use import embedding_model
from agents_memory.common.problems import ModelUnavailable, WorkFailed
from agents_memory.search.embedders import TextEmbedder, Vectors
from agents_memory.search.languages import latin_share
from agents_memory.search.provider import embedder

# A tokenizer cuts gibberish and codes into crumbs.
LEAST_BYTES_PER_TOKEN = 2.9
LEAST_LATIN_SHARE = 0.5
_UNRELATED = ("The train is late.", "She baked rye bread.", "Invoices are due.", "Snow fell.")
_PROBE = ("火车晚点了。", "她烤了黑麦面包。", "发票到期了。", "下雪了。")
THREADS = 4
_threads = ThreadPoolExecutor(THREADS, thread_name_prefix="query")


@dataclass
class QueryVector:
    model: str
    numbers: Vectors
    # The cosine of unrelated texts: near 0 for MiniLM, and near 0.75 for the e5 models.
    baseline: float
    # Whether the model knows its words, as against gibberish and codes.
    is_familiar: bool

    @cached_property
    def literal(self) -> str:
        return sql.vector(self.numbers.tolist())

    @property
    def expression(self) -> Cast:
        return Cast(Value(self.literal), HalfVectorField())


class QueryEmbedder:
    """Embeds a query on a thread of its own, while the database is asked about its words."""

    def __init__(self, text: str | None, *, seconds: float) -> None:
        """With no text, the request has left meaning out."""
        self._deadline = time.monotonic() + seconds
        self._embedding: Future[QueryVector | None] | None = None
        self._failure = "The request left meaning out."
        if text is None:
            return
        try:
            self._embedding = _threads.submit(_embed, embedder(wait=seconds), text)
            self._failure = ""
        except ModelUnavailable as error:
            self._failure = str(error)

    @cached_property
    def vector(self) -> QueryVector | None:
        """Waits for it. Also None, with no failure, for a script that the model cannot read."""
        if self._embedding is None:
            return None
        try:
            return self._embedding.result(self._deadline - time.monotonic())
        except TimeoutError:
            self._embedding.cancel()
            self._failure = "The embedding model took too long."
        except WorkFailed as error:
            self._failure = str(error)
        except Exception:  # whatever the model's library raises
            self._failure = "The model could not embed this query."
        return None

    @property
    def failure(self) -> str | None:
        return None if self.vector else self._failure or None


def _embed(engine: TextEmbedder, text: str) -> QueryVector | None:
    if latin_share(text) < LEAST_LATIN_SHARE and not _is_multilingual(engine):
        return None
    size = len("".join(text.split()).encode())
    return QueryVector(
        model=embedding_model() or "",
        numbers=engine.embed([text], as_query=True)[0],
        baseline=_baseline(engine),
        is_familiar=size >= LEAST_BYTES_PER_TOKEN * engine.count_tokens(text),
    )


@cache
def _baseline(engine: TextEmbedder) -> float:
    queries, passages = engine.embed(_UNRELATED[:2], as_query=True), engine.embed(_UNRELATED[2:])
    return float((queries @ passages.T).min())


@cache
def _is_multilingual(engine: TextEmbedder) -> bool:
    """Whether it pairs each of a few sentences with its translation."""
    cosines = engine.embed(_PROBE, as_query=True) @ engine.embed(_UNRELATED).T
    return bool((cosines.argmax(axis=1) == range(len(_PROBE))).all())
