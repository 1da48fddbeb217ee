"""A session for the OpenAI Agents SDK."""

from copy import deepcopy
from typing import Any

from agents import SessionSettings, TResponseInputItem
from agents.memory import SessionABC
from agents.run import CallModelData, ModelInputData

from memory_console_client import reading, writing
from memory_console_client.background import in_background
from memory_console_client.errors import logger
from memory_console_client.history import Edit, History, edit_history, read_history
from memory_console_client.link import Link

RoleAndText = tuple[str, str]


class MemorySession(SessionABC):
    """Keeps the items as working memory, and adds what was said to the transcript."""

    def __init__(
        self,
        memory: Link,
        session_id: str,
        *,
        user: str | None = None,
        project: str | None = None,
        session_settings: SessionSettings | None = None,
    ) -> None:
        self.session_id = session_id
        self.session_settings = session_settings
        self._memory = memory
        self._user = user
        self._project = project
        self._known: History | None = None
        self._last_read_failed = False
        # What pop and clear took out. Compaction puts some of it back, and that is not new speech.
        self._removed: list[RoleAndText] = []
        self._was_just_read = False
        self._is_rewriting = False

    async def get_items(self, limit: int | None = None) -> list[TResponseInputItem]:
        items = await self._read()
        self._was_just_read = True
        self._is_rewriting = False
        if limit is None and self.session_settings:
            limit = self.session_settings.limit
        return items if limit is None else items[max(len(items) - limit, 0) :]

    async def add_items(self, items: list[TResponseInputItem]) -> None:
        self._was_just_read = False
        turns = [{"role": role, "text": text} for role, text in self._new_turns(items)]
        await in_background(
            writing.record(
                self._memory, self.session_id, turns, user=self._user, project=self._project
            )
        )
        await self._edit(Edit(add=deepcopy(items)))

    async def pop_item(self) -> TResponseInputItem | None:
        """The transcript stays."""
        last = (await self._read())[-1:]
        await self._take_out(last, Edit(remove=deepcopy(last)))
        return last[0] if last else None

    async def clear_session(self) -> None:
        """The transcript stays. After a failed read, so does whatever that read did not show."""
        last_read_failed = self._last_read_failed
        shown = self._known.items if self._known else []
        items = await self._read()
        self._is_rewriting = self._was_just_read
        if last_read_failed:
            logger.warning("Clearing only what was shown of thread %r.", self.session_id)
        await self._take_out(items, Edit(remove=shown) if last_read_failed else Edit(clear=True))

    async def with_recall(self, call: CallModelData[Any]) -> ModelInputData:
        """For `RunConfig(call_model_input_filter=...)`: adds recall to the instructions."""
        sent = call.model_data
        asked = [text for role, text in _turns_in(sent.input) if role == "user"]
        recalled = await in_background(
            reading.recall(
                self._memory,
                asked[-1] if asked else "",
                user=self._user,
                project=self._project,
                thread=self.session_id,
            )
        )
        instructions = "\n\n".join(filter(None, [sent.instructions, recalled.prompt]))
        return ModelInputData(input=sent.input, instructions=instructions or None)

    async def _read(self) -> list[TResponseInputItem]:
        self._known, is_whole = await in_background(
            read_history(self._memory, self.session_id, self._known)
        )
        self._last_read_failed = not is_whole
        return deepcopy(self._known.items)

    async def _edit(self, edit: Edit) -> None:
        await in_background(edit_history(self._memory, self.session_id, self._user, edit))
        if self._known:
            self._known = self._known.after(edit)

    async def _take_out(self, items: list[TResponseInputItem], edit: Edit) -> None:
        self._removed[:0] = _turns_in(items)
        await self._edit(edit)

    def _new_turns(self, items: list[Any]) -> list[RoleAndText]:
        """A rewrite holds summaries and old messages. Only what follows all of those is new."""
        if self._is_rewriting and (edit := _edit_in(_turns_in(items), self._removed)):
            self._removed = []
            self._is_rewriting = False
            return [edit]
        is_input = all(item.get("role") in ("user", "system", "developer") for item in items)
        # A run starts by adding the person's input alone, which is new even if it repeats.
        old = [] if is_input and not self._is_rewriting else self._removed
        start = 0
        for index, item in enumerate(items):
            if (said := _role_and_text(item)) in old:
                old.remove(said)
                start = index + 1
            elif self._is_rewriting and item.get("type") == "compaction":
                start = index + 1
        new = _turns_in(items[start:])
        while self._is_rewriting and new and new[0][0] == "assistant":  # a summary
            del new[0]
        if new:
            self._removed = []
            self._is_rewriting = False
        return new


def _edit_in(turns: list[RoleAndText], before: list[RoleAndText]) -> RoleAndText | None:
    """The person's new words, if a rewrite changed one message of theirs and no other."""
    if len(turns) != len(before):
        return None
    changes = [(new, old) for new, old in zip(turns, before, strict=True) if new != old]
    if len(changes) != 1:
        return None
    new, old = changes[0]
    return new if new[0] == old[0] == "user" else None


def _turns_in(items: list[Any]) -> list[RoleAndText]:
    return [(role, text) for role, text in map(_role_and_text, items) if text.strip()]


def _role_and_text(item: Any) -> RoleAndText:
    """The text is empty unless the person or the assistant said something."""
    role = item.get("role", "")
    if role not in ("user", "assistant"):
        return role, ""
    content = item.get("content") or ""
    if not isinstance(content, str):
        parts = [part for part in content if isinstance(part, dict)]
        texts = [part.get("text") or part.get("refusal") for part in parts]
        content = "\n".join(text for text in texts if isinstance(text, str))
    return role, content
