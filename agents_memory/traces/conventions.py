"""What a span says, in the GenAI conventions, OpenInference, OpenLLMetry or the Vercel AI SDK's."""

import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal

from agents_memory.common.json_object import Json
from agents_memory.messages import decode_message, message_list
from agents_memory.messages.content import block_part
from agents_memory.messages.fields import Fields
from agents_memory.messages.message import Attachment, Note
from agents_memory.traces.spans import Span

Kind = Literal["call", "agent", "tool", "other"]
Content = tuple[list[Any], list[Any]]

_PROPERTY, _METADATA = "traceloop.association.properties.", "ai.telemetry.metadata."
_THREAD_NAMES = ("session_id", "conversation_id", "thread_id", "chat_id")
_THREAD_KEYS = (
    *("gen_ai.conversation.id", "session.id", "gen_ai.session.id", "langfuse.session.id"),
    *(_PROPERTY + name for name in _THREAD_NAMES),
    *(_METADATA + name for name in ("sessionId", "threadId", "chatId", *_THREAD_NAMES)),
    *(f"langsmith.metadata.{name}" for name in _THREAD_NAMES),
)
_USER_KEYS = (
    *("user.id", "enduser.id", "gen_ai.user.id", "langfuse.user.id", _PROPERTY + "user_id"),
    *(_METADATA + "userId", _METADATA + "user_id", "langsmith.metadata.user_id"),
    # The `user` of a request to OpenAI.
    *("gen_ai.user", "llm.user"),
)
_TOKEN_KEYS = (
    *("gen_ai.usage.input_tokens", "gen_ai.usage.prompt_tokens", "llm.token_count.prompt"),
    *("ai.usage.inputTokens", "ai.usage.promptTokens"),
)
_KIND_KEYS = (
    *("openinference.span.kind", "ai.operationId", "gen_ai.operation.name"),
    *("traceloop.span.kind", "llm.request.type"),
)
_KINDS: dict[str, Kind] = {
    **dict.fromkeys(["llm", "chat", "generate_content", "text_completion", "completion"], "call"),
    **dict.fromkeys(["ai.generatetext.dogenerate", "ai.streamtext.dostream"], "call"),
    **dict.fromkeys(["agent", "invoke_agent", "ai.generatetext", "ai.streamtext"], "agent"),
    # Model calls beneath these are not the conversation's.
    **dict.fromkeys(["tool", "execute_tool", "ai.toolcall", "guardrail", "evaluator"], "tool"),
    **dict.fromkeys(["retriever", "reranker", "ai.generateobject", "ai.streamobject"], "tool"),
}
_JSON_KEYS = (
    *("gen_ai.input.messages", "gen_ai.output.messages", "events", "ai.prompt.messages"),
    *("input.value", "output.value"),
)
# What OpenInference writes in place of hidden content.
_HIDDEN = "__REDACTED__"
DEEPEST_KEY = 12


@dataclass
class Step:
    """As much of a span as a conversation needs."""

    trace_id: str
    span_id: str
    parent_id: str
    kind: Kind
    start: datetime
    end: datetime
    service: str | None = None
    agent: str | None = None
    thread: str | None = None
    user: str | None = None
    # Messages, in any format that `messages` decodes.
    inputs: list[Any] = field(default_factory=list)
    outputs: list[Any] = field(default_factory=list)
    tokens: int | None = None
    # It is known to be no part of the conversation.
    is_aside: bool = False
    # The provider keeps the history, and the call names the response that it follows.
    continues: bool = False
    # A limit on an attribute's length has made its input or its output unreadable.
    is_cut: bool = False

    @property
    def has_content(self) -> bool:
        return bool(self.inputs)


def step_of(span: Span, *, now: datetime) -> Step:
    attributes = span.attributes
    metadata = Fields(_parsed(attributes.get("metadata")))  # OpenInference's, with LangGraph's ids
    kinds = (_KINDS.get(str(attributes.get(key)).strip().lower()) for key in _KIND_KEYS)
    kind: Kind = next(filter(None, kinds), "other")
    marks = {key for key in _KIND_KEYS if key in attributes}
    # An application may name its operation as it likes.
    has_own_name = kind == "other" and marks == {"gen_ai.operation.name"}
    is_unmarked = not marks or (has_own_name and "gen_ai.output.messages" in attributes)
    inputs, outputs = _content(span) if kind in ("call", "agent") or is_unmarked else ([], [])
    tokens = next((attributes[key] for key in _TOKEN_KEYS if key in attributes), None)
    return Step(
        span.trace_id,
        span.span_id,
        span.parent_id,
        kind="call" if is_unmarked and inputs else kind,
        start=span.start or now,
        end=max(span.end or span.start or now, span.start or now),
        service=_name(attributes.get("service.name")),
        agent=_name(attributes.get("gen_ai.agent.name")),
        thread=_name(*map(attributes.get, _THREAD_KEYS), metadata.get(*_THREAD_NAMES)),
        user=_name(*map(attributes.get, _USER_KEYS), metadata.get("user_id")),
        inputs=inputs,
        outputs=outputs,
        tokens=tokens if type(tokens) is int and 0 <= tokens < 2**31 else None,
        # Pydantic AI sets this only on a run that was started inside another.
        is_aside="pydantic_ai.root_conversation_id" in attributes,
        continues=bool(inputs) and _continues(attributes),
        is_cut=kind == "call" and not (inputs and outputs) and _is_cut(attributes),
    )


