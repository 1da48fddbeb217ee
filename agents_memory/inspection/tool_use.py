"""Places the tool calls and results of working memory among the transcript's turns."""

import math
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import accumulate

from agents_memory.conversations.tool_parts import ToolPart, tool_parts
from agents_memory.conversations.versions import read_versions
from agents_memory.inspection import sql
from agents_memory.inspection.alignment import can_align
from agents_memory.inspection.known_alignments import alignment_of
from agents_memory.inspection.rows import PRESENT, Row
from agents_memory.messages import Message, decode_payload
from agents_memory.messages.message import Text
from agents_memory.models import Thread, WorkingMemory


@dataclass
class PlacedTool:
    tool: ToolPart
    # The turn that it follows. 0: it comes before the first.
    after_seq: int
    # The latest version that holds it, and that version's messages.
    version: int
    messages: Sequence[Message]


@dataclass
class ToolUse:
    tools: list[PlacedTool] = field(default_factory=list)
    # Some version was left unread, for its size.
    is_cut: bool = False

    @classmethod
    def of(cls, thread: Thread, *, most_bytes: float = math.inf) -> "ToolUse":
        """In order. What the present version has pruned comes from the earlier ones."""
        use, seen = cls(), set[int]()
        sizes = _versions_with_tools(thread)
        totals = zip(sizes, accumulate(sizes.values()), strict=True)
        wanted = [version for version, total in totals if total <= most_bytes]
        use.is_cut = len(wanted) < len(sizes)
        for memory in read_versions(thread) if wanted else ():
            if memory.version in wanted:
                use.tools += _placed(thread, memory, seen)
                seen.update(each.tool.fingerprint for each in use.tools)
            if memory.version <= wanted[-1]:
                break
        use.tools.sort(key=lambda each: (each.after_seq, each.version))
        return use


def _versions_with_tools(thread: Thread) -> dict[int, int]:
    """The size of each that is the last to hold one, or that is not indexed yet. Latest first."""
    if not thread.checkpoint_count:
        return {}
    holding = {each or thread.tools_indexed_to for each in sql.last_versions_of_tools(thread)}
    return {
        each.version: each.size
        for each in sql.kept_versions(thread)
        if each.version in holding or each.version > thread.tools_indexed_to
    }


def _placed(thread: Thread, memory: WorkingMemory, seen: set[int]) -> list[PlacedTool]:
    decoded = decode_payload(bytes(memory.payload))
    if not can_align(decoded):
        return []
    messages = decoded.messages
    if not (tools := [tool for tool in tool_parts(messages) if tool.fingerprint not in seen]):
        return []
    seqs = _after_seqs(
        tools, messages, alignment_of(thread, memory, messages).rows, memory.turn_count
    )
    placed = zip(tools, seqs, strict=True)
    return [PlacedTool(tool, seq, memory.version, messages) for tool, seq in placed]


def _after_seqs(
    tools: list[ToolPart], messages: Sequence[Message], rows: list[Row], turn_count: int
) -> list[int]:
    """`turn_count` is the transcript's length when the version was saved."""
    paired = [row for row in rows if row.status in PRESENT and row.messages and row.within is None]
    if not paired:
        return [turn_count] * len(tools)
    firsts, seqs = [row.messages[0] for row in paired], []
    for tool in tools:
        row = paired[max(bisect_right(firsts, tool.message) - 1, 0)]
        last = row.messages[-1]
        later_parts = messages[last].parts[tool.position :] if tool.message == last else []
        # A reply's own calls come before it if it goes on after them.
        precedes = tool.message < last or any(isinstance(p, Text) and p.text for p in later_parts)
        seqs.append(row.seqs.start - 1 if precedes else row.seqs[-1])
    return seqs
