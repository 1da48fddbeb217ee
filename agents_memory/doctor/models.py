"""The embedding model and the LLM, tried on fixed words."""

from collections.abc import Callable, Iterator

from django.conf import settings

from agents_memory.common.models_in_use import embedding_model
from agents_memory.common.problems import ModelUnavailable, WorkFailed
from agents_memory.doctor.finding import Finding, failed, note, ok
from agents_memory.search.embedders import TextEmbedder, repository_of
from agents_memory.search.provider import distillers_embedder, distillers_model, embedder

LOAD_SECONDS = 120
PROBE = "This is a health check."


def embedding() -> Iterator[Finding]:
    model = embedding_model()
    if not model:
        yield note("Embedding model", "Switched off, so search ranks by words.")
    elif settings.MEMORY_EMBEDDING_URL:
        remedy = "Check that it runs, and MEMORY_EMBEDDING_URL, _MODEL and _KEY."
        yield _try("Embedding model", f"At its endpoint, {model}", embedder, remedy)
    else:
        remedy = (
            f"Check MEMORY_EMBEDDING_MODEL. {_offline(model, settings.MEMORY_EMBEDDING_BACKEND)}"
        )
        yield _try("Embedding model", model, embedder, remedy)


def distiller() -> Iterator[Finding]:
    if settings.MEMORY_LLM_URL:
        from agents_memory.doctor.llm import probe  # imported here because it is heavy

        yield from probe()
    else:
        remedy = _offline(distillers_model(), "auto")
        yield _try("Distiller", "With no LLM set, the local model", distillers_embedder, remedy)


def _offline(model: str, backend: str) -> str:
    return f"With no network, copy {repository_of(model, backend)} into HF_HOME."


def _try(part: str, name: str, load: Callable[..., TextEmbedder], remedy: str) -> Finding:
    try:
        load(wait=LOAD_SECONDS).embed([PROBE])
    except (ModelUnavailable, WorkFailed) as error:
        return failed(part, str(error), remedy)
    return ok(part, f"{name} works.")
