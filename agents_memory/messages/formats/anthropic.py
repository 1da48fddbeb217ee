from agents_memory.messages.content import content_parts
from agents_memory.messages.fields import Fields
from agents_memory.messages.message import Message

OWN_BLOCKS = ("tool_use", "tool_result", "thinking", "compaction")


def decode(item: Fields) -> Message | None:
    role = item.role()
    is_anthropic = any(
        block.text("type").endswith(OWN_BLOCKS) or "source" in block or "citations" in block
        for block in item.children("content")
    )
    return Message(role, content_parts(item.get("content"))) if role and is_anthropic else None
