"""Bedrock's Converse API, which Strands uses too. A block's one key says what it is."""

from agents_memory.messages.content import attachment, block_part
from agents_memory.messages.fields import Fields, as_text
from agents_memory.messages.message import Message, Note, Part, Text, ToolCall, ToolResult

MEDIA = ("image", "document", "video", "audio", "search_result")
OWN_BLOCKS = (
    *("tool_use", "tool_result", "reasoning_content", "guard_content", "citations_content"),
    *("cache_point", *MEDIA),
)


def decode(item: Fields) -> Message | None:
    role = item.role()
    blocks = item.children("content")
    if role is None or not any(map(_kind, blocks)):
        return None
    return Message(role, [part for block in blocks for part in _parts(block)])


def _kind(block: Fields) -> str | None:
    if "type" in block:
        return None
    return next((kind for kind in OWN_BLOCKS if isinstance(block.get(kind), dict)), None)


def _parts(block: Fields) -> list[Part]:
    kind = _kind(block)
    if kind is None:
        return [block_part(block)]
    inner = block.child(kind)
    call_id = inner.text("tool_use_id")
    if kind == "tool_use":
        return [ToolCall(inner.text("name"), as_text(inner.get("input")), call_id)]
    if kind == "tool_result":
        output = "\n".join(map(_output, inner.children("content")))
        return [ToolResult("", output, call_id, inner.text("status") == "error")]
    if kind == "reasoning_content":
        return [Note("thinking", inner.child("reasoning_text").text("text") or inner.text("text"))]
    if kind == "guard_content" and "text" in inner:
        guarded = inner.child("text")
        # What a reply is checked against was retrieved, not said.
        is_source = "grounding_source" in as_text(guarded.get("qualifiers"))
        text = guarded.text("text")
        return [Note("instructions", text) if is_source else Text(text)]
    if kind == "citations_content":
        return [Text(piece.text("text"), cited=True) for piece in inner.children("content")]
    if kind == "cache_point":
        return []
    return [attachment(inner, kind.replace("_", " ") if kind in MEDIA else "image")]


def _output(block: Fields) -> str:
    kind = _kind(block)
    if kind in MEDIA and kind != "search_result":
        return f"[{kind}]"
    return as_text(block.get("text", "json") if "text" in block or "json" in block else block.raw)
