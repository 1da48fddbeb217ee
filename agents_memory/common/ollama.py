"""Notices when Ollama has cut a prompt, which its answer does not say.

It drops the start, where the instructions are. Its compatible route takes no context length.
"""

from contextlib import suppress
from urllib.parse import urljoin

from agents_memory.common.endpoint import Endpoint
from agents_memory.common.problems import WorkFailed
from agents_memory.common.tokens import estimate_tokens

FINGERPRINT = "fp_ollama"
# Holds the longest request for a summary in English, with its answer.
AMPLE_CONTEXT = 16384
REMEDY = f"Start Ollama with OLLAMA_CONTEXT_LENGTH={AMPLE_CONTEXT} or more."
# Beyond half of the context, for the few tokens that it keeps from the start.
MOST_KEPT = 16


def context_length(endpoint: Endpoint, url: str, model: str) -> int | None:
    """Of a model that is loaded. None if a proxy hides the list, or Ollama is too old to say."""
    names = (model.lower(), f"{model.lower()}:latest")
    with suppress(WorkFailed, AttributeError, KeyError, TypeError, ValueError):
        for loaded in endpoint.call(urljoin(f"{url.rstrip('/')}/", "../api/ps"))["models"]:
            if loaded["name"].lower() in names:
                return int(loaded["context_length"]) or None
    return None


def was_cut(prompt: str, *, read: int, written: int, context: int) -> bool:
    """Some releases cut a long prompt to the whole context, and others to half of it."""
    is_halved = 0 <= read - context // 2 <= MOST_KEPT and estimate_tokens(prompt) > context
    return is_halved or read + written >= context
