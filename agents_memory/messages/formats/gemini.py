from agents_memory.messages.content import attachment, function_call, unrecognised
from agents_memory.messages.fields import Fields, as_text
from agents_memory.messages.message import Message, Note, Part, Text, ToolCall, ToolResult


def decode(item: Fields) -> Message | None:
    role = item.role() if "role" in item else "user"  # the API's default
    parts = [_part(part) for part in item.children("parts")]
    understood = any(not isinstance(part, Note) or part.label == "thinking" for part in parts)
    return Message(role, parts) if role and understood else None


def _part(part: Fields) -> Part:
    if isinstance(part.raw, str):
        return Text(part.raw)
    if "function_call" in part:
        return function_call(part.child("function_call"))
    if "function_response" in part:
        result = part.child("function_response")
        output = result.child("response")
        return ToolResult(
            result.text("name"), as_text(output.raw), result.text("id"), "error" in output
        )
    if "executable_code" in part:
        return ToolCall("code execution", part.child("executable_code").text("code"))
    if "code_execution_result" in part:
        return ToolResult("code execution", part.child("code_execution_result").text("output"))
    if "inline_data" in part or "file_data" in part:
        return attachment(part.child("inline_data", "file_data"), "file")
    if "text" in part:
        text = part.text("text")
        return Note("thinking", text) if part.get("thought") else Text(text)
    return unrecognised(part)
