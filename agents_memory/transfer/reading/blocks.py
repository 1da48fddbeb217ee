"""Builds the messages that readers return, in the typed blocks that `messages` decodes.

Tools put notices of their own in the person's mouth. Those become system messages, which stay in
working memory and out of the transcript.
"""

import re
from collections.abc import Iterable
from typing import Any

from agents_memory.common.json_object import Json
from agents_memory.messages.fields import Fields


def text(words: str) -> Json:
    return {"type": "text", "text": words}


def thinking(words: str) -> Json:
    return {"type": "thinking", "thinking": words}


def tool_call(call_id: Any, name: Any, arguments: Any) -> Json:
    return {"type": "tool_use", "id": call_id, "name": name, "input": arguments}


def tool_result(call_id: Any, output: Any, *, is_error: bool = False) -> Json:
    return {"type": "tool_result", "tool_use_id": call_id, "content": output, "is_error": is_error}


def notice(words: str) -> Json:
    return {"role": "system", "content": words}


def summary(words: str) -> Json:
    return {"role": "system", "content": [{"type": "compaction", "content": words}]}


def blocks_of(content: Any) -> list[Json]:
    """A string or a list as blocks. A picture's bytes are dropped, as nothing shows them."""
    found = []
    for item in content if isinstance(content, list) else [content]:
        block = Fields(item)
        if isinstance(item, str):
            found.append(text(item))
        elif "image" in block.text("type"):
            found.append({"type": "image"})
        elif block.text("type") in ("text", "input_text", "output_text"):
            found.append(text(block.text("text")))
        elif block.text("type") == "tool_result" and block.children("content"):
            found.append({**item, "content": blocks_of(block.get("content"))})
        elif isinstance(item, dict):
            found.append(item)
    return found


def words_in(blocks: Iterable[Json]) -> str:
    return "\n".join(Fields(each).text("text") for each in blocks if each.get("type") == "text")


def notice_pattern(tags: str, openings: Iterable[str] = ()) -> re.Pattern[str]:
    """An element with one of these tags that opens a line, or any text with such an opening."""
    whole = "".join(rf"|\A\s*{opening}.*" for opening in openings)
    element = rf"^[ \t]*<({tags})(?=[\s>]).*?(?:</\1>|\Z)"
    return re.compile(element + whole, re.DOTALL | re.MULTILINE)


def from_person(blocks: list[Json], notices: re.Pattern[str], **fields: Any) -> list[Json]:
    """The person's message, after a system message for whatever the tool added to it."""
    added: list[str] = []
    said = []
    for block in blocks:
        words = words_in([block])
        if found := [match[0].strip() for match in notices.finditer(words)]:
            added += found
            block = text(notices.sub("", words).strip())
        if block != text(""):
            said.append(block)
    messages = [notice("\n".join(added))] if added else []
    return [*messages, {**fields, "role": "user", "content": said}] if said else messages
