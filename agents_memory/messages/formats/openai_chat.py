from agents_memory.messages.content import content_parts, function_call, result_text, transcript_of
from agents_memory.messages.fields import Fields
from agents_memory.messages.message import Message, Note, Part, ToolResult


def decode(item: Fields) -> Message | None:
    role = item.role()
    if role is None:
        return None
    if role == "tool":
        output = result_text(item.get("content", "text"))
        return Message(role, [ToolResult(item.text("name"), output, item.text("tool_call_id"))])
    thinking = item.text("reasoning_content", "reasoning")
    parts: list[Part] = [Note("thinking", thinking)] if thinking else []
    parts += content_parts(
        item.get("text") or item.get("content") or item.get("refusal") or transcript_of(item)
    )
    parts += map(function_call, item.children("tool_calls"))
    if "function_call" in item:
        parts.append(function_call(item.child("function_call")))
    return Message(role, parts)
