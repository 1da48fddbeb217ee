from agents_memory.messages.content import attachment, content_parts, function_call
from agents_memory.messages.fields import Fields, as_text
from agents_memory.messages.message import Message, Note, Part, ToolResult


def decode(item: Fields) -> Message | None:
    role = item.role()
    calls = item.children("tool_calls")
    has_own_field = any(key in item for key in ("text", "tool_results", "thinking", "attachments"))
    has_flat_calls = any("name" in call for call in calls)
    if role is None or "content" in item or not (has_own_field or has_flat_calls):
        return None
    blocks = [block.text("text", "thinking") for block in item.children("thinking")]
    thinking = item.text("thinking") or "\n".join(blocks)
    parts: list[Part] = [Note("thinking", thinking)] if thinking else []
    parts += content_parts(item.get("text"))
    parts += (attachment(file, "file") for file in item.children("attachments"))
    parts += map(function_call, calls)
    parts += (
        ToolResult(
            result.text("tool"),
            as_text(result.get("content")),
            result.text("tool_call_id"),
            result.get("is_error") is True,
        )
        for result in item.children("tool_results")
    )
    return Message(role, parts)
