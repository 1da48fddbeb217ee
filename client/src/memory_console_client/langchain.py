"""Middleware for LangChain's `create_agent`, which runs on LangGraph."""

import json
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field, replace
from hashlib import sha256
from typing import Annotated, Any, NotRequired

from langchain.agents.middleware import AgentMiddleware, AgentState
from langchain.agents.middleware.types import (
    ExtendedModelResponse,
    ModelRequest,
    ModelResponse,
    PrivateStateAttr,
)
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage
from langgraph.channels import UntrackedValue
from langgraph.config import get_config
from langgraph.runtime import Runtime
from langgraph.types import Command

from memory_console_client import reading, writing
from memory_console_client.background import background, in_background
from memory_console_client.link import Link, name_of

Name = str | Callable[[Runtime[Any]], str | None] | None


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
        self._names = {"thread_id": thread, "user_id": user, "project_id": project}

    def before_agent(self, state: _State, runtime: Runtime[Any]) -> dict[str, Any]:
        # Earlier messages are history, which a checkpointer or the caller has passed in again.
        new = _after_last(state["messages"], _is_reply)
        new_inputs = {message.id: str(message.text) for message in new if _is_persons(message)}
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

    def after_agent(self, state: _State, runtime: Runtime[Any]) -> None:
        run = self._run_of(state, runtime)
        background().submit(self._after_agent(run, state["messages"])).result()

    async def aafter_agent(self, state: _State, runtime: Runtime[Any]) -> None:
        await in_background(self._after_agent(self._run_of(state, runtime), state["messages"]))

    def _run_of(self, state: Any, runtime: Runtime[Any]) -> _Run:
        """One that resumes after an interrupt has lost its notes."""
        return state.get("memory_console") or self._new_run(state, runtime)

    def _new_run(self, state: _State, runtime: Runtime[Any]) -> _Run:
        configured = get_config().get("configurable", {})

        def resolve(key: str) -> str | None:
            name = self._names[key]
            if callable(name):
                return name_of(name(runtime))
            return name_of(name or configured.get(key))

        first_id = next((message.id for message in state["messages"]), None)
        thread = resolve("thread_id") or f"run-{first_id}"
        return _Run(thread, resolve("user_id"), resolve("project_id"))

    async def _before_model(self, run: _Run, request: ModelRequest[Any]) -> _Run:
        messages = request.state["messages"]
        if run.recalled is None:
            asked = [message.text for message in messages if _is_persons(message)]
            recalled = await reading.recall(
                self._memory,
                asked[-1] if asked else "",
                user=run.user,
                project=run.project,
                thread=run.thread,
                max_tokens=self._max_tokens,
            )
            run = replace(run, recalled=recalled.prompt)
        system = [request.system_message] if request.system_message else []
        sent = [_dumped(message) for message in (*system, *request.messages)]
        # Stored now as well, since the model may fail, or the run stop at an interrupt.
        await self._store(run, messages, sent)
        return replace(run, new_inputs={}, sent=sent, seen_ids=frozenset(m.id for m in messages))

    async def _after_agent(self, run: _Run, messages: Sequence[BaseMessage]) -> None:
        since = [_dumped(message) for message in messages if message.id not in run.seen_ids]
        await self._store(run, messages, run.sent + since)

    async def _store(
        self, run: _Run, messages: Sequence[BaseMessage], working_memory: list[dict[str, Any]]
    ) -> None:
        # The state's text is preferred, because other middleware may have redacted it.
        texts = {message.id: str(message.text) for message in messages}
        turns = [_turn("user", id, texts.get(id, text)) for id, text in run.new_inputs.items()]
        latest = _after_last(messages, _is_persons)
        replies = [each for each in latest if _is_reply(each) and each.id not in run.seen_ids]
        turns += [_turn("assistant", reply.id, reply.text) for reply in replies if reply.text]
        await writing.record(self._memory, run.thread, turns, user=run.user, project=run.project)
        await writing.save_working_memory(self._memory, run.thread, working_memory, user=run.user)


def _after_last(
    messages: Sequence[BaseMessage], matches: Callable[[BaseMessage], bool]
) -> Sequence[BaseMessage]:
    """The messages after the last that matches, or all if none does."""
    for index in reversed(range(len(messages))):
        if matches(messages[index]):
            return messages[index + 1 :]
    return messages


def _is_reply(message: BaseMessage) -> bool:
    return isinstance(message, AIMessage)


def _is_persons(message: BaseMessage) -> bool:
    """LangChain's own middleware marks what it writes in the person's role, such as a summary."""
    return isinstance(message, HumanMessage) and "lc_source" not in message.additional_kwargs


def _turn(role: str, message_id: str | None, text: str) -> dict[str, str]:
    # A message that was edited keeps its id, and must become another turn.
    digest = sha256(json.dumps([message_id, role, text]).encode()).hexdigest()
    return {"id": digest[:32], "role": role, "text": text}


def _dumped(message: BaseMessage) -> dict[str, Any]:
    return message.model_dump(exclude={"response_metadata", "artifact"}, exclude_none=True)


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
