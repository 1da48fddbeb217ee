"""ChatGPT's and Claude's exports. Each is a tree, of which the branch last in view is taken."""

import re
from typing import Any

from agents_memory.common.json_object import Json
from agents_memory.messages.content import result_text
from agents_memory.messages.fields import Fields, as_text
from agents_memory.transfer.reading.records import Conversation

# ChatGPT draws citations and widgets from these private-use runs.
_WIDGET = re.compile(" ?\ue200[^\ue201]*\ue201|[\ue200-\ue206]")
_ENTITY = re.compile('\ue200entity\ue202\\["[^"]*", ?"([^"]*)"[^\ue201]*\ue201')
_THINKING = re.compile(r"<antThinking>(.*?)</antThinking>\s*", re.DOTALL | re.IGNORECASE)


def _branch(parents: dict[str, str], leaf: str) -> list[str]:
    path: dict[str, None] = {}
    while leaf in parents and leaf not in path:
        path[leaf], leaf = None, parents[leaf]
    return list(reversed(path))


def chatgpt_conversation(place: str, document: Fields) -> Conversation:
    nodes = {key: Fields(node) for key, node in document.get("mapping").items()}
    parents = {key: node.text("parent") for key, node in nodes.items()}

    def written(key: str) -> float:
        time = nodes[key].child("message").get("create_time")
        return time if isinstance(time, int | float) else 0

    leaf, inner = document.text("current_node"), set(parents.values())
    if leaf not in nodes:
        leaf = max(reversed([key for key in nodes if key not in inner]), key=written, default="")
    messages = [
        {"id": key, "at": message.get("create_time") or None, **_chatgpt_message(message)}
        for key in _branch(parents, leaf)
        if "author" in (message := nodes[key].child("message"))
    ]
    envelope = {
        "id": document.get("conversation_id", "id"),
        "title": document.get("title"),
        "create_time": document.get("create_time"),
    }
    kept = [each for each in messages if each["content"] or each.get("tool_calls")]
    return Conversation(place, kept, envelope, has_ids=True)


def _chatgpt_message(message: Fields) -> Json:
    author, content = message.child("author"), message.child("content")
    role, kind = author.role() or "system", content.text("content_type")
    blocks = [_chatgpt_block(part) for part in content.children("parts") if part.raw]
    other = [content.text(name) for name in ("text", "result", "content")]
    other += [content.text("user_profile"), content.text("user_instructions")]
    other += [thought.text("content") for thought in content.children("thoughts")]
    text = "\n".join(filter(None, [*(block.get("text") for block in blocks), *other]))
    recipient = message.text("recipient")
    if role == "tool":
        return {"role": role, "name": author.text("name"), "content": text}
    if role == "assistant" and recipient not in ("", "all"):
        call = {"function": {"name": recipient, "arguments": text}}
        return {"role": role, "content": None, "tool_calls": [call]}
    if kind in ("thoughts", "reasoning_recap") or message.text("channel") == "analysis":
        return {"role": role, "content": text and [{"type": "reasoning", "text": text}]}
    is_hidden = message.child("metadata").get("is_visually_hidden_from_conversation")
    if is_hidden or kind.endswith("editable_context") or kind == "system_error":
        return {"role": "system", "content": text}
    is_plain = all("text" in block for block in blocks)
    return {"role": role, "content": text if is_plain else blocks}


def _chatgpt_block(part: Fields) -> Json:
    text = part.raw if isinstance(part.raw, str) else part.text("text")
    if text:
        return {"type": "text", "text": _WIDGET.sub("", _ENTITY.sub(r"\1", text))}
    return {"type": "audio" if "audio" in part.text("content_type") else "image"}


def claude_conversation(place: str, document: Fields) -> Conversation:
    listed = document.children("chat_messages")
    by_id = {message.text("uuid"): message for message in listed}
    parents = {key: message.text("parent_message_uuid") for key, message in by_id.items()}
    if listed and len(by_id) == len(listed) and all(list(parents.values())[1:]):
        leaf = document.text("current_leaf_message_uuid")
        branch = _branch(parents, leaf if leaf in by_id else listed[-1].text("uuid"))
        # Some exports give every message the same empty parent.
        listed = [by_id[key] for key in branch] if by_id.keys() & parents.values() else listed
    envelope = {
        "id": document.get("uuid"),
        "title": document.get("name"),
        "created_at": document.get("created_at"),
    }
    account = document.child("account").text("uuid") or None
    messages = list(map(_claude_message, listed))
    return Conversation(place, messages, envelope, account=account, has_ids=True)


def _claude_message(message: Fields) -> Json:
    blocks: list[Any] = []
    for block in message.children("content") or [Fields({"text": message.text("text")})]:
        if block.text("type") == "tool_result":
            blocks.append({**block.raw, "content": result_text(block.get("content"))})
        elif "text" in block or block.text("type") in ("", "text"):
            text = as_text(block.get("text"))
            is_claude = message.role("sender") == "assistant"
            thoughts = _THINKING.findall(text) if is_claude else []
            blocks += ({"type": "thinking", "thinking": thought} for thought in thoughts)
            blocks.append({"type": "text", "text": _THINKING.sub("", text) if thoughts else text})
        else:
            blocks.append(block.raw)
    files = [*message.children("attachments"), *message.children("files")]
    blocks += ({"type": "document", "title": file.text("file_name")} for file in files)
    return {
        "id": message.get("uuid"),
        "at": message.get("created_at"),
        "role": message.role("sender") or message.text("sender"),
        "content": blocks,
    }
