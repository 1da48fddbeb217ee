"""Finds the working memory that a reply was made with, and the tools that were called for it."""

from dataclasses import dataclass

from django.utils.functional import cached_property

from agents_memory.conversations.versions import read_versions
from agents_memory.inspection.rows import LOST, PRESENT
from agents_memory.inspection.version_history import AlignedVersion, with_contents
from agents_memory.messages.message import ToolCall, ToolResult
from agents_memory.models import Thread


@dataclass
class ReplyContext:
    # The first turn of the reply, and the one that is asked about.
    first_seq: int
    seq: int
    # The last version from before the reply, and the first from after it.
    before: AlignedVersion | None = None
    after: AlignedVersion | None = None

    @classmethod
    def of(cls, thread: Thread, *, first_seq: int, seq: int) -> "ReplyContext":
        """Agents save before or after they record turns, so it goes by what each version holds."""
        context = cls(first_seq, seq)
        for version, contents in with_contents(thread, read_versions(thread)):
            if ((contents and contents.last_seq) or version.stored.turn_count) < seq:
                context.before = version
                break
            context.after = version
        return context

    @property
    def lost_since(self) -> list[int]:
        """The earlier turns that the version before it held, and the one after it does not."""
        if not (self.before and self.after):
            return []
        held, lost = (
            {
                seq
                for status, seqs in version.runs_before(self.first_seq)
                if status in statuses
                for seq in seqs
            }
            for version, statuses in [(self.before, PRESENT), (self.after, LOST)]
        )
        return sorted(held & lost)

    @cached_property
    def tool_use(self) -> tuple[AlignedVersion, list[int]] | None:
        """The messages with calls or results since the person spoke, if a version shows them."""
        if self.after and (reply := self.after.indexes_of(self.seq)):
            return self.after, _tool_messages(self.after, reply[-1])
        # Some agents save after each call, and not after the reply.
        if self.before and self.before.indexes_of(self.first_seq - 1):
            found = _tool_messages(self.before, len(self.before.messages) - 1)
            return (self.before, found) if found else None
        return None


def _tool_messages(version: AlignedVersion, last_index: int) -> list[int]:
    found = []
    for index in range(last_index, -1, -1):
        message = version.messages[index]
        if any(isinstance(part, ToolCall | ToolResult) for part in message.parts):
            found.append(index)
        elif message.role == "user" and message.is_turn:
            break
    return found[::-1]
