"""Letta's agent file. Version 1 is one agent. Version 2 lists agents, and their blocks apart."""

import re
from collections.abc import Iterator
from dataclasses import replace

from agents_memory.common import limits
from agents_memory.common.json_object import Json
from agents_memory.messages.fields import Fields
from agents_memory.transfer.reading import blocks
from agents_memory.transfer.reading.formats import JsonFormat
from agents_memory.transfer.reading.json_values import decoded
from agents_memory.transfer.reading.records import Conversation, CoreSection, LeftOut, Record

NAME = "Letta agent file"
_NOTICES = blocks.notice_pattern("system-reminder|system-alert|task-notification")
# Any other kind of agent thinks in its text, and speaks only by calling `send_message`.
_PLAIN_SPEAKERS = ("letta_v1_agent", "react_agent", "workflow_agent")
# The thought in the sample exchange that every new agent is given.
_BOOT_THOUGHT = "Bootup sequence complete."
_EVENTS = ("heartbeat", "login", "system_alert", "system_message")


def _is_version_1(document: Fields) -> bool:
    return isinstance(document.get("core_memory"), list) and "llm_config" in document


def _is_version_2(document: Fields) -> bool:
    return isinstance(document.get("agents"), list) and isinstance(document.get("blocks"), list)


def _read_version_1(place: str, agent: Fields) -> Iterator[Record]:
    return _read_agent(place, agent, agent.children("core_memory"))


def _read_version_2(place: str, document: Fields) -> Iterator[Record]:
    by_id = {block.text("id"): block for block in document.children("blocks")}
    listed = document.children("agents")
    # What such an agent hears as the user is another agent's transcript.
    agents = [agent for agent in listed if "sleeptime" not in agent.text("agent_type")]
    if len(agents) < len(listed):
        yield LeftOut(place, "Sleep-time agents, which talk to nobody, were left out.")
    for agent in agents:
        ids = [str(block_id.raw) for block_id in agent.children("block_ids")]
        core = [by_id[key] for key in ids if key in by_id] + agent.children("memory_blocks")
        name = re.sub(r"[^A-Za-z0-9._-]+", "-", agent.text("name")).strip("-") or agent.text("id")
        for record in _read_agent(place, agent, core):
            yield replace(record, agent=name[: limits.NAME_CHARACTERS] if len(agents) > 1 else None)


def _read_agent(place: str, agent: Fields, core: list[Fields]) -> Iterator[Record]:
    exported = list(enumerate(agent.children("messages")))
    if all(message.text("created_at") for _, message in exported):
        exported.sort(key=lambda pair: pair[1].text("created_at"))
    listed = agent.children("in_context_message_indices", "in_context_message_ids")
    in_context = {str(key.raw) for key in listed}
    speaks_plainly = agent.text("agent_type") in _PLAIN_SPEAKERS
    messages, context = [], []
    for index, message in exported:
        new = _messages(message, speaks_plainly=speaks_plainly)
        messages += new
        if message.get("in_context") or {str(index), message.text("id")} & in_context:
            context += new
    if messages:
        # The file's ids are numbered afresh in each export, so the turns have to be the key.
        yield Conversation(place, messages, {"title": agent.get("name")}, context=context)
    for block in core:
        label, value = block.text("label").rpartition("/")[2], block.text("value").strip()
        if label and value:
            yield CoreSection(place, label, value, label == "persona", is_optional=True)


def _messages(message: Fields, *, speaks_plainly: bool) -> list[Json]:
    role, at = message.text("role"), message.get("created_at")
    content = blocks.blocks_of(message.get("content", "text"))
    if role == "user":
        return _from_person(content, at)
    if role == "tool":
        returns = message.children("tool_returns")
        output = blocks.words_in(content) or [each.get("func_response") for each in returns]
        return [{"role": role, "tool_call_id": message.get("tool_call_id"), "content": output}]
    calls = message.children("tool_calls")
    if role != "assistant" and not calls:
        return [{"role": "system", "content": content}]

    functions = [(call.get("id"), call.child("function")) for call in calls]
    sent = [
        Fields(decoded(function.get("arguments"))).text("message")
        for _, function in functions
        if function.text("name") == "send_message"
    ]
    thought = blocks.words_in(content)
    if sent or not speaks_plainly:
        content = [each for each in content if each.get("type") != "text"]
        content += [blocks.thinking(thought)] if thought else []
    if not thought.startswith(_BOOT_THOUGHT):
        content += map(blocks.text, sent)
    content += (blocks.tool_call(key, f.get("name"), f.get("arguments")) for key, f in functions)
    return [{"at": at, "role": "assistant", "content": content}]


def _from_person(content: list[Json], at: object) -> list[Json]:
    """Letta packs what the person says as JSON, and sends its own events the same way."""
    events, said, speaker = [], [], None
    for block in content:
        packed = Fields(decoded(blocks.words_in([block])))
        if packed.text("type") == "user_message":
            said += blocks.blocks_of(packed.get("message"))
            speaker = packed.text("name") or None
        elif packed.text("type") in _EVENTS:
            events.append(blocks.notice(packed.text("message") or blocks.words_in([block])))
        else:
            said.append(block)
    return [*events, *blocks.from_person(said, _NOTICES, at=at, speaker=speaker)]


VERSION_1 = JsonFormat(NAME, "core_memory", _is_version_1, _read_version_1)
VERSION_2 = JsonFormat(NAME, "agents", _is_version_2, _read_version_2)
