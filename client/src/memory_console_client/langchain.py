"""Middleware for LangChain's `create_agent`, which runs on LangGraph."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Annotated, Any, NotRequired

from langchain.agents.middleware import AgentMiddleware, AgentState
from langchain.agents.middleware.types import (
    ExtendedModelResponse,
    ModelRequest,
    ModelResponse,
    PrivateStateAttr,
)
from langchain_core.messages import BaseMessage, SystemMessage
from langgraph.channels import UntrackedValue
from langgraph.runtime import Runtime
from langgraph.types import Command

from memory_console_client import reading, writing
from memory_console_client.background import background, in_background
from memory_console_client.graph_state import (
    Name,
    Names,
    Seen,
    after_last,
    as_turn,
    dumped,
    edited,
    is_persons,
    is_reply,
    last_question,
    seen_in,
)
from memory_console_client.link import Link
from memory_console_client.turns import turn_of


@dataclass(frozen=True)
class _Run:
    """What one invocation carries from hook to hook."""

    thread: str
    user: str | None
    project: str | None
    # The person's new messages by id, noted before other middleware can summarise them away.
    new_inputs: dict[str | None, str] = field(default_factory=dict)
    recalled: str | None = None
    # What the model was last sent, without recalled memory, and the state's ids at that time.
    sent: list[dict[str, Any]] = field(default_factory=list)
    seen_ids: frozenset[str | None] = frozenset()


class _State(AgentState[Any]):
    # Untracked, so that recalled memory is in no checkpoint, where erasure could not reach it.
    memory_console: NotRequired[Annotated[Any, PrivateStateAttr, UntrackedValue]]
    # As the last run left the messages, to tell which the person has edited since.
    memory_console_seen: NotRequired[Annotated[Seen, PrivateStateAttr]]


class MemoryMiddleware(AgentMiddleware[_State, Any, Any]):
    """List it last, so that it sees the messages as other middleware has left them.

    The thread, person and project default to `thread_id`, `user_id` and `project_id` in the run's
    `configurable`. Each may also be a string, or a function of the runtime.
    """

    state_schema = _State

    def __init__(
        self,
        memory: Link,
        *,
        user: Name = None,
        thread: Name = None,
        project: Name = None,
        max_tokens: int | None = None,
    ) -> None:
        self._memory = memory
        self._max_tokens = max_tokens
        self._names = Names(thread, user, project)

    def before_agent(self, state: _State, runtime: Runtime[Any]) -> dict[str, Any]:
        # Earlier messages are history, which a checkpointer or the caller has passed in again.
        messages = state["messages"]
        new = [
            *edited(messages, state.get("memory_console_seen", {})),
            *after_last(messages, is_reply),
        ]
        new_inputs = {message.id: str(message.text) for message in new if is_persons(message)}
        return {"memory_console": replace(self._new_run(state, runtime), new_inputs=new_inputs)}

    def wrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], ModelResponse[Any]]
    ) -> ExtendedModelResponse[Any]:
        run = self._run_of(request.state, request.runtime)
        run = background().submit(self._before_model(run, request)).result()
        return _with_run_saved(run, handler(_with_recall(run, request)))

    async def awrap_model_call(
        self,
        request: ModelRequest[Any],
        handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]],
    ) -> ExtendedModelResponse[Any]:
        run = self._run_of(request.state, request.runtime)
        run = await in_background(self._before_model(run, request))
        return _with_run_saved(run, await handler(_with_recall(run, request)))

    def after_agent(self, state: _State, runtime: Runtime[Any]) -> dict[str, Any]:
        run = self._run_of(state, runtime)
        return background().submit(self._after_agent(run, state["messages"])).result()

    async def aafter_agent(self, state: _State, runtime: Runtime[Any]) -> dict[str, Any]:
        run = self._run_of(state, runtime)
        return await in_background(self._after_agent(run, state["messages"]))

    def _run_of(self, state: Any, runtime: Runtime[Any]) -> _Run:
        """One that resumes after an interrupt has lost its notes."""
        return state.get("memory_console") or self._new_run(state, runtime)

    def _new_run(self, state: _State, runtime: Runtime[Any]) -> _Run:
        return _Run(*self._names.resolve(state["messages"], runtime))

    async def _before_model(self, run: _Run, request: ModelRequest[Any]) -> _Run:
        messages = request.state["messages"]
        if run.recalled is None:
            recalled = await reading.recall(
                self._memory,
                last_question(messages),
                user=run.user,
                project=run.project,
                thread=run.thread,
                max_tokens=self._max_tokens,
            )
            run = replace(run, recalled=recalled.prompt)
        system = [request.system_message] if request.system_message else []
        sent = [dumped(message) for message in (*system, *request.messages)]
        # Stored now as well, since the model may fail, or the run stop at an interrupt.
        await self._store(run, messages, sent)
        return replace(run, new_inputs={}, sent=sent, seen_ids=frozenset(m.id for m in messages))

    async def _after_agent(self, run: _Run, messages: Sequence[BaseMessage]) -> dict[str, Any]:
        since = [dumped(message) for message in messages if message.id not in run.seen_ids]
        await self._store(run, messages, run.sent + since)
        return {"memory_console_seen": seen_in(messages)}

    async def _store(
        self, run: _Run, messages: Sequence[BaseMessage], working_memory: list[dict[str, Any]]
    ) -> None:
        # The state's text is preferred, because other middleware may have redacted it.
        texts = {message.id: str(message.text) for message in messages}
        turns = [turn_of("user", id, texts.get(id, text)) for id, text in run.new_inputs.items()]
        latest = after_last(messages, is_persons)
        replies = [each for each in latest if is_reply(each) and each.id not in run.seen_ids]
        turns += [as_turn(reply) for reply in replies if reply.text]
        await writing.record(self._memory, run.thread, turns, user=run.user, project=run.project)
        await writing.save_working_memory(self._memory, run.thread, working_memory, user=run.user)


def _with_recall(run: _Run, request: ModelRequest[Any]) -> ModelRequest[Any]:
    if not run.recalled:
        return request
    system = request.system_message or SystemMessage("")
    content: str | list[Any]
    if isinstance(system.content, str):
        content = "\n\n".join(filter(None, [system.content, run.recalled]))
    else:  # blocks, which may carry cache marks
        content = [*system.content, {"type": "text", "text": run.recalled}]
    return request.override(system_message=system.model_copy(update={"content": content}))


def _with_run_saved(run: _Run, response: ModelResponse[Any]) -> ExtendedModelResponse[Any]:
    return ExtendedModelResponse(response, Command(update={"memory_console": run}))
