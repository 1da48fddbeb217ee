"""What reads return. `degraded` marks an answer that may lack something which is stored."""

import json
from dataclasses import dataclass, field, fields
from datetime import datetime
from typing import Any, TypeVar

T = TypeVar("T")
_TIMES = ("at", "valid_from", "valid_to")


@dataclass(frozen=True)
class Hit:
    kind: str
    text: str
    score: float
    at: datetime
    user: str | None
    thread: str | None
    seq: int | None
    fact_id: str | None
    outdated: bool = False


@dataclass(frozen=True)
class Recall:
    prompt: str = ""
    core: dict[str, str] = field(default_factory=dict)
    hits: list[Hit] = field(default_factory=list)
    tokens: int = 0
    is_new_person: bool = False
    degraded: bool = False


@dataclass(frozen=True)
class Context:
    messages: list[dict[str, str]] = field(default_factory=list)
    strategy: str | None = None
    tokens: int = 0
    degraded: bool = False


@dataclass(frozen=True)
class WorkingMemory:
    data: bytes = b""
    etag: str | None = None
    degraded: bool = False

    def json(self) -> Any:
        return json.loads(self.data) if self.data else None


@dataclass(frozen=True)
class Core:
    sections: dict[str, str] = field(default_factory=dict)
    etag: str | None = None
    degraded: bool = False


@dataclass(frozen=True)
class Fact:
    id: str
    text: str
    user: str | None
    name: str | None
    status: str
    origin: str
    valid_from: datetime
    valid_to: datetime | None
    superseded_by: str | None
    sources: list[dict[str, Any]]


@dataclass(frozen=True)
class Receipt:
    id: str
    at: datetime
    done: bool
    removed: dict[str, int]


def parse(kind: type[T], document: dict[str, Any]) -> T:
    """Ignores fields that a newer server has added."""
    names = {each.name for each in fields(kind)}  # type: ignore[arg-type]
    values = {name: value for name, value in document.items() if name in names}
    for name in _TIMES:
        if values.get(name):
            values[name] = datetime.fromisoformat(values[name])
    if "hits" in values:
        values["hits"] = [parse(Hit, hit) for hit in values["hits"]]
    return kind(**values)
