"""This process's embedder: loaded once, off the request's thread, and tried again if it fails."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from functools import cache, partial
from pathlib import Path
from typing import Generic, TypeVar

from django.conf import settings

from agents_memory.common.models_in_use import embedding_model
from agents_memory.common.problems import ModelUnavailable
from agents_memory.search.embedders import (
    DEFAULT_MODEL,
    MULTILINGUAL_MODEL,
    Embedder,
    TextEmbedder,
    load_embedder,
)

E = TypeVar("E", bound=TextEmbedder)
RETRY_SECONDS = 30
WAIT_SECONDS = 4


def embedder(*, wait: float = WAIT_SECONDS) -> TextEmbedder:
    """Waits until `wait` seconds after loading began, then raises ModelUnavailable with why."""
    model = embedding_model()
    if model is None:
        raise ModelUnavailable("Embeddings are switched off.")
    return _searchs_loader(model).result(wait)


def local_model() -> str | None:
    """Search's model, if it runs in this process."""
    return None if settings.MEMORY_EMBEDDING_URL else embedding_model()


def distillers_model() -> str:
    """The built-in distiller has weights for two models. It shares search's, if that is one."""
    model = local_model() or ""
    is_multilingual = Path(model).name.lower() == Path(MULTILINGUAL_MODEL).name.lower()
    return model if is_multilingual else DEFAULT_MODEL


def distillers_embedder(*, wait: float = WAIT_SECONDS) -> Embedder:
    model = distillers_model()
    backend = "auto" if model == DEFAULT_MODEL else settings.MEMORY_EMBEDDING_BACKEND
    return _local_loader(model, backend).result(wait)


def words_only_because() -> str | None:
    try:
        embedder()
    except ModelUnavailable as error:
        return str(error)
    return None


def load_in_background() -> None:
    if model := embedding_model():
        _searchs_loader(model)


def _searchs_loader(model: str) -> "_Loader[TextEmbedder] | _Loader[Embedder]":
    if url := settings.MEMORY_EMBEDDING_URL:
        return _endpoint_loader(model, url, settings.MEMORY_EMBEDDING_KEY)
    return _local_loader(model, settings.MEMORY_EMBEDDING_BACKEND)


@cache
def _local_loader(model: str, backend: str) -> "_Loader[Embedder]":
    return _Loader(partial(load_embedder, model, backend))


@cache
def _endpoint_loader(model: str, url: str, key: str) -> "_Loader[TextEmbedder]":
    def connect() -> TextEmbedder:
        from agents_memory.search.endpoint_embedder import EndpointEmbedder  # it is heavy

        return EndpointEmbedder(model, url=url, key=key)

    return _Loader(connect)


class _Loader(Generic[E]):
    def __init__(self, load: Callable[[], E]) -> None:
        self._began = time.monotonic()
        self._outcome: Future[E | str] = Future()
        threading.Thread(target=self._load, args=(load,), daemon=True).start()

    def _load(self, load: Callable[[], E]) -> None:
        attempt = self._outcome
        while True:
            try:
                attempt.set_result(load())
            except ModelUnavailable as error:
                attempt.set_result(str(error))
            self._outcome = attempt
            if not isinstance(attempt.result(), str):
                return
            time.sleep(RETRY_SECONDS)
            attempt = Future()  # callers go on seeing the last failure, and so never wait again

    def result(self, wait: float) -> E:
        try:
            outcome = self._outcome.result(max(self._began + wait - time.monotonic(), 0))
        except TimeoutError:
            outcome = "The embedding model is still loading."
        if isinstance(outcome, str):
            raise ModelUnavailable(outcome)
        return outcome
