"""Gets vectors from an OpenAI-compatible embeddings endpoint, in place of a model here."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from pydantic import BaseModel, ValidationError

from agents_memory.common.endpoint import Endpoint, ErrorAnswer, TimedOut
from agents_memory.common.problems import ModelUnavailable, WorkFailed
from agents_memory.common.secrets import without_secrets
from agents_memory.common.tokens import estimate_tokens
from agents_memory.search.embedders import Vectors, prefixes_of

# What Text Embeddings Inference takes. A server that takes fewer is soon found out.
MOST_TEXTS = 32
TIMEOUT_SECONDS = 25
ONE_TOKEN = "a"
QUERIES_KEPT = 16


class _Item(BaseModel):
    embedding: list[float]
    index: int | None = None  # Gemini leaves out a 0


class _Usage(BaseModel):
    prompt_tokens: int | None = None


class _Answer(BaseModel):
    data: list[_Item]
    usage: _Usage | None = None


class _Embedded(NamedTuple):
    vectors: Vectors
    # 0 if the server does not count them.
    tokens: int


class EndpointEmbedder:
    """Raises WorkFailed, with a pause if the endpoint is at fault and not a text."""

    def __init__(self, model: str, *, url: str, key: str) -> None:
        self._endpoint = Endpoint(
            "The embeddings endpoint",
            settings="EMBEDDING",
            url=url,
            key=key,
            timeout=TIMEOUT_SECONDS,
        )
        self._model, self._prefixes = model, prefixes_of(model)
        self._most_texts = MOST_TEXTS
        # So that a query's vector and its count of tokens take one request.
        self._query = lru_cache(QUERIES_KEPT)(self._embed_query)
        try:
            self._tokens_added = self._embed_query(ONE_TOKEN).tokens - 1
        except WorkFailed as error:
            raise ModelUnavailable(str(error)) from None

    def embed(self, texts: Sequence[str], *, as_query: bool = False) -> Vectors:
        if as_query:
            return np.concatenate([self._query(text).vectors for text in texts])
        return self._in_batches([self._prefixes.passage + text for text in texts])

    def count_tokens(self, text: str) -> int:
        tokens = self._query(text).tokens
        return tokens - self._tokens_added if tokens else estimate_tokens(text)

    def _embed_query(self, text: str) -> _Embedded:
        return self._request([self._prefixes.query + without_secrets(text)])

    def _in_batches(self, texts: list[str]) -> Vectors:
        size = self._most_texts
        batches = (texts[start : start + size] for start in range(0, len(texts), size))
        return np.concatenate([self._batch(batch) for batch in batches])

    def _batch(self, texts: list[str]) -> Vectors:
        try:
            return self._request(texts).vectors
        except TimedOut as error:
            self._request([ONE_TOKEN])  # an outage raises here, and a slow server does not
            if len(texts) == 1:
                raise WorkFailed(str(error)) from None
        except ErrorAnswer as error:
            if error.status >= 500:
                # Local servers answer so to one text that they cannot embed.
                self._request([ONE_TOKEN])
                raise WorkFailed(str(error)) from None
            if not error.is_bad_request or len(texts) == 1:
                raise
        half = (len(texts) + 1) // 2
        vectors = np.concatenate([self._in_batches(texts[:half]), self._in_batches(texts[half:])])
        self._most_texts = min(self._most_texts, half)  # no text was at fault, so their number was
        return vectors

    def _request(self, texts: list[str]) -> _Embedded:
        # Lists of numbers are the default, and some servers refuse `encoding_format`.
        body = {"model": self._model, "input": [text or " " for text in texts]}
        try:
            answer = _Answer.model_validate(self._endpoint.call("embeddings", body))
        except ValidationError:
            answer = _Answer(data=[])
        rows = [item.embedding for item in sorted(answer.data, key=lambda item: item.index or 0)]
        if len(rows) != len(texts) or len({len(row) for row in rows}) != 1 or not rows[0]:
            raise WorkFailed(
                "The embeddings endpoint did not give a vector for each text.", pause=1
            )
        vectors = np.array(rows, dtype=np.float32)
        lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
        if not (lengths > 0).all():
            raise WorkFailed("The embeddings endpoint gave a vector with no direction.")
        return _Embedded(vectors / lengths, (answer.usage and answer.usage.prompt_tokens) or 0)
