"""Claude's export. Where a conversation is a tree, the branch last in view is taken."""

import re
from collections.abc import Iterator
from typing import Any

from agents_memory.common import limits
from agents_memory.common.json_object import Json
from agents_memory.messages.content import result_text
from agents_memory.messages.fields import Fields, as_text
from agents_memory.transfer.reading.branches import branch_to
from agents_memory.transfer.reading.formats import JsonFormat
from agents_memory.transfer.reading.records import Conversation, LeftOut, Record, Unreadable

_THINKING = re.compile(r"<antThinking>(.*?)</antThinking>\s*", re.DOTALL | re.IGNORECASE)
# The name that a long paste is given, if it is given one.
_PASTE = re.compile(r"(paste(d)?([ _-].*)?\.txt)?", re.IGNORECASE)
_SPOKEN_BLOCKS = ("", "text", "voice_note")


def _matches(document: Fields) -> bool:
    return isinstance(document.get("chat_messages"), list)


def _read(place: str, document: Fields) -> Iterator[Record]:
    messages = []
    for exported in _messages_in_view(document):
        message = _message(exported)
        messages.append(message)
        for text in _attach(exported.children("attachments"), message):
            messages.append({"role": "system", "content": text})
            yield LeftOut(place, "Attachments too long for a turn are only in working memory.")
    envelope = {
        "id": document.get("uuid"),
        "title": document.get("name"),
        "created_at": document.get("created_at"),
    }
    account = document.child("account").text("uuid") or None
    yield Conversation(place, messages, envelope, account=account, has_ids=True)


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


def _attach(attachments: list[Fields], message: Json) -> list[str]:
    """Adds their text to the message. Returns what does not fit in a turn."""
    blocks = message["content"]
    size = sum(_size(as_text(block.get("text"))) for block in blocks if isinstance(block, dict))
    too_long = []
    for attachment in attachments:
        name, text = attachment.text("file_name"), attachment.text("extracted_content")
        if not text.strip():
            continue
        if not _PASTE.fullmatch(name):
            text = _set_apart(name, text)
        if size + _size(text) > limits.TEXT_BYTES:
            too_long.append(text)
        else:
            size += _size(text)
            blocks.append({"type": "text", "text": text})
    return too_long


def _set_apart(name: str, text: str) -> str:
    """A document is seldom the person's own words. No fact is taken from a fence or a quote."""
    if "```" in text:
        return "\n".join(f"> {line}" for line in (name, *text.splitlines()))
    return f"```{name}\n{text}\n```"


def _size(text: str) -> int:
    """As stored, with the line break that joins it to the next."""
    return len(limits.storable(text).encode()) + 1


def _blocks(block: Fields, role: str) -> list[Any]:
    """One exported block, with any thinking in its text as blocks of their own."""
    kind = block.text("type")
    if kind == "tool_result":
        return [{**block.raw, "content": result_text(block.get("content"))}]
    if kind not in _SPOKEN_BLOCKS:
        return [block.raw]
    text = as_text(block.get("text"))
    if role != "assistant":
        return [{"type": "text", "text": text}]
    thoughts = [{"type": "thinking", "thinking": thought} for thought in _THINKING.findall(text)]
    return [*thoughts, {"type": "text", "text": _THINKING.sub("", text)}]


def _is_manifest(document: Fields) -> bool:
    return any("export_url" in file for file in document.children("data_files"))


def _refuse_manifest(place: str, _: Fields) -> Unreadable:
    return Unreadable(
        place,
        "this is the manifest of a Claude export, and holds only links. Download the zips that it "
        "lists, such as conversations-000.zip, and import those.",
    )


FORMAT = JsonFormat("Claude export", "chat_messages", _matches, _read)
MANIFEST = JsonFormat("Claude export", "data_files", _is_manifest, _refuse_manifest)
