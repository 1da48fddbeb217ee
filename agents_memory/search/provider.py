"""This process's embedder: loaded once, off the request's thread, and tried again if it fails."""

import threading
import time
from concurrent.futures import Future
from functools import cache
from pathlib import Path

from django.conf import settings

from agents_memory.common.models_in_use import embedding_model
from agents_memory.common.problems import ModelUnavailable
from agents_memory.search.embedders import (
    DEFAULT_MODEL,
    MULTILINGUAL_MODEL,
    Embedder,
    load_embedder,
)

RETRY_SECONDS = 30
WAIT_SECONDS = 4


def embedder(*, wait: float = WAIT_SECONDS) -> Embedder:
    """Waits until `wait` seconds after loading began, then raises ModelUnavailable with why."""
    model = embedding_model()
    if model is None:
        raise ModelUnavailable("Embeddings are switched off.")
    return _loader(model, settings.MEMORY_EMBEDDING_BACKEND).result(wait)


def distillers_model() -> str:
    """The built-in distiller has weights for two models. It shares search's, if that is one."""
    model = embedding_model() or ""
    is_multilingual = Path(model).name.lower() == Path(MULTILINGUAL_MODEL).name.lower()
    return model if is_multilingual else DEFAULT_MODEL


def distillers_embedder(*, wait: float = WAIT_SECONDS) -> Embedder:
    if distillers_model() == DEFAULT_MODEL:
        return _loader(DEFAULT_MODEL, "auto").result(wait)
    return embedder(wait=wait)


def words_only_because() -> str | None:
    try:
        embedder()
    except ModelUnavailable as error:
        return str(error)
    return None


def load_in_background() -> None:
    if model := embedding_model():
        _loader(model, settings.MEMORY_EMBEDDING_BACKEND)


class _Loader:
    def __init__(self, model: str, backend: str) -> None:
        self._began = time.monotonic()
        self._outcome: Future[Embedder | str] = Future()
        threading.Thread(target=self._load, args=(model, backend), daemon=True).start()

    def _load(self, model: str, backend: str) -> None:
        attempt = self._outcome
        while True:
            try:
                attempt.set_result(load_embedder(model, backend))
            except ModelUnavailable as error:
                attempt.set_result(str(error))
            self._outcome = attempt
            if not isinstance(attempt.result(), str):
                return
            time.sleep(RETRY_SECONDS)
            attempt = Future()  # callers go on seeing the last failure, and so never wait again

    def result(self, wait: float) -> Embedder:
        try:
            outcome = self._outcome.result(max(self._began + wait - time.monotonic(), 0))
        except TimeoutError:
            outcome = "The embedding model is still loading."
        if isinstance(outcome, str):
            raise ModelUnavailable(outcome)
        return outcome


_loader = cache(_Loader)
