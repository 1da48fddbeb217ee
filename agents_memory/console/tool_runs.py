"""The tool calls and results that the transcript shows, folded, between its turns."""

import math
from copy import copy
from dataclasses import dataclass
from itertools import groupby

from agents_memory.common.limits import MIB
from agents_memory.console.marks import Marks
from agents_memory.console.pages import Visit
from agents_memory.console.position import PositionForm
from agents_memory.console.secrets import ScreenedMessages
from agents_memory.console.text import SCANNED_CHARACTERS, SECRET_MARGIN, Screened, is_long
from agents_memory.inspection.tool_use import PlacedTool, ToolUse
from agents_memory.messages.message import Part, ToolCall, ToolResult
from agents_memory.models import Thread
from agents_memory.search.tool_indexing import MOST_OF_A_PART, unescaped

# More working memory than this is read only when the reader asks, so that turns show at once.
BYTES_READ_UNASKED = 2 * MIB
# Of one run, and of a page. The rest are left to the view of working memory.
MOST_IN_A_RUN, MOST_ON_A_PAGE = 60, 300


@dataclass
class ShownTool:
    part: Part
    placed: PlacedTool
    is_focus: bool = False
    marks: Marks | None = None
    starts_late: bool = False


@dataclass
class ToolRun:
    """All that came between two turns."""

    tools: list[PlacedTool]
    shown: list[ShownTool]

    @property
    def call_count(self) -> int:
        calls = sum(isinstance(each.tool.part, ToolCall) for each in self.tools)
        return max(calls, len(self.tools) - calls)

    @property
    def names(self) -> str:
        return ", ".join(filter(None, dict.fromkeys(each.tool.part.name for each in self.tools)))

    @property
    def has_error(self) -> bool:
        parts = (each.tool.part for each in self.tools)
        return any(isinstance(part, ToolResult) and part.is_error for part in parts)

    @property
    def has_focus(self) -> bool:
        return any(each.is_focus for each in self.shown)

    @property
    def first_left_out(self) -> PlacedTool | None:
        shown = {each.placed.tool.fingerprint for each in self.shown}
        return next((each for each in self.tools if each.tool.fingerprint not in shown), None)


def tool_name(fingerprint: int) -> str:
    """For an address."""
    return fingerprint.to_bytes(8, signed=True).hex()


class TranscriptTools:
    def __init__(self, visit: Visit, thread: Thread, position: PositionForm) -> None:
        sought = position.cleaned["tool"]
        self._visit, self._position = visit, position
        self._use = ToolUse.of(thread, most_bytes=math.inf if sought else BYTES_READ_UNASKED)
        self._screened: dict[int, ScreenedMessages] = {}
        self.reads_all, self.is_cut = bool(sought), self._use.is_cut
        named = (each for each in self._use.tools if tool_name(each.tool.fingerprint) == sought)
        self.focus = next(named, None)

    def runs(self, seqs: range) -> dict[int, ToolRun]:
        """For a page of turns, by the turn that each follows. The first page also has 0."""
        first = 0 if seqs.start == 1 else seqs.start
        on_page = (each for each in self._use.tools if first <= each.after_seq < seqs.stop)
        runs, room = {}, MOST_ON_A_PAGE
        for seq, group in groupby(on_page, key=lambda each: each.after_seq):
            tools, most = list(group), min(room, MOST_IN_A_RUN)
            shown = [self._shown(t) for n, t in enumerate(tools) if n < most or t is self.focus]
            runs[seq], room = ToolRun(tools, shown), room - len(shown)
        return runs

    def _shown(self, placed: PlacedTool) -> ShownTool:
        if placed.version not in self._screened:
            self._screened[placed.version] = ScreenedMessages(self._visit.secrets, placed.messages)
        screened, tool = self._screened[placed.version], placed.tool
        if placed is not self.focus:
            return ShownTool(screened.part(tool.message, tool.position), placed)
        marks, start = self._position.marks, self._position.cleaned["offset"]
        if not (is_long(tool.part.text) and (start or marks.hashes)):
            return ShownTool(
                screened.part(tool.message, tool.position), placed, is_focus=True, marks=marks
            )
        # The hit's offset counts in the text as it was indexed: masked, and then unescaped.
        read = screened.part(tool.message, tool.position, length=MOST_OF_A_PART + SECRET_MARGIN)
        text = unescaped(getattr(read, "text", ""))[start : start + SCANNED_CHARACTERS]
        part = copy(tool.part)
        part.text = Screened(text)
        return ShownTool(part, placed, is_focus=True, marks=marks, starts_late=start > 0)
