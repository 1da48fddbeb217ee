"""One conversation as a file, a piece at a time."""

import html
import json
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

from agents_memory.common.limits import storable
from agents_memory.inspection.tool_use import ToolUse
from agents_memory.messages.message import ToolCall, ToolResult
from agents_memory.models import Thread, Turn

TURNS_AT_ONCE = 200


def as_json(thread: Thread) -> Iterator[str]:
    """In a shape that `import` reads."""
    about = {
        "id": thread.key,
        "user": thread.user,
        "project": thread.project,
        "title": thread.title,
    }
    yield _json(about).removesuffix("}") + ', "messages": ['
    for turn in _turns(thread):
        message = {"seq": turn.seq, "role": turn.role, "content": turn.text}
        extras = {
            "at": turn.at.isoformat(),
            "speaker": turn.speaker,
            "metadata": turn.metadata,
            "unanswered": turn.marked_unanswered,
        }
        stated = {name: value for name, value in extras.items() if value}
        separator = "," if turn.seq > 1 else ""
        yield f"{separator}\n  {_json(message | stated)}"
    yield "\n]"
    tools = ToolUse.of(thread).tools
    for number, placed in enumerate(tools):
        part = placed.tool.part
        entry = {"after_seq": placed.after_seq, "kind": part.kind, **asdict(part)}
        yield ("," if number else ', "tool_use": [') + f"\n  {storable(_json(entry))}"
    yield "\n]}\n" if tools else "}\n"


def as_markdown(thread: Thread) -> Iterator[str]:
    """Each turn is a quotation, so that no text can pass for another turn's heading."""
    yield f"# {_escaped(thread.heading)}\n\n"
    about = {"Agent": thread.agent.name, "Person": thread.user, "Project": thread.project}
    yield from (f"- {name}: {_escaped(value)}\n" for name, value in about.items() if value)
    tools = defaultdict(list)
    for placed in ToolUse.of(thread).tools:
        tools[placed.after_seq].append(placed.tool.part)
    yield from map(_folded, tools[0])
    for turn in _turns(thread):
        speaker = turn.speaker or ("Person" if turn.role == Turn.Role.USER else "Agent")
        yield f"\n## {turn.seq}. {_escaped(speaker)}, {turn.at:%Y-%m-%d %H:%M} UTC\n\n"
        yield "".join(f"> {line}\n" for line in turn.text.splitlines())
        yield from map(_folded, tools[turn.seq])


def _folded(part: ToolCall | ToolResult) -> str:
    """Its text is indented, which makes a block of code that nothing in it can end."""
    is_error = isinstance(part, ToolResult) and part.is_error
    name = html.escape(" ".join(part.name.split()))
    title = f"Tool {'error' if is_error else part.kind}" + (f": {name}" if name else "")
    lines = "".join(f"    {line}\n" for line in part.text.splitlines())
    return storable(f"\n<details><summary>{title}</summary>\n\n{lines}\n</details>\n")


def _turns(thread: Thread) -> Iterator[Turn]:
    for start in range(0, thread.turn_count, TURNS_AT_ONCE):
        yield from thread.turns.filter(seq__gt=start).order_by("seq")[:TURNS_AT_ONCE]


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)


def _escaped(text: str) -> str:
    return re.sub(r"([\\`*\[\]<>])", r"\\\1", " ".join(text.split()))
