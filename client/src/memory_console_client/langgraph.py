"""Two nodes for a plain LangGraph `StateGraph`."""

from collections.abc import Sequence
from typing import Annotated, Any, NotRequired

from langchain_core.messages import BaseMessage
from langgraph.channels import UntrackedValue
from langgraph.graph import MessagesState
from langgraph.runtime import Runtime

from memory_console_client import reading, writing
from memory_console_client.background import background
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


class MemoryState(MessagesState):
    # Untracked, so that recalled memory is in no checkpoint, where erasure could not reach it.
    recalled: NotRequired[Annotated[str, UntrackedValue]]


class _State(MemoryState):
    """LangGraph adds the keys of a node's input to the graph, but not to its output."""

    memory_console_seen: NotRequired[Seen]


class MemoryNodes:
    """Put `recall` before the model's node, and `record` after the last.

    The thread, person and project default to `thread_id`, `user_id` and `project_id` in the run's
    `configurable`. Each may also be a string, or a function of the runtime.
    """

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

    def recall(self, state: _State, runtime: Runtime[Any]) -> dict[str, Any]:
        """Sets `recalled`. It also records what the person said, since the model may fail."""
        thread, user, project = self._names.resolve(state["messages"], runtime)
        recalling = reading.recall(
            self._memory,
            last_question(state["messages"]),
            user=user,
            project=project,
            thread=thread,
            max_tokens=self._max_tokens,
        )
        recalled = background().submit(recalling).result()
        return {**self.record(state, runtime), "recalled": recalled.prompt}

    def record(self, state: _State, runtime: Runtime[Any]) -> dict[str, Any]:
        """Records the new turns, and saves the state's messages as working memory."""
        messages = state["messages"]
        thread, user, project = self._names.resolve(messages, runtime)
        seen = state.get("memory_console_seen", {})
        # `recalled` lasts while the graph runs, and a change in that time is a node's doing.
        edits = [] if "recalled" in state else edited(messages, seen)
        said = [each for each in _new(messages, seen) if is_persons(each) or is_reply(each)]
        turns = [as_turn(message) for message in (*edits, *said) if message.text]
        working_memory = [dumped(message) for message in messages]

        async def store() -> None:
            await writing.record(self._memory, thread, turns, user=user, project=project)
            await writing.save_working_memory(self._memory, thread, working_memory, user=user)

        background().submit(store()).result()
        return {"memory_console_seen": seen_in(messages)}


def _new(messages: Sequence[BaseMessage], seen: Seen) -> Sequence[BaseMessage]:
    """With none seen before, all but the last exchange is history that the caller passed in."""
    if any(message.id in seen for message in messages):
        return after_last(messages, lambda message: message.id in seen)
    answer = after_last(messages, is_persons)
    question = after_last(messages[: len(messages) - len(answer)], is_reply)
    return [*question, *answer]
