"""Claude's export. Where a conversation is a tree, the branch last in view is taken."""

import re
from typing import Any

from agents_memory.common.json_object import Json
from agents_memory.messages.content import result_text
from agents_memory.messages.fields import Fields, as_text
from agents_memory.transfer.reading.branches import branch_to
from agents_memory.transfer.reading.formats import JsonFormat
from agents_memory.transfer.reading.records import Conversation

_THINKING = re.compile(r"<antThinking>(.*?)</antThinking>\s*", re.DOTALL | re.IGNORECASE)


def _matches(document: Fields) -> bool:
    return isinstance(document.get("chat_messages"), list)


def _read(place: str, document: Fields) -> Conversation:
    messages = [_message(message) for message in _messages_in_view(document)]
    envelope = {
        "id": document.get("uuid"),
        "title": document.get("name"),
        "created_at": document.get("created_at"),
    }
    account = document.child("account").text("uuid") or None
    return Conversation(place, messages, envelope, account=account, has_ids=True)


def _messages_in_view(document: Fields) -> list[Fields]:
    messages = document.children("chat_messages")
    by_id = {message.text("uuid"): message for message in messages}
    parents = {key: message.text("parent_message_uuid") for key, message in by_id.items()}
    is_tree = (
        len(by_id) == len(messages)
        and all(message.text("parent_message_uuid") for message in messages[1:])
        # Some exports give every message the same empty parent.
        and any(parent in by_id for parent in parents.values())
    )
    if not is_tree:
        return messages
    leaf = document.text("current_leaf_message_uuid")
    if leaf not in by_id:
        leaf = messages[-1].text("uuid")
    return [by_id[key] for key in branch_to(leaf, parents)]


def _message(message: Fields) -> Json:
    role = message.role("sender") or message.text("sender")
    content = []
    for block in message.children("content") or [Fields({"text": message.text("text")})]:
        content += _blocks(block, role)
    for file in message.children("attachments") + message.children("files"):
        content.append({"type": "document", "title": file.text("file_name")})
    return {
        "id": message.get("uuid"),
        "at": message.get("created_at"),
        "role": role,
        "content": content,
    }


def _blocks(block: Fields, role: str) -> list[Any]:
    """One exported block, with any thinking in its text as blocks of their own."""
    kind = block.text("type")
    if kind == "tool_result":
        return [{**block.raw, "content": result_text(block.get("content"))}]
    if "text" not in block and kind not in ("", "text"):
        return [block.raw]
    text = as_text(block.get("text"))
    if role != "assistant":
        return [{"type": "text", "text": text}]
    thoughts = [{"type": "thinking", "thinking": thought} for thought in _THINKING.findall(text)]
    return [*thoughts, {"type": "text", "text": _THINKING.sub("", text)}]


FORMAT = JsonFormat("Claude export", "chat_messages", _matches, _read)
