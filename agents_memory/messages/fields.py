"""Forgiving access to JSON of unknown shape."""

import json
from functools import lru_cache
from typing import Any

from agents_memory.messages.message import Role

ROLES: dict[str, Role] = {
    **dict.fromkeys(["user", "human"], "user"),
    **dict.fromkeys(["assistant", "ai", "model"], "assistant"),
    **dict.fromkeys(["system", "developer"], "system"),
    **dict.fromkeys(["tool", "function"], "tool"),
}


@lru_cache(maxsize=512)
def _plain(key: str) -> str:
    return key.replace("_", "").strip().lower()


class Fields:
    """A JSON object whose keys match in any spelling: tool_calls, toolCalls, ToolCalls.

    Anything else reads as an empty object, so decoders need no type checks.
    """

    def __init__(self, value: Any) -> None:
        self.raw = value
        items = value.items() if isinstance(value, dict) else ()
        self._values = {_plain(key[:64]): item for key, item in items if item is not None}

    def __contains__(self, key: str) -> bool:
        return _plain(key) in self._values

    def get(self, *keys: str) -> Any:
        """The first of these that is present and not null."""
        for key in keys:
            if (value := self._values.get(_plain(key))) is not None:
                return value
        return None

    def spelling(self, key: str) -> str:
        """A key that is present, as the object has it."""
        return next(str(own) for own in self.raw if _plain(own[:64]) == _plain(key))

    def text(self, *keys: str) -> str:
        value = self.get(*keys)
        return value if isinstance(value, str) else ""

    def child(self, *keys: str) -> "Fields":
        return Fields(self.get(*keys))

    def children(self, *keys: str) -> list["Fields"]:
        value = self.get(*keys)
        return [Fields(item) for item in value] if isinstance(value, list) else []

    def role(self, key: str = "role") -> Role | None:
        return ROLES.get(self.text(key).strip().lower())


def as_text(value: Any) -> str:
    if value is None:
        return ""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
