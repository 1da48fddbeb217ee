"""Messages of OpenTelemetry's GenAI conventions: a role, and typed parts."""

from agents_memory.messages.content import attachment, block_part, result_text, transcript_of
from agents_memory.messages.fields import Fields, as_text
from agents_memory.messages.message import Message, Note, Part, Text, ToolCall, ToolResult

_OWN_TYPES = {"tool_call", "tool_call_response", "server_tool_call", "server_tool_call_response"}
_MEDIA_TYPES = {"blob", "uri"}


def decode(item: Fields) -> Message | None:
    role, parts = item.role(), item.children("parts")
    # Vercel's parts have types too, but keep their words under `text`.
    is_ours = any(
        part.text("type") in _OWN_TYPES | _MEDIA_TYPES or ("type" in part and "content" in part)
        for part in parts
    )
    return Message(role, list(map(_part, parts))) if role and is_ours else None


def _part(part: Fields) -> Part:
    kind = part.text("type").removeprefix("server_")
    if kind in ("text", "refusal") and "content" in part:
        return Text(as_text(part.get("content")))
    if kind in ("reasoning", "thinking") and "content" in part:
        return Note("thinking", as_text(part.get("content")))
    if kind == "tool_call":
        return ToolCall(
            part.text("name"), as_text(part.get("arguments", "server_tool_call")), part.text("id")
        )
    if kind == "tool_call_response":
        output = part.get("response", "result", "server_tool_call_response")
        return ToolResult(part.text("name"), result_text(output), part.text("id"))
    if kind in _MEDIA_TYPES:
        spoken = transcript_of(part)
        return Text(spoken) if spoken else attachment(part, part.text("modality") or "file")
    return block_part(part)
