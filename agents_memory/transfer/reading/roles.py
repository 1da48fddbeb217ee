"""The names that logs give to the two sides of a conversation."""

from collections.abc import Collection
from typing import Any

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
    **dict.fromkeys(["gpt", "chatgpt", "claude", "outbound", "outgoing"], "assistant"),
}


def role_named(name: str) -> str | None:
    return _NAMES.get(" ".join(name.lower().replace("_", " ").replace("-", " ").split()))


def with_known_role(item: Any, assistants: Collection[str]) -> Any:
    """The message with a role that the decoders know, where its own can be told."""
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
