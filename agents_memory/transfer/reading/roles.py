"""The names that logs give to the two sides of a conversation."""

from collections.abc import Collection
from itertools import chain
from typing import Any

from agents_memory.messages import decode_message
from agents_memory.messages.fields import ROLES, Fields

_NAMES = {
    **ROLES,
    **dict.fromkeys(
        ["customer", "client", "visitor", "caller", "guest", "person", "end user", "me", "you"],
        "user",
    ),
    **dict.fromkeys(["inbound", "incoming", "prompter"], "user"),
    **dict.fromkeys(
        ["agent", "bot", "chatbot", "support", "operator", "ai assistant"], "assistant"
    ),
    **dict.fromkeys(["gpt", "chatgpt", "claude", "gemini", "outbound", "outgoing"], "assistant"),
}

_ROLE_FIELDS = ("role", "sender_type", "sender", "author", "speaker", "from", "who")
_TEXT_FIELDS = ("text", "content", "message", "body", "msg", "utterance")


def role_named(name: str) -> str | None:
    return _NAMES.get(" ".join(name.lower().replace("_", " ").replace("-", " ").split()))


def with_usual_fields(item: Any) -> Any:
    """A home-made log's message, such as {sender, message}, with a `role` and its `text`."""
    fields = Fields(item)
    # A sender's name may stand beside a field that says which side they are.
    sides = (name for name in (*_ROLE_FIELDS, "type") if role_named(fields.text(name)))
    role = "role" if "role" in fields else next(chain(sides, filter(fields.text, _ROLE_FIELDS)), "")
    text = next((name for name in _TEXT_FIELDS if isinstance(fields.get(name), str)), None)
    if not (text and fields.text(role)) or (role == "role" and text in ("text", "content")):
        return item
    if (message := decode_message(item)) and message.parts:
        return item
    renamed = (fields.spelling(role), fields.spelling(text))
    others = {key: value for key, value in item.items() if key not in renamed}
    return {**others, "role": fields.text(role), "text": fields.text(text)}


def with_known_role(item: Any, assistants: Collection[str]) -> Any:
    """The message with a role that the decoders know, where its own can be told."""
    item = with_usual_fields(item)
    fields = Fields(item)
    name = fields.text("role").strip()
    if not name or fields.role():
        return item
    others = {key: value for key, value in item.items() if key.strip().lower() != "role"}
    if name.casefold() in assistants:
        return {"speaker": name, **others, "role": "assistant"}
    if role := role_named(name):
        return {**others, "role": role}
    if assistants:
        return {"speaker": name, **others, "role": "user"}
    return item
