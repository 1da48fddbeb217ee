from agents_memory.messages.content import attachment, content_parts, unrecognised
from agents_memory.messages.fields import Fields, as_text
from agents_memory.messages.message import Message, Note, Part, Text, ToolCall, ToolResult


def decode(item: Fields) -> Message | None:
    kind = item.text("kind")
    if kind not in ("request", "response") or "parts" not in item:
        return None
    parts = [decoded for part in item.children("parts") for decoded in _parts(part)]
    if kind == "response":
        return Message("assistant", parts)
    only_notes = all(isinstance(part, Note) for part in parts)
    return Message("system" if only_notes else "user", parts)


def _parts(part: Fields) -> list[Part]:
    kind = part.text("part_kind")
    content = part.get("content")
    tool = part.text("tool_name")
    call_id = part.text("tool_call_id")
    if kind == "user-prompt":
        pieces = content if isinstance(content, list) else [content]
        return [decoded for piece in pieces for decoded in _prompt_parts(Fields(piece))]
    if kind == "text":
        return [Text(as_text(content), cited=bool(part.get("citations")))]
    if kind == "speech":
        return content_parts(part.text("transcript")) or [attachment(part.child("audio"), "audio")]
    if kind in ("system-prompt", "instruction-delta"):
        return [Note("instructions", as_text(content))]
    if kind == "thinking":
        return [Note("thinking", as_text(content))]
    if kind == "compaction":
        return [Note("summary", as_text(content))]
    if kind.endswith("tool-call"):
        return [ToolCall(tool, as_text(part.get("args")), call_id)]
    if kind.endswith("tool-return"):
        failed = part.text("outcome") in ("failed", "retried")
        return [ToolResult(tool, as_text(content), call_id, failed)]
    if kind == "retry-prompt" and tool:
        return [ToolResult(tool, as_text(content), call_id, is_error=True)]
    if kind in ("retry-prompt", "retry-feedback"):
        return [Note("retry prompt", as_text(content))]
    if kind == "capability":
        return [Note("notice", as_text(content))]
    if kind == "file":
        return [attachment(Fields(content), "file")]
    return [unrecognised(part)]


def _prompt_parts(piece: Fields) -> list[Part]:
    kind = piece.text("kind")
    if kind == "text-content":
        return [Text(piece.text("content"))]
    if kind == "structured-content":  # the application's state, sent beside the person's words
        return [Note("notice", piece.text("content"))]
    return [] if kind == "cache-point" else content_parts(piece.raw)
