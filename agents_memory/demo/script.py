"""The vocabulary in which the demo's conversations are written."""

from dataclasses import dataclass, field
from typing import Any, Literal


@dataclass
class Remember:
    name: str
    text: str
    quote: str


@dataclass
class ScriptedTurn:
    role: Literal["user", "assistant"]
    text: str
    fact: Remember | None = None
    # What working memory holds in its place, if the agent cut it down.
    shortened_to: str | None = None


@dataclass
class Tool:
    name: str
    arguments: dict[str, Any]
    result: Any
    failed: bool = False


@dataclass
class CheckpointPlan:
    """The agent's checkpoint: turns `keeps_from` to `saved_after`, and what stands before them."""

    format: Literal["openai", "anthropic"] = "openai"
    keeps_from: int = 1
    saved_after: int | None = None
    summary: str | None = None
    summarised: range | None = None


@dataclass
class AgentLoop:
    """The agent works turn by turn: it recalls, replies, records, and saves its latest turns."""

    turns_carried: int = 8
    budget: int = 1500
    # The seq of the last turn for which it asks for recall.
    recalls_until: int = 1000
    channel: str = "web"


@dataclass
class ScriptedConversation:
    agent: str
    key: str
    user: str | None
    title: str | None
    hours_ago: float
    steps: list[ScriptedTurn | Tool]
    memory: CheckpointPlan | AgentLoop | bytes | None = field(default_factory=CheckpointPlan)
    speaker: str | None = None
    # The id that the visitor signs in with at the end.
    signs_in_as: str | None = None


@dataclass
class AgentSetup:
    """An agent's settings, each version of core memory by person, and the facts to pin by name."""

    agent: str
    settings: dict[str, Any]
    core: list[tuple[str | None, dict[str, str]]] = field(default_factory=list)
    pinned: list[str] = field(default_factory=list)


@dataclass
class Corrections:
    """What an operator has done about an agent's memory. Facts go by their text."""

    agent: str
    rejected: list[str]
    kept: list[str]
    # Each is a person, a query, and what it should bring.
    checks: list[tuple[str, str, str]]


def person(
    text: str, fact: Remember | None = None, shortened_to: str | None = None
) -> ScriptedTurn:
    return ScriptedTurn("user", text, fact, shortened_to)


def agent(text: str) -> ScriptedTurn:
    return ScriptedTurn("assistant", text)
