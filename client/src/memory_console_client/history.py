"""A list of items in working memory that is changed by edits, never by saving a local copy.

Each edit is applied to what the server holds when its turn in the queue comes. So a writer that
could not read the list cannot shorten it, and two writers lose nothing.
"""

import json
from dataclasses import dataclass, field
from functools import partial
from typing import Any
from uuid import uuid4

from memory_console_client.answers import WorkingMemory
from memory_console_client.errors import Refused
from memory_console_client.link import Link
from memory_console_client.outbox import Write
from memory_console_client.reading import stored_working_memory
from memory_console_client.service import encode, thread_path

EDITS_REMEMBERED = 32


@dataclass(frozen=True)
class Edit:
    clear: bool = False
    # Removed only if the list ends with them.
    remove: list[Any] = field(default_factory=list)
    add: list[Any] = field(default_factory=list)
    id: str = field(default_factory=lambda: uuid4().hex[:16])


@dataclass(frozen=True)
class History:
    items: list[Any] = field(default_factory=list)
    # The latest that were applied, so that one whose answer was lost is not applied twice.
    edits: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, stored: WorkingMemory) -> "History":
        try:
            document = stored.json() or []
            if isinstance(document, list):
                return cls(document)
            return cls(list(document["items"]), list(document.get("edits", ())))
        except (ValueError, LookupError, TypeError):
            raise Refused("this thread's working memory is not a list of items") from None

    def after(self, edit: Edit) -> "History":
        if edit.id in self.edits:
            return self
        items = [] if edit.clear else self.items
        if edit.remove and items[-len(edit.remove) :] == edit.remove:
            items = items[: -len(edit.remove)]
        return History(items + edit.add, [*self.edits, edit.id][-EDITS_REMEMBERED:])


async def read_history(link: Link, thread: str, known: History | None) -> tuple[History, bool]:
    """With the queued edits, and whether it is whole. `known` stands in if the read fails."""
    # Noted first: one that is delivered during the read may be in neither the answer nor the queue.
    queued = _queued_edits(link, thread)

    async def fetch() -> History | None:
        nonlocal queued
        queued = _queued_edits(link, thread)
        return History.of(await stored_working_memory(link, thread))

    stored = await link.read("the history", fetch, None, thread=thread)
    if stored is None and known is not None:
        return known, False
    history = stored or History()
    for edit in queued:
        history = history.after(edit)
    return history, stored is not None


async def edit_history(link: Link, thread: str, user: str | None, edit: Edit) -> None:
    with link.preparing("working memory", thread):
        frozen = encode(vars(edit))
        edit = Edit(**json.loads(frozen))
        send = partial(_apply, link, thread, user, edit)
        await link.write(Write("working memory", send, len(frozen), thread, user, edit))


def _queued_edits(link: Link, thread: str) -> list[Edit]:
    return [change for change in link.outbox.changes(thread) if isinstance(change, Edit)]


async def _apply(link: Link, thread: str, user: str | None, edit: Edit) -> None:
    while True:
        stored = await stored_working_memory(link, thread)
        history = History.of(stored)
        edited = history.after(edit)
        if edited.items == history.items:
            return
        try:
            await link.service.request(
                "PUT",
                thread_path(thread, "/working-memory"),
                encode(vars(edited)),
                params={"user": user},
                headers={"If-Match": stored.etag} if stored.etag else {"If-None-Match": "*"},
            )
            return
        except Refused as error:
            if error.status != 412:
                raise
