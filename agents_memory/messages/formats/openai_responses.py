from agents_memory.messages.content import content_parts, result_text
from agents_memory.messages.fields import Fields, as_text
from agents_memory.messages.message import Attachment, Message, Note, ToolCall, ToolResult

OTHER_OUTPUTS = ("program_output", "tool_search_output")


def decode(item: Fields) -> Message | None:
    kind = item.text("type")
    if role := item.role():
        blocks = [block.text("type") for block in item.children("content")]
        if any(block in ("input_text", "output_text", "input_image") for block in blocks):
            return Message(role, content_parts(item.get("content")))
        return None
    call_id = item.text("call_id", "id")
    if kind == "reasoning":
        thoughts = [*item.children("summary"), *item.children("content")]
        return Message("assistant", [Note("thinking", "\n".join(t.text("text") for t in thoughts))])
    if kind == "compaction":
        return Message("system", [Note("summary", "")])  # encrypted: only its presence shows
    if kind.endswith(("_call_output", "_call_result")) or kind in OTHER_OUTPUTS:
        output = result_text(item.get("output", "result", "tools"))
        return Message("tool", [ToolResult(item.text("name"), output, call_id)])
    if kind.endswith("_call") or (kind == "program" and "call_id" in item):
        name = item.text("name") or kind.removesuffix("_call")
        arguments = as_text(
            item.get("arguments", "input", "action", "operation", "queries", "code")
        )
        message = Message("assistant", [ToolCall(name, arguments, call_id)])
        if outcome := item.get("error", "output", "outputs", "results"):  # a hosted tool's
            message.parts.append(ToolResult(name, as_text(outcome), call_id, "error" in item))
        return message
    if kind == "item_reference" or kind.startswith("mcp_"):
        return Message("tool", [Attachment(kind.replace("_", " "))])
    return None
