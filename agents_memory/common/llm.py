"""Asks any OpenAI-compatible endpoint, and names each way in which that fails."""

import re
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from functools import cache
from typing import Any, TypeVar

import openai
from django.conf import settings
from pydantic import BaseModel, ValidationError

from agents_memory.common.problems import WorkFailed

M = TypeVar("M", bound=BaseModel)
LONGEST_PAUSE_SECONDS = 3600


class Llm:
    def __init__(self, *, url: str, model: str, key: str, timeout: float) -> None:
        # The queue retries, where the attempts are counted and shown.
        self._client = openai.OpenAI(
            base_url=url, api_key=key or "none", timeout=timeout, max_retries=0
        )
        self._model = model

    def ask(self, instructions: str, data: str, schema: dict[str, Any] | None = None) -> str:
        """Conversation text goes in `data`, apart from the instructions."""
        messages = [{"role": "system", "content": instructions}, {"role": "user", "content": data}]
        strict = {"response_format": {"type": "json_schema", "json_schema": schema}}
        plain = {"response_format": {"type": "json_object"}}
        try:
            try:
                return self._complete(messages, temperature=0, **(strict if schema else {}))
            except openai.BadRequestError:  # some know only plain JSON mode, or no temperature
                return self._complete(messages, **(plain if schema else {}))
        except openai.APITimeoutError:
            raise WorkFailed("The LLM did not answer in time.", pause=1) from None
        except openai.APIConnectionError:
            raise WorkFailed("The LLM could not be reached at MEMORY_LLM_URL.", pause=1) from None
        except openai.APIStatusError as error:
            # Its own message may quote the conversation, so only the status is kept.
            status = error.status_code
            hint = {
                401: " Check MEMORY_LLM_KEY.",
                404: " Check MEMORY_LLM_URL and MEMORY_LLM_MODEL.",
            }
            pause = (
                0
                if status in (400, 413, 422)
                else _retry_after(error.response.headers.get("Retry-After", ""))
            )
            raise WorkFailed(
                f"The LLM answered {status}.{hint.get(status, '')}", pause=pause
            ) from None
        except (openai.APIError, ValueError):
            raise WorkFailed("The LLM's answer was not a chat completion.") from None

    def ask_for(self, shape: type[M], instructions: str, data: str) -> M:
        schema = {"name": "answer", "strict": True, "schema": _strict_schema(shape)}
        content = self.ask(instructions, data, schema)
        try:  # local models wrap their JSON in a code fence
            return shape.model_validate_json(content[content.find("{") : content.rfind("}") + 1])
        except ValidationError:
            raise WorkFailed("The LLM's answer was not the JSON that was asked for.") from None

    def _complete(self, messages: Any, **options: Any) -> str:
        completion = self._client.chat.completions.create(
            model=self._model, messages=messages, **options
        )
        try:
            choice = completion.choices[0]
            content, refusal = choice.message.content or "", choice.message.refusal
            answer: str = content.rpartition("</think>")[2]  # local models think aloud
        except (AttributeError, IndexError, TypeError):
            raise WorkFailed("The LLM's answer was not a chat completion.") from None
        if refusal or choice.finish_reason == "content_filter":
            raise WorkFailed("The LLM refused to read this.")
        if choice.finish_reason == "length":
            raise WorkFailed("The LLM's answer was cut off.")
        return answer


@cache
def configured_llm() -> Llm:
    return Llm(
        url=settings.MEMORY_LLM_URL,
        model=settings.MEMORY_LLM_MODEL,
        key=settings.MEMORY_LLM_KEY,
        timeout=settings.MEMORY_LLM_TIMEOUT,
    )


def _strict_schema(shape: type[BaseModel]) -> dict[str, Any]:
    """Flat and with every field required, which strict mode and local servers both need."""
    schema = shape.model_json_schema()
    definitions = schema.pop("$defs", {})

    def strict(node: dict[str, Any]) -> dict[str, Any]:
        node = definitions[node["$ref"].rpartition("/")[2]] if "$ref" in node else node
        node = {key: value for key, value in node.items() if key not in ("default", "title")}
        if "items" in node:
            node["items"] = strict(node["items"])
        if fields := node.get("properties"):
            node["properties"] = {name: strict(field) for name, field in fields.items()}
            node |= {"required": list(fields), "additionalProperties": False}
        return node

    return strict(schema)


def _retry_after(header: str) -> float:
    seconds = 1.0
    with suppress(ValueError, TypeError):
        if re.fullmatch(r"[\d.]+", header):
            seconds = float(header)
        else:
            seconds = (parsedate_to_datetime(header) - datetime.now(UTC)).total_seconds()
    return min(max(seconds, 1), LONGEST_PAUSE_SECONDS)
