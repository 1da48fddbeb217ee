import json
from contextlib import suppress

from agents_memory.messages.content import content_parts, function_call, result_text
from agents_memory.messages.fields import ROLES, Fields
from agents_memory.messages.message import Message, Text, ToolCall, ToolResult

ASSISTANTS = {"gpt", "chatgpt", "bing", "bard", "bot"}
CALLS = {"function_call", "tool_call"}
RESULTS = {"observation", "function_response", "tool_response", "tool", "function"}


def decode(item: Fields) -> Message | None:
    has_null_value = "from" in item and "value" in item.raw
    if "value" not in item and not has_null_value:
        return None
    sender = item.text("from").strip().lower().replace("-", "_")
    if sender in CALLS:
        return Message("assistant", [_call(item.get("value"))])
    if sender in RESULTS:
        return Message("tool", [ToolResult("", result_text(item.get("value")))])
    role = "assistant" if sender in ASSISTANTS else ROLES.get(sender)
    if role is None:
        return None
    return Message(role, content_parts(item.get("value")) or [Text("")])


def _call(value: object) -> ToolCall:
    with suppress(ValueError, RecursionError):
        call = Fields(json.loads(value) if isinstance(value, str) else value)
        if "name" in call:
            return function_call(call)
    return ToolCall("", result_text(value))
