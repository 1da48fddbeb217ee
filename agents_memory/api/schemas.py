"""The shapes of requests and answers. The subject packages check the values."""

from datetime import date, datetime
from typing import Annotated, Any, Generic, Literal, TypeVar
from uuid import UUID

from ninja import Status
from pydantic import BaseModel, ConfigDict, Field, WithJsonSchema

from agents_memory.common import limits
from agents_memory.models import AuditEntry, Erasure
from agents_memory.search.signals import Signal

T = TypeVar("T")
_IDENTIFIER = {
    "type": ["string", "number", "null"],
    "description": "1 to 256 bytes of printable text.",
}
Identifier = Annotated[Any, WithJsonSchema(_IDENTIFIER)]
Time = Annotated[
    Any,
    WithJsonSchema({"type": ["string", "number", "null"], "description": "ISO 8601 or Unix time."}),
]
Metadata = Annotated[
    Any,
    WithJsonSchema(
        {"type": ["object", "null"], "description": "What a turn's metadata must contain."}
    ),
]
Reason = AuditEntry.Reason | None
TurnIn = Annotated[
    Any,
    WithJsonSchema(
        {
            "type": "object",
            "description": "A turn, or a provider's message as it is.",
            "properties": {
                "role": {"enum": ["user", "assistant", "system", "developer", "tool"]},
                "text": {"type": "string"},
                "content": {
                    "type": ["string", "array", "null"],
                    "description": "In place of text.",
                },
                "id": {**_IDENTIFIER, "description": "Makes a retry safe."},
                "at": {"type": ["string", "number"], "description": "ISO 8601 or Unix time."},
                "speaker": {"type": "string"},
                "metadata": {"type": "object"},
                "unanswered": {"type": "boolean"},
            },
            "examples": [{"role": "user", "text": "Call me Alex.", "id": "m1"}],
        }
    ),
]


class Body(BaseModel):
    # A misspelt `user` would otherwise widen a search to everyone, in silence.
    model_config = ConfigDict(extra="forbid")


class Paging(BaseModel):
    cursor: str | None = None
    limit: int = Field(limits.PAGE_DEFAULT, ge=1, le=limits.PAGE_MOST)


class Listing(BaseModel, Generic[T]):
    items: list[T]
    next: str | None


class ProblemOut(BaseModel):
    type: str
    title: str
    status: int
    detail: str
    field: str | None = None


class AppendIn(Body):
    turns: list[TurnIn]
    user: Identifier = None
    project: Identifier = None
    title: str | None = None


class AppendOut(BaseModel):
    thread: str
    seqs: list[int]
    skipped: int
    turn_count: int


class ThreadOut(BaseModel):
    thread: str
    user: str | None
    title: str | None
    turn_count: int
    created_at: datetime
    last_activity_at: datetime


class TurnOut(BaseModel):
    seq: int
    role: str
    text: str
    at: datetime
    speaker: str | None
    metadata: dict[str, Any]
    unanswered: bool


class CheckpointOut(BaseModel):
    version: int
    size: int


class VersionOut(BaseModel):
    version: int
    at: datetime
    iteration: int | None
    tokens: int | None
    size: int


class FactIn(Body):
    text: str
    user: Identifier = None
    project: Identifier = None
    name: Identifier = None
    thread: Identifier = None
    seq: int | None = Field(None, ge=1, description="The turn of `thread` that it comes from.")
    quote: str | None = Field(None, description="The words in that turn.")


class SourceOut(BaseModel):
    agent: str
    thread: str
    seq: int | None
    quote: str | None


class FactOut(BaseModel):
    id: UUID
    bucket: str
    user: str | None
    text: str
    name: str | None
    subject: str | None
    relation: str | None
    value: str | None
    entities: list[str]
    status: str
    origin: str
    valid_from: datetime
    valid_to: datetime | None
    superseded_by: UUID | None
    rejected_at: datetime | None
    kept_at: datetime | None = Field(description="When it was confirmed as still true.")
    approved_at: datetime | None = Field(description="When it was approved, if it had been held.")
    sources: list[SourceOut]


class BucketOut(BaseModel):
    bucket: str
    scope: str
    user: str | None
    project: str | None
    fact_count: int


