"""Working memory as a page shows it."""

import math
from collections.abc import Container
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

from agents_memory.common.tokens import BYTES_PER_TOKEN, estimate_tokens
from agents_memory.console.pages import Visit
from agents_memory.console.position import NumberedPage, PositionForm
from agents_memory.console.secrets import ScreenedMessages, SecretScreen
from agents_memory.console.text import SECRET_MARGIN, SHOWN_CHARACTERS
from agents_memory.conversations.versions import read_version, read_versions
from agents_memory.inspection.alignment import can_align
from agents_memory.inspection.known_alignments import alignment_of
from agents_memory.inspection.rows import PRESENT, Row
from agents_memory.inspection.sql import KeptVersion, kept_versions
from agents_memory.inspection.summary_detection import looks_like_summary, narrates
from agents_memory.messages import Decoded, Message, decode_payload
from agents_memory.messages.message import first_tool_error
from agents_memory.models import Thread, WorkingMemory

MESSAGES_PER_PAGE = 100
# Up to so many are always paired with their turns, so that another view can open at the same one.
MESSAGES_PLACED_UNASKED = 1000
SHOWN_PARTS = 60
RAW_CHARACTERS = 50_000
HEX_BYTES = 512


@dataclass
class ShownMessage:
    index: int
    message: Message
    is_summary: bool
    is_focus: bool = False
    # The turn that it stands for.
    seq: int | None = None

    @classmethod
    def of(
        cls, messages: ScreenedMessages, index: int, summaries: Container[int]
    ) -> "ShownMessage":
        return cls(index, messages.message(index, most_parts=SHOWN_PARTS), index in summaries)

    @property
    def parts(self) -> list[Any]:
        return self.message.parts[:SHOWN_PARTS]

    @property
    def is_cut(self) -> bool:
        if len(self.message.parts) > SHOWN_PARTS:
            return True
        return any(len(text) > SHOWN_CHARACTERS for text in part_texts(self.message))

    @property
    def has_byline(self) -> bool:
        """Tool calls, their results and system prompts have none."""
        return self.message.is_turn or self.is_summary or not self.message.parts


@dataclass
class RawPayload:
    text: str
    is_cut: bool
    is_binary: bool


@dataclass
class ShownWorkingMemory:
    stored: WorkingMemory
    decoded: Decoded | None

    @classmethod
    def of(cls, thread: Thread, version: int = 0) -> "ShownWorkingMemory | None":
        """Version 0 is the present one."""
        stored = read_version(thread, version) if version else next(read_versions(thread), None)
        return cls(stored, decode_payload(bytes(stored.payload))) if stored else None

    @property
    def is_comparable(self) -> bool:
        return can_align(self.decoded)

    @property
    def stated_tokens(self) -> int | None:
        if self.stored.tokens is not None:
            return self.stored.tokens
        return self.decoded.tokens if self.decoded else None

    @property
    def estimated_tokens(self) -> int:
        if not self.decoded:
            return math.ceil(self.stored.size / BYTES_PER_TOKEN)
        sample = self.decoded.sample
        texts = [text for message in sample for text in part_texts(message)]
        return estimate_tokens("\n".join(texts)) * len(self.decoded.messages) // (len(sample) or 1)

    def raw(self, screen: SecretScreen) -> RawPayload:
        payload = bytes(self.stored.payload)
        text = _as_text(payload)
        if text is None:
            start = screen.show(payload[: HEX_BYTES + SECRET_MARGIN].decode("latin-1"))
            dump = _hex_dump(start.encode("latin-1")[:HEX_BYTES])
            return RawPayload(dump, is_cut=len(payload) > HEX_BYTES, is_binary=True)
        messages = ScreenedMessages(screen, self.decoded.messages if self.decoded else [])
        shown = messages.raw(text[: RAW_CHARACTERS + SECRET_MARGIN])[:RAW_CHARACTERS]
        return RawPayload(shown, is_cut=len(text) > RAW_CHARACTERS, is_binary=False)


def part_texts(message: Message) -> list[str]:
    return [getattr(part, "text", "") for part in message.parts]


def _as_text(payload: bytes) -> str | None:
    """None if it is binary."""
    if b"\0" in payload:
        return None
    try:
        return payload.decode()
    except UnicodeDecodeError:
        return None


def _hex_dump(data: bytes) -> str:
    lines = []
    for offset in range(0, len(data), 16):
        row = data[offset : offset + 16]
        legible = "".join(chr(byte) if 32 <= byte < 127 else "." for byte in row)
        lines.append(f"{offset:08x}  {row.hex(' '):<47}  {legible}")
    return "\n".join(lines)


@dataclass
class VersionSteps:
    """For the control that steps through the versions."""

    # Latest first.
    versions: list[KeptVersion]
    shown: int
    latest: int
    earlier: int | None
    later: int | None

    @classmethod
    def of(cls, thread: Thread, version: int) -> "VersionSteps":
        versions = kept_versions(thread)
        numbers = [each.version for each in versions]
        latest = max(numbers, default=0)
        shown = version or latest
        earlier = max((number for number in numbers if number < shown), default=None)
        later = min((number for number in numbers if number > shown), default=None)
        return cls(versions, shown, latest, earlier, later)


def working_memory_panel(visit: Visit, thread: Thread, position: PositionForm) -> dict[str, Any]:
    working_memory = ShownWorkingMemory.of(thread, position.cleaned["version"])
    panel = {
        "working_memory": working_memory,
        "strategy": None,
        "steps": VersionSteps.of(thread, position.cleaned["version"]),
    }
    if working_memory is None or working_memory.decoded is None or position.cleaned["raw"]:
        raw = working_memory and working_memory.raw(visit.secrets)
        return panel | {"raw": raw, "page": None, "absent_turn": None}
    messages = working_memory.decoded.messages
    error = first_tool_error(messages) if position.cleaned["find"] == "tool-error" else None
    focus, turn = None if error is None else error + 1, position.cleaned["turn"]
    aligned = cache(partial(alignment_of, thread, working_memory.stored, messages))
    is_placed = working_memory.is_comparable and (turn or len(messages) <= MESSAGES_PLACED_UNASKED)
    rows = aligned().rows if is_placed else []
    row = next((row for row in rows if turn in row.seqs), None)
    if row and not focus:
        focus = _number_of_message_for(row)
    page = NumberedPage.around(focus or position.cleaned["start"], len(messages), MESSAGES_PER_PAGE)

    # Only the transcript can tell a summary from a turn that talks about one.
    may_show_summary = working_memory.stored.summarised or any(
        looks_like_summary(message) or narrates(message)
        for message in messages[page.first - 1 : page.last]
    )
    summaries: set[int] = set()
    if may_show_summary and working_memory.is_comparable:
        summaries = aligned().summaries

    screened = ScreenedMessages(visit.secrets, messages)
    shown = [ShownMessage.of(screened, number - 1, summaries) for number in page.numbers]
    seqs = {index: each.seqs.start for each in rows if each.seqs for index in each.messages}
    for each in shown:
        each.seq = seqs.get(each.index)
    if focus:
        shown[focus - page.first].is_focus = True
    return panel | {
        "page": page,
        "shown_messages": shown,
        "found_tool_error": error is not None,
        "absent_turn": row if row and row.status not in PRESENT else None,
    }


def _number_of_message_for(row: Row) -> int | None:
    index = row.within if row.within is not None else next(iter(row.messages), None)
    return None if index is None else index + 1
