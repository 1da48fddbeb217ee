"""The sessions of Strands Agents: a folder for each, with a file for each message."""

import re
from collections import defaultdict
from collections.abc import Iterator

from agents_memory.common.problems import Problem
from agents_memory.messages.fields import Fields
from agents_memory.transfer.reading import blocks
from agents_memory.transfer.reading.files import File
from agents_memory.transfer.reading.formats import FileFormat
from agents_memory.transfer.reading.records import Conversation, ReadingState, Record, Unreadable

_MESSAGE = re.compile(
    r"(?P<folder>(?P<root>(?:.*/)?)agents/agent_(?P<agent>[^/]+)/)"
    r"messages/message_(?P<number>\d{1,9})\.json"
)


def _select(files: list[File]) -> list[File]:
    names = set()
    for file in files:
        if path := _MESSAGE.fullmatch(file.name):
            names |= {file.name, f"{path['root']}session.json", f"{path['folder']}agent.json"}
    return [file for file in files if file.name in names]


def _read(files: list[File], reading: ReadingState) -> Iterator[Record]:
    reading.found("Strands session")
    by_name = {file.name: file for file in files}
    folders: dict[tuple[str, str, str], dict[int, File]] = defaultdict(dict)
    for file in files:
        if path := _MESSAGE.fullmatch(file.name):
            folders[path["root"], path["folder"], path["agent"]][int(path["number"])] = file
    has_several_agents = len({agent for *_, agent in folders}) > 1

    for (root, folder, agent), numbered in folders.items():
        damaged: list[Unreadable] = []
        session = _object(by_name.get(f"{root}session.json"), damaged)
        state = _object(by_name.get(f"{folder}agent.json"), damaged)
        messages = {}
        for number, file in sorted(numbered.items()):
            saved = _object(file, damaged)
            # A guardrail's replacement stands beside what it hides.
            if isinstance(message := saved.get("redact_message", "message"), dict):
                messages[number] = {**message, "id": number, "at": saved.get("created_at")}
        yield from damaged
        named = root.rstrip("/").rpartition("/")[2].removeprefix("session_")
        yield Conversation(
            folder.rstrip("/"),
            list(messages.values()),
            {"id": session.get("session_id") or named, "created_at": session.get("created_at")},
            agent=agent if has_several_agents else None,
            has_ids=True,
            context=_context(messages, state.child("conversation_manager_state")),
        )


def _object(file: File | None, damaged: list[Unreadable]) -> Fields:
    if file:
        try:
            return file.json_object()
        except Problem as problem:
            damaged.append(Unreadable(file.place(), str(problem)))
    return Fields({})


def _context(messages: dict[int, dict[str, object]], manager: Fields) -> list[object]:
    removed = manager.get("removed_message_count")
    first = removed if isinstance(removed, int) else 0
    kept: list[object] = [message for number, message in messages.items() if number >= first]
    summary = "\n".join(
        b.text("text") for b in manager.child("summary_message").children("content")
    )
    return [blocks.summary(summary), *kept] if summary else kept


FORMAT = FileFormat(_select, _read)