def _continues(attributes: Json) -> bool:
    settings = Fields(_parsed(attributes.get("llm.invocation_parameters")))
    named = settings.get("previous_response_id")
    return bool(named or attributes.get("gen_ai.request.previous_response.id"))


def _is_cut(attributes: Json) -> bool:
    values = (_parsed(attributes.get(key)) for key in _JSON_KEYS)
    return any(isinstance(each, str) and each.startswith(("[", "{")) for each in values)


def _name(*values: Any) -> str | None:
    # Some instrumentations write Python's None as a string.
    named = (str(each) for each in values if type(each) in (str, int) and each not in ("", "None"))
    return next(named, None)


def _content(span: Span) -> Content:
    """The convention that has most of the input, and the first that has the reply."""
    found = [read(span) for read in _READERS]
    inputs, outputs = ([_readable(each[side]) for each in found] for side in (0, 1))
    # An SDK keeps only so many attributes of a span, so one form may have lost the oldest messages.
    return max(inputs, key=len), max(
        outputs, key=lambda each: (any(map(_speaks, each)), bool(each))
    )


def _speaks(item: Any) -> bool:
    message = decode_message(item)
    return message is not None and message.is_turn


def _first_choice(outputs: list[Any]) -> list[Any]:
    """Several messages are alternatives, unless the first only lead up to the reply."""
    ends = (
        count
        for count, each in enumerate(outputs, start=1)
        if _speaks(each) and Fields(each).get("finish_reason") not in (None, "", "tool_call")
    )
    spoken = (count for count, each in enumerate(outputs, start=1) if _speaks(each))
    return outputs[: next(ends, next(spoken, len(outputs)))]


def _readable(messages: list[Any]) -> list[Any]:
    decoded = ((each, decode_message(each)) for each in messages)
    found = [
        each for each, message in decoded if message and message.parts and message.text != _HIDDEN
    ]
    has_more_than_a_prompt = any(Fields(each).role() != "system" for each in found)
    return found if has_more_than_a_prompt else []


def _genai(span: Span) -> Content:
    details = [own for name, own in span.events if name.endswith("operation.details")]
    merged = {key: value for each in (*details, span.attributes) for key, value in each.items()}
    system = _parsed(merged.get("gen_ai.system_instructions"))
    prompt = {"role": "system", "parts" if isinstance(system, list) else "content": system}
    inputs, outputs = (_list(merged.get(f"gen_ai.{side}.messages")) for side in ("input", "output"))
    has_own_prompt = any(Fields(each).role() == "system" for each in inputs)
    return inputs if has_own_prompt else [prompt, *inputs], _first_choice(outputs)


def _genai_events(span: Span) -> Content:
    """Before version 1.37 each message was an event. Pydantic AI put them in one attribute."""
    listed = [
        (Fields(each).text("event.name"), each) for each in _list(span.attributes.get("events"))
    ]
    inputs, outputs = [], []
    for name, attributes in [*span.events, *listed]:
        body = Fields(_parsed(Fields(attributes).get("gen_ai.event.content")) or attributes)
        if name == "gen_ai.choice":
            said = _parsed(body.get("message"))
            if not Fields(said).get("role", "content", "tool_calls"):
                said = {"content": _blocks(body.get("message"))}
            outputs.append({"role": "assistant", **said})
        elif (
            name.startswith("gen_ai.") and name.endswith(".message") and isinstance(body.raw, dict)
        ):
            inputs.append(
                {"role": name.split(".")[1], **body.raw, "content": _blocks(body.get("content"))}
            )
        elif name == "gen_ai.content.prompt":
            inputs += _list(body.get("gen_ai.prompt"))
        elif name == "gen_ai.content.completion":
            outputs += _list(body.get("gen_ai.completion"))
    return inputs, _first_choice(outputs)


