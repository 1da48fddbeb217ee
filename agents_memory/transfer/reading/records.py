"""What the readers find. Values are as the file has them: storing checks them."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import date
from typing import Any

from agents_memory.conversations.working_memory import Checkpoint


@dataclass
class Record:
    # Where it is in the file, for messages.
    place: str
    # Set where the files hold several agents.
    agent: str | None = field(default=None, kw_only=True)


@dataclass
class Unreadable(Record):
    problem: str


@dataclass
class LeftOut(Record):
    """Something that is sound, and is not imported on purpose."""

    remark: str


@dataclass
class Conversation(Record):
    # In any format that `messages` decodes.
    messages: list[Any]
    # Its id, person, project, title and start, under any of their usual names.
    envelope: dict[str, Any]
    # The owner of a personal export, who is the person unless one is named.
    account: str | None = None
    # Each message's place, where they were records of their own, such as a table's rows.
    rows: list[str] | None = None
    # Whether the messages' ids can be trusted. Most files reuse or invent them.
    has_ids: bool = False
    # Whether the messages are what a model was given, and so stand for its working memory.
    is_working_memory: bool = True
    # What the model was last given, where compaction has made that less than the messages.
    context: list[Any] | None = None
    checkpoint: Checkpoint | None = None
    checkpoint_version: int = 0
    is_sorted: bool = True


@dataclass
class WrittenFact(Record):
    """A fact that an agent wrote."""

    text: Any
    user: Any
    at: Any
    name: Any = None
    # Its id at the source, by which a reworded one replaces it.
    source_id: str | None = None
    # The session that it belongs to, where it names no person.
    thread: Any = None
    # The last day on which it holds, in UTC.
    last_day: Any = None
    # When it was replaced or archived. True if it was, at a time that is not given.
    ends_at: Any = None


@dataclass
class CoreSection(Record):
    name: str
    text: str
    # Whether it is the agent's own, as against the person's.
    is_agents_own: bool
    # Whether the rest of its file is worth importing for nobody in particular.
    is_optional: bool = False


@dataclass
class DailyNote(Record):
    day: date
    text: str


@dataclass
class ReadingState:
    """What the readers are told, and what they notice."""

    # Names in a role column that are the assistant's. Any other name is then the person's.
    assistants: frozenset[str] = frozenset()
    # For a preview: no more rows than this are read from a file.
    most_rows: int | None = None
    is_partial: bool = False
    # Dicts serve as sets that keep their order.
    formats: dict[str, None] = field(default_factory=dict)
    remarks: dict[str, None] = field(default_factory=dict)
    # For progress: a table, or a short JSON document, is read whole before any of it is stored.
    items_read: int = 0
    items_passed_on: int = 0

    def tracking_progress(self, items: list[Any]) -> Iterator[Any]:
        self.items_read += len(items)
        for item in items:
            self.items_passed_on += 1
            yield item

    def found(self, format_name: str) -> None:
        self.formats[format_name] = None

    def remark(self, words: str) -> None:
        self.remarks[words] = None
