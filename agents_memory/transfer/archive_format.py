"""The archive's files, and what a line of each holds. README.md here describes them."""

from datetime import date
from typing import Annotated, Any, Literal

from pydantic import AwareDatetime as Time
from pydantic import BaseModel, ConfigDict, Field

from agents_memory.agent_settings.configure import Settings
from agents_memory.common import limits
from agents_memory.facts.distillers.claim import Traits

FORMAT = "memory-console archive"
VERSION = 2
MANIFEST = "manifest.json"
Count = Annotated[int, Field(ge=0, le=limits.LARGEST_COUNT)]
Scope = Literal["person", "person-all-agents", "project", "agent", "integration", "thread"]


class ArchiveModel(BaseModel):
    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")


class Manifest(ArchiveModel):
    format: str = FORMAT
    version: int = VERSION
    exported_at: Time
    agents: list[str]
    # The number of lines in each file, which shows one that was cut off.
    lines: dict[str, int]


class ArchiveLine(ArchiveModel):
    agent: str


class AgentLine(ArchiveLine):
    settings: Settings


class TurnPart(ArchiveModel):
    role: Literal["user", "assistant"]
    text: str
    at: Time
    id: str | None = None
    speaker: str | None = None
    metadata: dict[str, Any] = {}
    unanswered: bool = False
    # That of its bucket, which its thread's person and project then name.
    scope: Scope
    # Its facts are among the statements.
    distilled: bool = False
    # It holds a forgotten fact.
    withheld: bool = False


class WorkingMemoryPart(ArchiveModel):
    payload: bytes
    content_type: str
    origin: Literal["agent", "import"]
    version: Count
    iteration: Count | None = None
    tokens: Count | None = None
    turn_count: Count
    summarised_from: Count | None = None
    summarised_to: Count | None = None
    updated_at: Time


class SummaryPart(ArchiveModel):
    last_seq: Count
    text: str
    passes: list[str]
    model: str
    collection: str | None = None
    created_at: Time


class ThreadLine(ArchiveLine):
    thread: str
    user: str | None = None
    project: str | None = None
    title: str | None = None
    created_at: Time
    last_activity_at: Time
    turns: list[TurnPart]
    working_memory: WorkingMemoryPart | None = None
    # Oldest first.
    earlier_working_memory: list[WorkingMemoryPart] = []
    summaries: list[SummaryPart] = []


class BucketLine(ArchiveLine):
    """Belongs in the bucket that a write with these fields would go to."""

    scope: Scope | None = None
    user: str | None = None
    project: str | None = None
    thread: str | None = None


class LinkPart(ArchiveModel):
    """To the earlier statement of the same bucket that has this chain, time and text."""

    kind: Literal["repeats", "replaces"]
    chance: float = 1
    chain: str
    at: Time
    text: str


class StatementLine(BucketLine):
    scope: Scope
    text: str
    at: Time
    origin: Literal["agent", "distilled"]
    chain: str
    seq: Count | None = None
    speaker: str | None = None
    quote: str | None = None
    name: str | None = None
    subject: str | None = None
    relation: str | None = None
    value: str | None = None
    entities: list[str] = []
    expires_at: Time | None = None
    retracts: bool = False
    is_pinned: bool = False
    rejected_at: Time | None = None
    kept_at: Time | None = None
    reviewed_at: Time | None = None
    needs_approval: bool = False
    approved_at: Time | None = None
    traits: Traits | None = None
    vector: bytes | None = None
    # None: it is still to be compared with the others.
    links: list[LinkPart] | None = None


class CoreLine(BucketLine):
    """With no scope, it is the agent's own core memory."""

    version: Count
    sections: dict[str, str]
    editor: str | None = None
    at: Time


class SourcePart(ArchiveModel):
    line: str = ""
    thread: str
    seq: Count
    sentence: Count = 0
    worth: float = 0


class DigestLine(BucketLine):
    scope: Scope
    date: date
    text: str
    model: str
    is_note: bool = False
    sources: list[SourcePart] = []
    read_to: dict[str, Count] = {}


class AliasLine(ArchiveLine):
    """It holds for every agent, whichever it names."""

    user: str
    alias: str
    created_at: Time


class CheckLine(BucketLine):
    scope: Scope
    query: str
    expected: str
    budget: Count
    metadata_filter: str = ""


# In the order in which they are imported.
FILES: dict[str, type[ArchiveLine]] = {
    "agents.jsonl": AgentLine,
    "threads.jsonl": ThreadLine,
    "statements.jsonl": StatementLine,
    "core.jsonl": CoreLine,
    "digests.jsonl": DigestLine,
    "aliases.jsonl": AliasLine,
    "checks.jsonl": CheckLine,
}
# For people and other programs. An import works the facts out again from the statements.
FACTS = "facts.jsonl"
# Nor is this imported: its references are to rows, which an import numbers anew.
RECALLS = "recalls.jsonl"