class SearchIn(Body):
    query: str
    user: Identifier = None
    thread: Identifier = None
    kinds: list[Literal["turn", "fact", "digest", "summary"]] | None = None
    collection: Identifier = None
    role: Literal["user", "assistant"] | None = None
    since: Time = None
    until: Time = None
    metadata: Metadata = None
    limit: int = Field(limits.HITS_DEFAULT, ge=1, le=limits.HITS_MOST)
    exact: bool = Field(False, description="Scans a large scope whole, however long that takes.")
    without: list[Signal] = Field([], description="Signals to leave out of the ranking.")
    explain: bool = Field(False, description="Adds `signals` to each hit.")


class RecallIn(Body):
    query: str = ""
    user: Identifier = None
    project: Identifier = None
    thread: Identifier = None
    metadata: Metadata = None
    max_tokens: int = Field(limits.RECALL_TOKENS, ge=0, le=limits.LARGEST_COUNT)
    explain: bool = Field(False, description="Adds `signals` to each hit, and `over_budget`.")


class HitOut(BaseModel):
    kind: str
    text: str
    score: float
    user: str | None
    at: datetime
    thread: str | None
    seq: int | None
    fact_id: UUID | None
    signals: dict[str, float] = Field({}, description="With `explain`: the parts of the score.")


class MemoryOut(HitOut):
    outdated: bool


class RecallOut(BaseModel):
    prompt: str
    core: dict[str, str]
    is_new_person: bool
    profile_lacks: list[str]
    hits: list[MemoryOut]
    tokens: int
    tokens_estimated: bool
    degraded: bool
    over_budget: list[MemoryOut] = Field([], description="With `explain`: what did not fit.")


class LoggedHitOut(BaseModel):
    kind: str
    text: str | None
    erased: bool = Field(description="Its source is gone, or lies outside this key's reach.")
    score: float
    user: str | None
    at: datetime | None
    thread: str | None
    seq: int | None
    fact_id: UUID | None
    outdated: bool


class CoreVersionOut(BaseModel):
    bucket: str | None = Field(description="Null for the agent's own block.")
    version: int


class LoggedRecallOut(BaseModel):
    id: str
    at: datetime
    thread: str | None
    user: str | None
    project: str | None
    query: str | None = Field(description="Null if it quoted a turn that is erased or withheld.")
    metadata_filter: str | None
    max_tokens: int
    core: list[CoreVersionOut]
    pinned: list[LoggedHitOut]
    hits: list[LoggedHitOut]
    over_budget: list[LoggedHitOut]
    tokens: int
    degraded: bool


class SearchOut(BaseModel):
    mode: Literal["hybrid", "words"]
    pending: int
    hits: list[HitOut]


class PendingOut(BaseModel):
    embedding: int
    distillation: int
    summary: int


class StatusOut(BaseModel):
    pending: PendingOut
    failed: int
    search_mode: Literal["hybrid", "words"]


class AgentOut(BaseModel):
    agent: str
    thread_count: int
    last_activity_at: datetime


class MessageOut(BaseModel):
    role: str
    content: str


class ContextOut(BaseModel):
    strategy: str
    messages: list[MessageOut]
    tokens: int
    tokens_estimated: bool = True
    summarised_to: int | None = Field(description="The last turn that the summary stands for.")


class CoreIn(Body):
    sections: dict[str, str]


class PinnedOut(BaseModel):
    fact_id: UUID
    text: str
    left_out: str | None = Field(
        None,
        description="Why recall leaves it out of core memory: "
        "core-memory-off, other-scope, outdated or over-limit.",
    )


class CoreOut(BaseModel):
    sections: dict[str, str]
    pinned: list[PinnedOut]
    shared: bool
    version: int
    tokens: int
    max_tokens: int
    tokens_estimated: bool = True


class DigestSourceOut(BaseModel):
    agent: str
    thread: str | None
    seq: int | None
    fact_id: UUID | None


class DigestOut(BaseModel):
    date: date
    bucket: str
    text: str
    sources: list[DigestSourceOut]


class ReceiptOut(BaseModel):
    model_config = ConfigDict(from_attributes=True)

    id: UUID
    at: datetime
    done: bool
    removed: dict[str, int]


RECEIPTS = {200: ReceiptOut, 202: ReceiptOut}


def receipt_status(receipt: Erasure) -> Status[Erasure]:
    return Status(200 if receipt.done else 202, receipt)


class AliasIn(Body):
    user: Identifier
    alias: Identifier


class AliasOut(BaseModel):
    model_config = ConfigDict(from_attributes=True)

    user: str
    alias: str
    created_at: datetime


class RetentionOut(BaseModel):
    threads: int
    turns: int
