"""The tool calls and results in working memory, each known again in the next version."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from agents_memory.conversations.fingerprints import fingerprint
from agents_memory.messages import Message
from agents_memory.messages.message import ToolCall, ToolResult

# Of more, only the latest are read.
MOST_MESSAGES = 25_000


class ToolPart(NamedTuple):
    fingerprint: int
    part: ToolCall | ToolResult
    # Indexes, among the messages and among that one's parts.
    message: int
    position: int


def tool_parts(messages: Sequence[Message]) -> Iterator[ToolPart]:
    # Call ids may repeat or be missing, so equal parts are told apart by their order.
    repeats = Counter[int]()
    for index in range(len(messages))[-MOST_MESSAGES:]:
        for position, part in enumerate(messages[index].parts):
            if isinstance(part, ToolCall | ToolResult):
                # A result's name comes from its call, which may have been pruned.
                name = part.name if isinstance(part, ToolCall) else ""
                same = fingerprint(part.kind, f"{name}:{part.call_id}:{part.text}")
                repeats[same] += 1
                yield ToolPart(fingerprint(str(same), str(repeats[same])), part, index, position)
