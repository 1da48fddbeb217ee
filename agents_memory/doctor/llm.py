"""The LLM, given the distiller's own requests on fixed words."""

from collections.abc import Iterator

from django.conf import settings
from django.utils import timezone

from agents_memory.common import ollama
from agents_memory.common.llm import configured_llm
from agents_memory.common.problems import WorkFailed
from agents_memory.doctor.finding import Finding, failed, note, ok
from agents_memory.facts.distillers.claim import Exchange, Utterance
from agents_memory.facts.distillers.llm import LlmDistiller
from agents_memory.facts.distillers.llm_comparison import compare_facts

SAID = "I live in Lisbon."
FORMATS = {"json_schema": "a JSON schema", "json_object": "plain JSON mode", None: "no JSON mode"}


def probe() -> Iterator[Finding]:
    llm, model = configured_llm(), settings.MEMORY_LLM_MODEL
    try:
        (claims,) = LlmDistiller(llm).distil(Exchange([Utterance(SAID, timezone.now())]))
        options = next(iter(llm.accepted.values()))
        compare_facts(llm, "Lives in Lisbon.", SAID, ["Lives in Porto."])
    except WorkFailed as error:
        remedy = "Check that it runs, and MEMORY_LLM_URL, _MODEL, _KEY and _TIMEOUT."
        yield failed("LLM", str(error), remedy)
        return
    if claims:
        mode = FORMATS[options.get("response_format", {}).get("type")]
        temperature = "temperature 0" if "temperature" in options else "its own temperature"
        yield ok("LLM", f"{model} distils, with {mode} and {temperature}.")
    else:
        yield note("LLM", f"{model} answers, but found no fact in “{SAID}”", "Try a larger model.")
    if llm.context_length and llm.context_length < ollama.AMPLE_CONTEXT:
        seen = f"Ollama's context is {llm.context_length:,} tokens, so long turns will fail."
        yield note("LLM", seen, ollama.REMEDY)
