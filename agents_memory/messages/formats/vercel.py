"""The AI SDK's UI messages (versions 4 and 5) and its model messages."""

from agents_memory.messages.content import block_part, content_parts
from agents_memory.messages.fields import Fields, as_text
from agents_memory.messages.message import Attachment, Message, Part, ToolCall, ToolResult


def decode(item: Fields) -> Message | None:
    role = item.role()
    if role is None:
        return None
    if any("type" in part for part in item.children("parts")):
        return Message(role, [decoded for p in item.children("parts") for decoded in _parts(p)])
    invocations = item.children("tool_invocations")
    blocks = {block.text("type") for block in item.children("content")}
    if invocations or blocks & {"tool-call", "tool-result"}:
        tools = [decoded for call in invocations for decoded in _tool(call)]
        return Message(role, [*tools, *content_parts(item.get("content"))])
    return None


def _parts(part: Fields) -> list[Part]:
    kind = part.text("type")
    if kind == "step-start":
        return []
    if "tool_invocation" in part:
        return _tool(part.child("tool_invocation"))
    if kind == "dynamic-tool" or kind.startswith("tool-"):
        return _tool(part)
    if kind.startswith("data-"):
        return [Attachment(kind)]
    return [block_part(part)]


def _tool(call: Fields) -> list[Part]:
    """One part holds both the call and, once there is one, its result."""
    name = call.text("tool_name") or call.text("type").removeprefix("tool-")
    call_id = call.text("tool_call_id")
    parts: list[Part] = [ToolCall(name, as_text(call.get("input", "args")), call_id)]
    if (outcome := call.get("error_text", "output", "result")) is not None:
        parts.append(ToolResult(name, as_text(outcome), call_id, "error_text" in call))
    return parts
