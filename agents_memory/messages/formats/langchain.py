"""LangChain's three spellings: `dumpd` constructors, `messages_to_dict`, and `model_dump`."""

from agents_memory.messages.content import content_parts, function_call, result_text
from agents_memory.messages.fields import ROLES, Fields, as_text
from agents_memory.messages.message import Message, Note, ToolCall, ToolResult


def decode(item: Fields) -> Message | None:
    kind = item.text("type")
    path = item.get("id")
    if kind == "constructor" and isinstance(path, list) and path:
        kind = as_text(path[-1])
        item = item.child("kwargs")
    elif "content" in item.child("data"):
        item = item.child("data")
    elif "role" in item and kind != "chat":
        return None
    kind = kind.lower().removesuffix("chunk").removesuffix("message")
    role = item.role() if kind == "chat" else ROLES.get(kind)
    if role is None or not ("content" in item or "tool_calls" in item):
        return None
    if role == "tool":
        output = result_text(item.get("content"))
        failed = item.text("status") == "error"
        return Message(
            role, [ToolResult(item.text("name"), output, item.text("tool_call_id"), failed)]
        )

    message = Message(role, content_parts(item.get("content")))
    extras = item.child("additional_kwargs")
    if extras.text("lc_source") == "summarization":
        return Message(role, [Note("summary", message.text)])
    if role == "user" and "lc_source" in extras:  # the harness wrote it, in the person's role
        return Message("system", [Note("notice", message.text)])
    # The same call can stand in the content, in `tool_calls` and in the provider's extras.
    if not any(isinstance(part, ToolCall) for part in message.parts):
        calls = item.children("tool_calls") or extras.children("tool_calls")
        message.parts += map(function_call, calls)
    return message
