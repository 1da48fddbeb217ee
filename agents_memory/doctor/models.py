"""The embedding model and the LLM, tried on fixed words."""

from collections.abc import Callable, Iterator

from django.conf import settings

from agents_memory.common.models_in_use import embedding_model
from agents_memory.common.problems import ModelUnavailable, WorkFailed
from agents_memory.doctor.finding import Finding, failed, note, ok
from agents_memory.search.embedders import Embedder
from agents_memory.search.provider import distillers_embedder, distillers_model, embedder

LOAD_SECONDS = 120
PROBE = "This is a health check."


def embedding() -> Iterator[Finding]:
    if model := embedding_model():
        remedy = "Check MEMORY_EMBEDDING_MODEL. With no network, copy the model into HF_HOME."
        yield _try("Embedding model", model, embedder, remedy)
    else:
        yield note("Embedding model", "Switched off, so search ranks by words.")


def distiller() -> Iterator[Finding]:
    if not settings.MEMORY_LLM_URL:
        remedy = f"With no network, copy {distillers_model()} into HF_HOME."
        yield _try("Distiller", "With no LLM set, the local model", distillers_embedder, remedy)
        return
    # Imported here because it is heavy.
    from agents_memory.common.llm import configured_llm

    try:
        configured_llm().ask("Answer with the word OK.", PROBE)
    except WorkFailed as error:
        remedy = "Check that it runs, and MEMORY_LLM_URL, _MODEL, _KEY and _TIMEOUT."
        yield failed("LLM", str(error), remedy)
    else:
        yield ok("LLM", f"{settings.MEMORY_LLM_MODEL} answers.")


def _try(part: str, name: str, load: Callable[..., Embedder], remedy: str) -> Finding:
    try:
        load(wait=LOAD_SECONDS).embed([PROBE])
    except ModelUnavailable as error:
        return failed(part, str(error), remedy)
    return ok(part, f"{name} works.")
