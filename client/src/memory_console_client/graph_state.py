"""Reads a LangGraph run for both of its adapters: whose it is, and what its messages say."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage
from langgraph.config import get_config
from langgraph.runtime import Runtime

from memory_console_client.link import name_of
from memory_console_client.turns import turn_of

Name = str | Callable[[Runtime[Any]], str | None] | None
# Each message's id, with the id of the turn that its text makes. It holds no text.
Seen = dict[str, str]


@dataclass(frozen=True)
class Names:
    thread: Name
    user: Name
    project: Name

    def resolve(
        self, messages: Sequence[BaseMessage], runtime: Runtime[Any]
    ) -> tuple[str, str | None, str | None]:
        configured = get_config().get("configurable", {})

        def one(name: Name, key: str) -> str | None:
            return name_of(name(runtime) if callable(name) else name or configured.get(key))

        first_id = next((message.id for message in messages), None)
        thread = one(self.thread, "thread_id") or f"run-{first_id}"
        return thread, one(self.user, "user_id"), one(self.project, "project_id")


def after_last(
    messages: Sequence[BaseMessage], matches: Callable[[BaseMessage], bool]
) -> Sequence[BaseMessage]:
    """The messages after the last that matches, or all if none does."""
    for index in reversed(range(len(messages))):
        if matches(messages[index]):
            return messages[index + 1 :]
    return messages


def is_reply(message: BaseMessage) -> bool:
    return isinstance(message, AIMessage)


def is_persons(message: BaseMessage) -> bool:
    """LangChain's own middleware marks what it writes in the person's role, such as a summary."""
    return isinstance(message, HumanMessage) and "lc_source" not in message.additional_kwargs


def last_question(messages: Sequence[BaseMessage]) -> str:
    return next((str(each.text) for each in reversed(messages) if is_persons(each)), "")


def as_turn(message: BaseMessage) -> dict[str, str]:
    return turn_of("assistant" if is_reply(message) else "user", message.id, str(message.text))


def seen_in(messages: Sequence[BaseMessage]) -> Seen:
    return {str(message.id): as_turn(message)["id"] for message in messages}


def edited(messages: Sequence[BaseMessage], seen: Mapping[str, str]) -> list[BaseMessage]:
    """The person's messages that have kept their id and changed their text."""
    return [
        message
        for message in messages
        if is_persons(message) and seen.get(str(message.id)) not in (None, as_turn(message)["id"])
    ]


def dumped(message: BaseMessage) -> dict[str, Any]:
    return message.model_dump(exclude={"response_metadata", "artifact"}, exclude_none=True)
