"""`content`: a string or a list of typed blocks. Frameworks pass any provider's blocks through."""

from typing import Any

from agents_memory.messages.fields import Fields, as_text
from agents_memory.messages.message import Attachment, Note, Part, Text, ToolCall, ToolResult

TEXT_TYPES = {"", "text", "input_text", "output_text", "summary_text", "reasoning_text", "refusal"}
THINKING_TYPES = {"thinking", "redacted_thinking", "reasoning"}
MEDIA_WORDS = ("image", "audio", "video", "document", "file", "source", "media", "binary")


def content_parts(content: Any) -> list[Part]:
    blocks = content if isinstance(content, list) else [content]
    return [block_part(Fields(block)) for block in blocks if block not in (None, "")]


def block_part(block: Fields) -> Part:
    if isinstance(block.raw, str):
        return Text(block.raw)
    kind = block.text("type", "kind").strip().lower().replace("-", "_")
    call_id = block.text("tool_use_id", "tool_call_id", "id")
    if kind in TEXT_TYPES and isinstance(block.get("text", "refusal"), str):
        return Text(block.text("text", "refusal"), cited=bool(block.get("citations")))
    if kind in THINKING_TYPES:
        return Note("thinking", block.text("thinking", "reasoning", "text"))
    if kind == "compaction":
        return Note("summary", block.text("content"))
    if kind.endswith(("tool_use", "tool_call")):
        return ToolCall(
            block.text("name", "tool_name"), as_text(block.get("input", "args")), call_id
        )
    if kind.endswith("tool_result"):
        output = block.get("content", "output", "result")
        failed = block.get("is_error") is True or Fields(output).text("type").startswith("error")
        return ToolResult(block.text("tool_name"), result_text(output), call_id, failed)
    if spoken := transcript_of(block):
        return Text(spoken)
    for word in MEDIA_WORDS:
        if word in kind:
            return attachment(block, word)
    return unrecognised(block)


def transcript_of(block: Fields) -> str:
    """The words of an audio part, which keeps them beside its sound or with it."""
    for _ in range(3):
        if spoken := block.text("transcript"):
            return spoken
        block = block.child("audio", "input_audio", "output_audio")
    return ""


def attachment(block: Fields, fallback: str) -> Attachment:
    name = block.text("filename", "title", "name", "display_name")
    media = block.text("media_type", "mime_type") or block.child("source").text("media_type")
    return Attachment(name or media or fallback)


def unrecognised(block: Fields) -> Note:
    return Note("unrecognised", as_text(block.raw))


def result_text(output: Any) -> str:
    """A result made of text blocks reads as their text; any other as its JSON."""
    blocks = [Fields(block) for block in output] if isinstance(output, list) else []
    if blocks and all(block.text("type") in TEXT_TYPES and block.text("text") for block in blocks):
        return "\n".join(block.text("text") for block in blocks)
    return as_text(output)


def function_call(call: Fields) -> ToolCall:
    """OpenAI nests the name and arguments under `function`; others keep them flat."""
    inner = call.child("function", "custom") if "name" not in call else call
    arguments = as_text(inner.get("arguments", "args", "input"))
    return ToolCall(inner.text("name"), arguments, call.text("call_id", "id"))
