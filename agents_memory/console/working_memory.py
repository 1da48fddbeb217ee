"""Working memory as a page shows it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from agents_memory.common.tokens import BYTES_PER_TOKEN, estimate_tokens
from agents_memory.console.pages import Visit
from agents_memory.console.text import SHOWN_CHARACTERS
from agents_memory.console.transcript import Window
from agents_memory.inspection.alignment import align
from agents_memory.inspection.summary_detection import looks_like_summary, narrates
from agents_memory.inspection.trouble_locations import holds_tool_error
from agents_memory.messages import Decoded, Message, decode_payload
from agents_memory.models import Thread, WorkingMemory

MESSAGES_PER_PAGE = 100
RAW_CHARACTERS = 50_000
HEX_BYTES = 512


@dataclass
class ShownMessage:
    index: int
    message: Message
    is_summary: bool
    is_focus: bool = False

    MOST_PARTS = 60

    @property
    def parts(self) -> list[Any]:
        return self.message.parts[: self.MOST_PARTS]

    @property
    def is_cut(self) -> bool:
        return len(self.message.parts) > self.MOST_PARTS or any(
            len(getattr(part, "text", "")) > SHOWN_CHARACTERS for part in self.parts
        )

    @property
    def speaks(self) -> bool:
        return self.message.is_turn or self.is_summary or not self.message.parts


@dataclass
class ShownWorkingMemory:
    memory: WorkingMemory

    @classmethod
    def of(cls, thread: Thread) -> "ShownWorkingMemory | None":
        memory = WorkingMemory.objects.filter(thread=thread).first()
        return cls(memory) if memory else None

    @cached_property
    def decoded(self) -> Decoded | None:
        return decode_payload(bytes(self.memory.payload))

    @property
    def stated_tokens(self) -> int | None:
        if self.memory.tokens is not None:
            return self.memory.tokens
        return self.decoded.tokens if self.decoded else None

    @property
    def estimated_tokens(self) -> int:
        if not self.decoded:
            return -(-self.memory.size // BYTES_PER_TOKEN)
        texts = (getattr(part, "text", "") for m in self.decoded.messages for part in m.parts)
        return estimate_tokens("\n".join(texts))

    @cached_property
    def raw(self) -> dict[str, Any]:
        payload = bytes(self.memory.payload)
        try:
            text = payload.decode()
        except UnicodeDecodeError:
            text = "\0"
        if "\0" not in text:
            return {"text": text[:RAW_CHARACTERS], "is_cut": len(text) > RAW_CHARACTERS}
        return {
            "text": _hex_dump(payload[:HEX_BYTES]),
            "is_cut": len(payload) > HEX_BYTES,
            "is_binary": True,
        }


def _hex_dump(data: bytes) -> str:
    lines = []
    for offset in range(0, len(data), 16):
        row = data[offset : offset + 16]
        legible = "".join(chr(byte) if 32 <= byte < 127 else "." for byte in row)
        lines.append(f"{offset:08x}  {row.hex(' '):<47}  {legible}")
    return "\n".join(lines)


def working_memory_view(visit: Visit, thread: Thread) -> dict[str, Any]:
    carried = ShownWorkingMemory.of(thread)
    if not (carried and carried.decoded) or visit.text("raw"):
        return {"carried": carried}
    messages = carried.decoded.messages
    failed = (n for n, message in enumerate(messages, 1) if holds_tool_error(message))
    focus = next(failed, 0) if visit.text("find") == "tool-error" else 0
    window = Window.around(focus or visit.number("start"), len(messages), MESSAGES_PER_PAGE)
    indexes = [position - 1 for position in window.positions]
    # Only the transcript can tell a summary from a turn that talks about one.
    in_doubt = carried.memory.summarised or any(
        looks_like_summary(messages[index]) or narrates(messages[index]) for index in indexes
    )
    summaries = align(thread, carried.memory, messages).summaries if in_doubt else set()
    shown = [ShownMessage(n, messages[n], n in summaries, n + 1 == focus) for n in indexes]
    return {"carried": carried, "window": window, "shown_messages": shown, "found": focus}
