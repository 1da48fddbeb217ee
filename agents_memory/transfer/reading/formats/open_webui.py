"""Open WebUI's export. Each chat is a tree, of which the branch last in view is taken."""

import re

from agents_memory.common.json_object import Json
from agents_memory.messages.fields import Fields
from agents_memory.transfer.reading import blocks
from agents_memory.transfer.reading.branches import branch_to, latest_leaf
from agents_memory.transfer.reading.formats import JsonFormat
from agents_memory.transfer.reading.records import Conversation

# A reply's thinking and tool calls are kept in its text, as the page draws them.
_WORKINGS = re.compile(
    r'<details\s+type="(?:reasoning|tool_calls|code_interpreter)".*?(?:</details>|\Z)'
    r"|\A\s*<think>.*?(?:</think>|\Z)",
    re.DOTALL,
)


def _chat(document: Fields) -> Fields:
    return document.child("chat") if "chat" in document else document


def _matches(document: Fields) -> bool:
    chat = _chat(document)
    is_tree = isinstance(chat.child("history").get("messages"), dict)
    return is_tree or (chat is not document and "models" in chat and "messages" in chat)


def _read(place: str, document: Fields) -> Conversation:
    chat = _chat(document)
    prompt = chat.child("params").text("system") or chat.text("system")
    messages = [blocks.notice(prompt)] if prompt else []
    messages += map(_message, _messages_in_view(chat))
    envelope = {
        "id": document.get("id") or chat.get("id"),
        "title": document.get("title") or chat.get("title"),
        "created_at": document.get("created_at") or chat.get("timestamp"),
    }
    account = document.text("user_id") or None
    return Conversation(place, messages, envelope, account=account, has_ids=True)


def _messages_in_view(chat: Fields) -> list[Fields]:
    history = chat.child("history")
    tree = history.get("messages")
    if not (tree and isinstance(tree, dict)):
        return chat.children("messages")
    by_id = {key: Fields(message) for key, message in tree.items()}
    parents = {key: message.text("parent_id") for key, message in by_id.items()}
    leaf = history.text("current_id")
    if leaf not in by_id:
        leaf = latest_leaf(parents, lambda key: str(by_id[key].get("timestamp") or ""))
    return [by_id[key] for key in branch_to(leaf, parents)]


def _message(message: Fields) -> Json:
    role = message.role() or "system"
    content = blocks.blocks_of(message.get("content"))
    if role == "assistant":
        words = blocks.words_in(content)
        if not words.strip():  # later versions keep a reply as the items of OpenAI's Responses
            items = [item for item in message.children("output") if item.text("type") == "message"]
            words = "\n".join(blocks.words_in(blocks.blocks_of(i.get("content"))) for i in items)
        content = [blocks.thinking(found) for found in _WORKINGS.findall(words)]
        content.append(blocks.text(_WORKINGS.sub("", words).strip()))
    at = message.get("timestamp") or None
    return {"id": message.get("id"), "at": at, "role": role, "content": content}


FORMAT = JsonFormat("Open WebUI export", "chat", _matches, _read)
