"""A capability for Pydantic AI's agents."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Any, Self

from pydantic_ai import AgentRunResult, DeferredToolRequests, RunContext
from pydantic_ai.capabilities import AbstractCapability
from pydantic_ai.messages import (
    InstructionPart,
    ModelMessage,
    ModelMessagesTypeAdapter,
    ModelRequest,
    ModelResponse,
    TextContent,
)
from pydantic_ai.models import ModelRequestContext

from memory_console_client import reading, writing
from memory_console_client.background import in_background
from memory_console_client.link import Link, name_of
from memory_console_client.service import encode
from memory_console_client.turns import turn_of

Name = str | Callable[[RunContext[Any]], str | None] | None


@dataclass
class MemoryCapability(AbstractCapability[Any]):
    """The thread and person default to the run's `conversation_id` and `user_id`.

    Each, and the project, may also be a string, or a function of the run's context.
    """

    memory: Link
    _: KW_ONLY
    user: Name = None
    thread: Name = None
    project: Name = None
    max_tokens: int | None = None
    # Each run has a copy with these to itself.
    _recalled: str | None = field(default=None, init=False, repr=False)
    _recorded: set[str] = field(default_factory=set, init=False, repr=False)

    @classmethod
    def get_serialization_name(cls) -> None:
        """It holds a client, so an agent's spec cannot build it."""

    async def for_run(self, ctx: RunContext[Any]) -> Self:
        return replace(self)

    async def prepare_model_request(
        self, ctx: RunContext[Any], request_context: ModelRequestContext
    ) -> ModelRequestContext:
        """What this hook changes is sent but never kept, so recalled memory is in no history."""
        turns = list(_turns(ctx, ctx.messages))
        if self._recalled is None:
            asked = [turn["text"] for turn in turns if turn["role"] == "user"]
            self._recalled = await self._recall(ctx, asked[-1] if asked else "")
        # Stored now as well, since the model may fail.
        await self._store(ctx, turns, request_context.messages)
        if not self._recalled:
            return request_context
        parameters = request_context.model_request_parameters
        recalled = InstructionPart(self._recalled, dynamic=True)
        parameters = replace(
            parameters, instruction_parts=[*(parameters.instruction_parts or ()), recalled]
        )
        return replace(request_context, model_request_parameters=parameters)

    async def after_run(
        self, ctx: RunContext[Any], *, result: AgentRunResult[Any]
    ) -> AgentRunResult[Any]:
        messages = result.all_messages()
        turns = list(_turns(ctx, messages))
        output = result.output
        # A structured answer arrives as a tool call, with no text.
        has_answer = output is not None and not isinstance(output, DeferredToolRequests)
        if has_answer and not result.response.text:
            text = output if isinstance(output, str) else encode(output).decode()
            turns.append(turn_of("assistant", ctx.run_id, text))
        await self._store(ctx, turns, messages)
        return result

    def _names(self, ctx: RunContext[Any]) -> tuple[str, str | None, str | None]:
        def one(name: Name, default: str | None) -> str | None:
            return name_of(name(ctx) if callable(name) else name or default)

        thread = one(self.thread, ctx.conversation_id) or f"run-{ctx.run_id}"
        return thread, one(self.user, ctx.user_id), one(self.project, None)

    async def _recall(self, ctx: RunContext[Any], query: str) -> str:
        thread, user, project = self._names(ctx)
        recalling = reading.recall(
            self.memory,
            query,
            user=user,
            project=project,
            thread=thread,
            max_tokens=self.max_tokens,
        )
        return (await in_background(recalling)).prompt

    async def _store(
        self, ctx: RunContext[Any], turns: list[dict[str, str]], messages: Sequence[ModelMessage]
    ) -> None:
        thread, user, project = self._names(ctx)
        new = [turn for turn in turns if turn["id"] not in self._recorded]
        self._recorded.update(turn["id"] for turn in new)
        await in_background(writing.record(self.memory, thread, new, user=user, project=project))
        # As Python values: the client writes what a tool returned even if Pydantic cannot.
        history = ModelMessagesTypeAdapter.dump_python(list(messages))
        await in_background(writing.save_working_memory(self.memory, thread, history, user=user))


def _turns(ctx: RunContext[Any], messages: Sequence[ModelMessage]) -> Iterator[dict[str, str]]:
    """What was said in this run. History, and a processor's summary, have another `run_id`."""
    for message, following in zip(messages, [*messages[1:], None], strict=False):
        if message.run_id != ctx.run_id:
            continue
        if isinstance(message, ModelRequest):
            yield from _persons_turns(ctx, message)
        elif message.text and not _is_retry(following):
            yield _reply(message)


def _persons_turns(ctx: RunContext[Any], request: ModelRequest) -> Iterator[dict[str, str]]:
    # What a tool hands the model beside its result is also filed as a user prompt.
    follows_tools = any(part.part_kind == "tool-return" for part in request.parts)
    for part in request.parts:
        if part.part_kind == "speech" and part.transcript:
            yield turn_of("user", f"{part.id} {request.timestamp}", part.transcript)
        elif part.part_kind == "user-prompt" and (not follows_tools or part.content == ctx.prompt):
            pieces = [part.content] if isinstance(part.content, str) else part.content
            if text := "\n".join(filter(None, map(_words, pieces))):
                yield turn_of("user", str(part.timestamp), text)


def _words(piece: object) -> str:
    """Not those of a subclass of TextContent, which renders the application's data."""
    if type(piece) is TextContent:
        return piece.content
    return piece if isinstance(piece, str) else ""


def _reply(response: ModelResponse) -> dict[str, str]:
    return turn_of("assistant", str(response.timestamp), response.text or "")


def _is_retry(message: ModelMessage | None) -> bool:
    """The response before one failed validation, and the person never got it."""
    return message is not None and any(part.part_kind == "retry-feedback" for part in message.parts)
