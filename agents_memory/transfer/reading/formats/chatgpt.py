"""ChatGPT's export. Each conversation is a tree, of which the branch last in view is taken."""

import re

from agents_memory.common.json_object import Json
from agents_memory.messages.fields import Fields
from agents_memory.transfer.reading.branches import branch_to, latest_leaf
from agents_memory.transfer.reading.formats import JsonFormat
from agents_memory.transfer.reading.records import Conversation

# ChatGPT draws citations and widgets from these private-use runs.
_WIDGET = re.compile(" ?\ue200[^\ue201]*\ue201|[\ue200-\ue206]")
_ENTITY = re.compile('\ue200entity\ue202\\["[^"]*", ?"([^"]*)"[^\ue201]*\ue201')
_TEXT_FIELDS = ("text", "result", "content", "user_profile", "user_instructions")


def _matches(document: Fields) -> bool:
    return isinstance(document.get("mapping"), dict)


def _read(place: str, document: Fields) -> Conversation:
    nodes = {key: Fields(node) for key, node in document.get("mapping").items()}
    parents = {key: node.text("parent") for key, node in nodes.items()}
    leaf = document.text("current_node")
    if leaf not in nodes:
        leaf = latest_leaf(parents, lambda key: _created(nodes[key]))

    messages = []
    for key in branch_to(leaf, parents):
        exported = nodes[key].child("message")
        if "author" not in exported:
            continue
        message = {"id": key, "at": exported.get("create_time") or None, **_message(exported)}
        if message["content"] or message.get("tool_calls"):
            messages.append(message)
    envelope = {
        "id": document.get("conversation_id", "id"),
        "title": document.get("title"),
        "create_time": document.get("create_time"),
    }
    return Conversation(place, messages, envelope, has_ids=True)


def _created(node: Fields) -> float:
    time = node.child("message").get("create_time")
    return time if isinstance(time, int | float) else 0


def _message(message: Fields) -> Json:
    author = message.child("author")
    role = author.role() or "system"
    content = message.child("content")
    kind = content.text("content_type")
    blocks = [_block(part) for part in content.children("parts") if part.raw]
    text = _all_text(content, blocks)

    if role == "tool":
        return {"role": role, "name": author.text("name"), "content": text}
    recipient = message.text("recipient")
    if role == "assistant" and recipient not in ("", "all"):
        call = {"function": {"name": recipient, "arguments": text}}
        return {"role": role, "content": None, "tool_calls": [call]}
    if kind in ("thoughts", "reasoning_recap") or message.text("channel") == "analysis":
        return {"role": role, "content": [{"type": "reasoning", "text": text}] if text else ""}
    is_hidden = message.child("metadata").get("is_visually_hidden_from_conversation")
    if is_hidden or kind.endswith("editable_context") or kind == "system_error":
        return {"role": "system", "content": text}
    is_only_text = all("text" in block for block in blocks)
    return {"role": role, "content": text if is_only_text else blocks}


def _all_text(content: Fields, blocks: list[Json]) -> str:
    pieces = [block.get("text") for block in blocks]
    pieces += [content.text(name) for name in _TEXT_FIELDS]
    pieces += [thought.text("content") for thought in content.children("thoughts")]
    return "\n".join(piece for piece in pieces if piece)


def _block(part: Fields) -> Json:
    text = part.raw if isinstance(part.raw, str) else part.text("text")
    if text:
        return {"type": "text", "text": _WIDGET.sub("", _ENTITY.sub(r"\1", text))}
    return {"type": "audio" if "audio" in part.text("content_type") else "image"}


FORMAT = JsonFormat("ChatGPT export", "mapping", _matches, _read)
