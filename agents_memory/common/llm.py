"""Asks any OpenAI-compatible chat endpoint, with the options that it turns out to accept."""

import json
import re
from functools import cache
from typing import Any, TypeVar

from django.conf import settings
from pydantic import BaseModel, Field, ValidationError

from agents_memory.common import ollama
from agents_memory.common.endpoint import Endpoint, ErrorAnswer
from agents_memory.common.problems import WorkFailed

M = TypeVar("M", bound=BaseModel)
Shape = type[BaseModel] | None
Options = dict[str, Any]

# A refusal that names one of these rules out every request that has it.
DISPENSABLE = ("temperature", "maxItems")
ABOUT_OPTIONS = re.compile(
    "|".join([*DISPENSABLE, "response_format", "json_schema", "json_object"])
)
ABOUT_LENGTH = re.compile(r"context[ _](length|size|window)|prompt is too long", re.IGNORECASE)


class _Part(BaseModel):
    type: str
    text: str = ""


class _Message(BaseModel):
    # Mistral's reasoning models give a list, of their thinking and then their text.
    content: str | list[_Part] | None = None
    refusal: str | None = None

    @property
    def text(self) -> str:
        if isinstance(self.content, list):
            return "".join(part.text for part in self.content if part.type == "text")
        return (self.content or "").rpartition("</think>")[2]  # local models think aloud


class _Choice(BaseModel):
    message: _Message | None = None
    finish_reason: str | None = None
    error: Any = None


class _Usage(BaseModel):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None


class _Completion(BaseModel):
    choices: list[_Choice] = Field(min_length=1)
    usage: _Usage | None = None
    system_fingerprint: str | None = None


class Llm:
    def __init__(self, *, url: str, model: str, key: str, timeout: float) -> None:
        self._endpoint = Endpoint("The LLM", settings="LLM", url=url, key=key, timeout=timeout)
        self._url, self._model = url, model
        # For each shape of answer, the options of the last request that the endpoint took.
        self.accepted: dict[Shape, Options] = {}
        # In tokens. Only Ollama's is known, once it has answered.
        self.context_length: int | None = None

    def ask(self, instructions: str, data: str, shape: Shape = None) -> str:
        """Conversation text goes in `data`, apart from the instructions."""
        messages = [{"role": "system", "content": instructions}, {"role": "user", "content": data}]
        try:
            completion = _Completion.model_validate(self._request(messages, shape))
        except ValidationError:
            raise WorkFailed("The LLM's answer was not a chat completion.") from None
        if completion.system_fingerprint == ollama.FINGERPRINT and completion.usage:
            self._check_ollamas_context(instructions + data, completion.usage)
        return self._text_of(completion.choices[0])

    def ask_for(self, shape: type[M], instructions: str, data: str) -> M:
        content = self.ask(instructions, data, shape)
        try:  # local models wrap their JSON in a code fence
            return shape.model_validate_json(content[content.find("{") : content.rfind("}") + 1])
        except ValidationError:
            raise WorkFailed("The LLM's answer was not the JSON that was asked for.") from None

    def _request(self, messages: list[dict[str, str]], shape: Shape) -> dict[str, Any]:
        """Asks for less after each refusal, and starts the next request from what worked."""
        known, untried = self.accepted.get(shape), _options_best_first(shape)
        if known is not None:
            untried = untried[untried.index(known) :]
        while True:
            options = untried.pop(0)
            body = {"model": self._model, "messages": messages, **options}
            try:
                answer = self._endpoint.call("chat/completions", body)
            except ErrorAnswer as error:
                if not error.is_bad_request:
                    raise
                if error.status == 413 or ABOUT_LENGTH.search(error.detail):
                    raise WorkFailed("The text is longer than the LLM's context.") from None
                for word in DISPENSABLE:
                    if word in error.detail and word in json.dumps(options):
                        untried = [each for each in untried if word not in json.dumps(each)]
                # Options that have worked are given up only if the refusal is about them.
                if not untried or (options == known and not ABOUT_OPTIONS.search(error.detail)):
                    raise
            else:
                self.accepted[shape] = options
                return answer

    def _text_of(self, choice: _Choice) -> str:
        if choice.error or choice.finish_reason == "error":
            raise self._endpoint.failure_within(choice.error)
        if choice.finish_reason == "content_filter" or (choice.message and choice.message.refusal):
            raise WorkFailed("The LLM refused to read this.")
        if choice.finish_reason in ("length", "model_length"):
            raise WorkFailed("The LLM's answer was cut off.")
        if choice.message is None:
            raise WorkFailed("The LLM's answer was not a chat completion.")
        return choice.message.text

    def _check_ollamas_context(self, prompt: str, usage: _Usage) -> None:
        # Asked each time, since Ollama may have been restarted with a longer one.
        context = ollama.context_length(self._endpoint, self._url, self._model)
        self.context_length = context = context or self.context_length
        read, written = usage.prompt_tokens or 0, usage.completion_tokens or 0
        if context and ollama.was_cut(prompt, read=read, written=written, context=context):
            raise WorkFailed(
                f"Ollama cut the prompt to fit its context of {context:,} tokens. {ollama.REMEDY}"
            )


@cache
def configured_llm() -> Llm:
    return Llm(
        url=settings.MEMORY_LLM_URL,
        model=settings.MEMORY_LLM_MODEL,
        key=settings.MEMORY_LLM_KEY,
        timeout=settings.MEMORY_LLM_TIMEOUT,
    )


def _options_best_first(shape: Shape) -> list[Options]:
    formats: list[Options] = []
    if shape:
        # Without a limit on its lists, a small model may go on until its context is full.
        limited, unlimited = _strict_schema(shape), _strict_schema(shape, without="maxItems")
        for schema in [limited] if limited == unlimited else [limited, unlimited]:
            named = {"name": "answer", "strict": True, "schema": schema}
            formats.append({"response_format": {"type": "json_schema", "json_schema": named}})
        formats.append({"response_format": {"type": "json_object"}})
    formats.append({})
    return [options for each in formats for options in ({"temperature": 0, **each}, each)]


def _strict_schema(shape: type[BaseModel], without: str = "") -> dict[str, Any]:
    """Flat and with every field required, which strict mode and local servers both need."""
    schema = shape.model_json_schema()
    definitions = schema.pop("$defs", {})

    def strict(node: dict[str, Any]) -> dict[str, Any]:
        node = definitions[node["$ref"].rpartition("/")[2]] if "$ref" in node else node
        node = {key: each for key, each in node.items() if key not in ("default", "title", without)}
        if "items" in node:
            node["items"] = strict(node["items"])
        if fields := node.get("properties"):
            node["properties"] = {name: strict(field) for name, field in fields.items()}
            node |= {"required": list(fields), "additionalProperties": False}
        return node

    return strict(schema)
