"""LibreChat's export, as a tree, a list or a table. Its latest branch is taken."""

from collections.abc import Iterator

from agents_memory.common.json_object import Json
from agents_memory.messages.fields import Fields
from agents_memory.transfer.reading import blocks
from agents_memory.transfer.reading.branches import branch_to, latest_leaf
from agents_memory.transfer.reading.entries import grouped
from agents_memory.transfer.reading.formats import Entry, JsonFormat, LogFormat
from agents_memory.transfer.reading.records import Conversation, ReadingState, Record

NAME = "LibreChat export"


def _is_export(document: Fields) -> bool:
    if "conversation_id" not in document:
        return False
    listed = document.children("messages_tree", "messages")
    return "export_at" in document or any(map(_is_message, listed[:1]))


def _is_message(item: Fields) -> bool:
    return "is_created_by_user" in item and "message_id" in item


def _read_export(place: str, document: Fields) -> Conversation:
    flat = []
    waiting = document.children("messages_tree", "messages")[::-1]
    while waiting:
        flat.append(waiting.pop())
        waiting += flat[-1].children("children")[::-1]
    return _conversation(place, flat, document)


def _read_messages(place: str, entries: Iterator[Entry], reading: ReadingState) -> Iterator[Record]:
    for group in grouped(entries, lambda entry: entry[1].get("conversation_id"), reading):
        messages = [message for _, message in group]
        yield _conversation(place, messages, messages[0])


def _conversation(place: str, exported: list[Fields], about: Fields) -> Conversation:
    by_id = {message.text("message_id"): message for message in exported}
    parents = {key: message.text("parent_message_id") for key, message in by_id.items()}
    if any(parent in by_id for parent in parents.values()):
        leaf = latest_leaf(parents, lambda key: str(_created(by_id[key]) or ""))
        exported = [by_id[key] for key in branch_to(leaf, parents)]
    prompt = about.child("options").text("prompt_prefix")
    messages = [blocks.notice(prompt)] if prompt else []
    messages += map(_message, exported)
    envelope = {"id": about.get("conversation_id"), "title": about.get("title")}
    account = next(filter(None, (message.text("user") for message in exported)), None)
    return Conversation(place, messages, envelope, account=account, has_ids=True)


def _created(message: Fields) -> object:
    return message.child("created_at").get("$date") or message.get("created_at")  # MongoDB's form


def _message(message: Fields) -> Json:
    def is_set(name: str) -> bool:
        return str(message.get(name)).lower() == "true"

    content = [block for part in message.children("content") for block in _blocks(part)]
    # Where there are parts, `text` is empty or repeats them, thinking and all.
    if not content or (is_set("is_created_by_user") and not blocks.words_in(content)):
        content.append(blocks.text(message.text("text")))
    role = "user" if is_set("is_created_by_user") else "system" if is_set("error") else "assistant"
    return {
        "id": message.get("message_id"),
        "at": _created(message),
        "role": role,
        "content": content,
    }


def _blocks(part: Fields) -> list[Json]:
    kind = part.text("type")
    if kind in ("text", "think"):
        words = part.text(kind) or part.child(kind).text("value")
        return [blocks.text(words) if kind == "text" else blocks.thinking(words)]
    if kind == "tool_call":
        call = part.child(kind)
        inner = call.child("function") if "function" in call else call
        arguments = inner.get("args", "arguments")
        return [
            blocks.tool_call(call.get("id"), inner.get("name") or call.get("type"), arguments),
            blocks.tool_result(call.get("id"), inner.get("output")),
        ]
    return [{"type": "image"}] if "image" in kind else []


FORMAT = JsonFormat(NAME, "export_at", _is_export, _read_export)
LOG = LogFormat(NAME, _is_message, _read_messages, frozenset({"iscreatedbyuser", "messageid"}))
