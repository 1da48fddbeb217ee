"""A session of Claude Code: an entry on each line, which names the entry before it."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from agents_memory.common.json_object import Json
from agents_memory.messages.fields import Fields
from agents_memory.transfer.reading import blocks
from agents_memory.transfer.reading.formats import Entry, LogFormat
from agents_memory.transfer.reading.records import Conversation, LeftOut, ReadingState, Record

_NOTICES = blocks.notice_pattern(
    r"system-reminder|(?:local-)?command-[a-z]+|bash-(?:input|stdout|stderr)|ide_[a-z_]+"
    r"|task-notification|(?:teammate|agent|cross-session)-message|[a-z-]+-hook",
    [
        r"\[Request interrupted by user",
        "Caveat: The messages below were generated",
        "This session is being continued from a previous conversation",
    ],
)
_FLAGS_OF_NOTICES = ("is_meta", "is_api_error_message", "is_visible_in_transcript_only")
# The likeliest to be the person's own choice comes first.
_TITLES = ("custom_title", "ai_title", "summary")


@dataclass
class _Node:
    session: str
    parent: str
    messages: list[Json]
    # The lines of one reply share it.
    reply_id: str
    is_prompt: bool
    is_compaction: bool


def _matches(entry: Fields) -> bool:
    if "leaf_uuid" in entry or entry.text("type") in ("file-history-snapshot", "queue-operation"):
        return "type" in entry
    return "session_id" in entry and "uuid" in entry and "parentUuid" in entry.raw


def _read(place: str, entries: Iterator[Entry], _: ReadingState) -> Iterator[Record]:
    nodes: dict[str, _Node] = {}
    titles = []
    for entry_place, entry in entries:
        if entry.get("is_sidechain"):
            yield LeftOut(entry_place, "What sub-agents were told and answered was left out.")
        elif uuid := entry.text("uuid"):
            if uuid not in nodes:  # compacting and resuming write entries again
                nodes[uuid] = _node(entry)
        elif entry.text(*_TITLES):
            titles.append(entry)

    sessions = defaultdict(list)
    for node in _without_rewound(nodes):
        sessions[node.session].append(node)
    for session, own in sessions.items():
        envelope = {"id": session, "title": _title(session, titles, nodes)}
        start = max((index for index, node in enumerate(own) if node.is_compaction), default=0)
        context = _messages(own[start:]) if start else None
        if messages := _messages(own):
            yield Conversation(place, messages, envelope, has_ids=True, context=context)
    if not any(node.messages for node in nodes.values()):
        yield LeftOut(place, "Sessions in which nothing was said were left out.")


def _node(entry: Fields) -> _Node:
    # A fork opens with a copy of its origin, where those turns belong.
    origin = entry.child("forked_from")
    fields = {"id": origin.text("message_uuid") or entry.text("uuid"), "at": entry.get("timestamp")}
    messages = _said(entry, fields)
    return _Node(
        session=origin.text("session_id") or entry.text("session_id"),
        parent=entry.text("parent_uuid", "logical_parent_uuid"),
        messages=messages,
        reply_id=entry.child("message").text("id"),
        is_prompt=entry.text("type") == "user"
        and any(each["role"] == "user" and blocks.words_in(each["content"]) for each in messages),
        is_compaction=bool(entry.get("is_compact_summary")),
    )


def _said(entry: Fields, fields: Json) -> list[Json]:
    kind, message, queued = entry.text("type"), entry.child("message"), entry.child("attachment")
    if queued.text("type") == "queued_command":  # typed while the agent was at work
        content = blocks.blocks_of(queued.get("prompt"))
        kind = "user" if queued.text("command_mode") in ("", "prompt") else "system"
    elif kind in ("user", "assistant"):
        content = blocks.blocks_of(message.get("content"))
    else:
        return []
    if entry.get("is_compact_summary"):
        return [blocks.summary(blocks.words_in(content))]
    if any(block.get("type") == "tool_result" for block in content):
        results = [block for block in content if block.get("type") == "tool_result"]
        others = [block for block in content if block.get("type") != "tool_result"]
        return [
            {"role": "user", "content": results},
            *blocks.from_person(others, _NOTICES, **fields),
        ]
    origin = entry.child("origin").text("kind") or queued.child("origin").text("kind")
    is_notice = (
        any(map(entry.get, _FLAGS_OF_NOTICES))
        or origin not in ("", "human")
        or message.text("model") == "<synthetic>"
    )
    if kind == "user" and not is_notice:
        return blocks.from_person(content, _NOTICES, **fields)
    return [{**fields, "role": "system" if is_notice else kind, "content": content}]


def _without_rewound(nodes: dict[str, _Node]) -> list[_Node]:
    """Of two prompts that follow one entry, the one that was carried on later stays.

    Walking up from the last entry would lose more: parallel tool calls branch, and chains break.
    """
    last_below = {uuid: index for index, uuid in enumerate(nodes)}
    for uuid, node in reversed(nodes.items()):
        if node.parent in nodes:
            last_below[node.parent] = max(last_below[node.parent], last_below[uuid])
    prompts = sorted((uuid for uuid in nodes if nodes[uuid].is_prompt), key=last_below.__getitem__)
    chosen = {nodes[uuid].parent: uuid for uuid in prompts}
    rewound: set[str] = set()
    for uuid, node in nodes.items():
        if node.parent in rewound or (
            node.is_prompt and node.parent and chosen[node.parent] != uuid
        ):
            rewound.add(uuid)
    return [node for uuid, node in nodes.items() if uuid not in rewound]


def _messages(nodes: list[_Node]) -> list[Json]:
    """A reply is written a block to a line, and a block may be written again as it grows."""
    messages: list[Json] = []
    replies: dict[str, list[Json]] = {}
    for node in nodes:
        for message in node.messages:
            if message["role"] != "assistant" or not node.reply_id:
                if node.is_prompt:  # some gateways give every reply the same id
                    replies.clear()
                messages.append(message)
                continue
            if node.reply_id not in replies:
                replies[node.reply_id] = []
                messages.append({**message, "content": replies[node.reply_id]})
            for block in message["content"]:
                _add_block(replies[node.reply_id], block)
    return messages


def _add_block(content: list[Json], block: Json) -> None:
    last = blocks.words_in(content[-1:])
    if last and blocks.words_in([block]).startswith(last):
        content[-1] = block
    elif block not in content:
        content.append(block)


def _title(session: str, titles: list[Fields], nodes: dict[str, _Node]) -> str | None:
    """A file may open with the summaries of other sessions."""
    for name in _TITLES:
        for entry in reversed(titles):
            leaf = nodes.get(entry.text("leaf_uuid"))
            if entry.text(name) and session == (leaf.session if leaf else entry.get("session_id")):
                return entry.text(name)
    return None


LOG = LogFormat("Claude Code session", _matches, _read)