def _openinference(span: Span) -> Content:
    def message(item: Fields) -> Json:
        said = item.child("message")
        blocks = [each.get("message_content") for each in said.children("contents")]
        calls = [each.get("tool_call") for each in said.children("tool_calls")]
        return _chat_message(said, said.get("content") or blocks, calls)

    inputs, outputs = (
        _numbered(span.attributes, f"llm.{side}_messages.") for side in ("input", "output")
    )
    return list(map(message, inputs)), list(map(message, outputs))


def _bodies(span: Span) -> Content:
    """OpenInference keeps the whole request and the whole response too."""
    if span.attributes.get("openinference.span.kind") != "LLM":
        return [], []
    request, written = (span.attributes.get(f"{side}.value") for side in ("input", "output"))
    response = Fields(_parsed(written))
    choices = response.children("choices", "candidates")[:1]
    outputs = [each.get("message", "content") for each in choices]
    if isinstance(written, str) and span.attributes.get("output.mime_type") == "text/plain":
        outputs = [{"role": "assistant", "content": written}]
    listed = [each.raw for each in response.children("output")]
    return message_list(_parsed(request)) or [], outputs or listed or [response.raw]


def _openllmetry(span: Span) -> Content:
    def message(item: Fields) -> Json:
        return _chat_message(item, _blocks(item.get("content")), item.get("tool_calls"))

    inputs, outputs = (
        _numbered(span.attributes, f"gen_ai.{side}.") or _numbered(span.attributes, f"llm.{side}s.")
        for side in ("prompt", "completion")
    )
    replies = [{"role": "assistant"} | message(each) for each in outputs]
    return list(map(message, inputs)), _first_choice(replies)


def _vercel(span: Span) -> Content:
    attributes = span.attributes
    calls = [
        {
            "id": call.get("tool_call_id"),
            "name": call.get("tool_name"),
            "input": call.get("input", "args"),
        }
        for call in map(Fields, _list(attributes.get("ai.response.toolCalls")))
    ]
    reply = {
        "role": "assistant",
        "content": attributes.get("ai.response.text"),
        "tool_calls": calls,
    }
    return _list(attributes.get("ai.prompt.messages")), [reply]


_READERS: list[Callable[[Span], Content]] = [
    *(_genai, _genai_events, _openinference, _bodies, _openllmetry, _vercel)
]


def _chat_message(said: Fields, content: Any, calls: Any) -> Json:
    message = {name: said.get(name) for name in ("role", "name", "tool_call_id")}
    message |= {"content": content, "tool_calls": calls}
    return {name: value for name, value in message.items() if value}


def _numbered(attributes: Json, prefix: str) -> list[Fields]:
    """Rebuilds the list that was flattened into keys such as `prefix.0.role`."""
    tree: Json = {}
    for key, value in attributes.items():
        if key.startswith(prefix) and key.count(".") < DEEPEST_KEY:
            *path, last = key.removeprefix(prefix).split(".")
            branch = tree
            for step in path:
                if not isinstance(branch.get(step), dict):
                    branch[step] = {}
                branch = branch[step]
            branch.setdefault(last, value)
    listed = _with_lists({key: each for key, each in tree.items() if key.isdecimal()})
    return list(map(Fields, listed)) if isinstance(listed, list) else []


def _with_lists(tree: Any) -> Any:
    if not isinstance(tree, dict):
        return tree
    if all(key.isdecimal() for key in tree):
        return [_with_lists(tree[key]) for key in sorted(tree, key=lambda key: (len(key), key))]
    return {key: _with_lists(value) for key, value in tree.items()}


def _blocks(content: Any) -> Any:
    """A list of content blocks arrives as its JSON, and a person may type JSON too."""
    blocks = _list(content)
    return blocks if blocks and all(_is_a_block(Fields(each)) for each in blocks) else content


def _is_a_block(block: Fields) -> bool:
    kind = block.text("type")
    if not kind:  # Bedrock's, whose one key says what it is
        return bool(block.get("text", "tool_use", "tool_result")) and len(block.raw) == 1
    part = block_part(block)
    if isinstance(part, Attachment):
        return bool(block.get(kind, "source", "image_url", "file_id", "file_data", "data"))
    return not (isinstance(part, Note) and part.label == "unrecognised")


def _list(value: Any) -> list[Any]:
    parsed = _parsed(value)
    return [_parsed(each) for each in parsed] if isinstance(parsed, list) else []


def _parsed(value: Any) -> Any:
    if isinstance(value, str) and value.lstrip().startswith(("[", "{")):
        with suppress(ValueError, RecursionError):
            return json.loads(value)
    return value
