import json
from collections.abc import Iterator
from datetime import timedelta
from typing import Any

from django.db import transaction
from django.utils import timezone

from agents_memory.agent_settings.configure import Settings, configure_agent
from agents_memory.common.preconditions import Preconditions
from agents_memory.conversations.transcript import append_turns
from agents_memory.conversations.working_memory import Checkpoint, save_working_memory
from agents_memory.core_memory.blocks import Block, write_core
from agents_memory.core_memory.pins import set_pinned
from agents_memory.demo import platform, shop, wedding
from agents_memory.demo.script import (
    AgentSetup,
    CheckpointPlan,
    ScriptedConversation,
    ScriptedTurn,
    Tool,
)
from agents_memory.facts.remember import remember
from agents_memory.tenancy.access import Access
from agents_memory.tenancy.buckets import named_bucket
from agents_memory.tenancy.credentials import ensure_integration
from agents_memory.tenancy.tombstones import last_erasure

TIME_BETWEEN_TURNS = timedelta(seconds=40)


def load_demo() -> None:
    """Loading again adds nothing, and does not bring back what was erased."""
    for story in (platform, shop, wedding):
        access = Access(ensure_integration(story.INTEGRATION))
        setups = [each for each in getattr(story, "SETUPS", []) if not access.agent(each.agent)]
        for conversation in story.CONVERSATIONS:
            agent = conversation.agent
            key = conversation.key
            known = access.threads(agent).filter(key=key).exists()
            if not known and not last_erasure(access.integration, agent=agent, key=key):
                _play(access, conversation, story.SYSTEM_PROMPT)
        for setup in setups:
            _set_up(access, setup)


def _set_up(access: Access, setup: AgentSetup) -> None:
    agent = configure_agent(access, agent=setup.agent, settings=Settings(**setup.settings))
    for user, sections in setup.core:
        bucket = named_bucket(access, agent, bucket=None, user=user, project=None)
        write_core(access, Block(agent, bucket), sections, preconditions=Preconditions())
    for fact in access.facts(agent.name).current().filter(name__in=setup.pinned):
        set_pinned(access, agent=agent.name, fact_id=str(fact.pk), is_pinned=True)


@transaction.atomic
def _play(access: Access, conversation: ScriptedConversation, prompt: str) -> None:
    agent = conversation.agent
    key = conversation.key
    memory = conversation.memory
    lines = [step for step in conversation.steps if isinstance(step, ScriptedTurn)]
    began = timezone.now() - timedelta(hours=conversation.hours_ago)
    turns = [
        {
            "role": line.role,
            "text": line.text,
            "at": (began + TIME_BETWEEN_TURNS * index).isoformat(),
            "speaker": conversation.speaker if line.role == "user" else None,
        }
        for index, line in enumerate(lines)
    ]
    saved_after = len(turns)
    if isinstance(memory, CheckpointPlan) and memory.saved_after:
        saved_after = memory.saved_after
    append_turns(
        access,
        agent=agent,
        key=key,
        user=conversation.user,
        title=conversation.title,
        turns=turns[:saved_after],
    )
    if memory is not None:
        checkpoint = _checkpoint(conversation, memory, saved_after, prompt)
        checkpoint.iteration = saved_after // 2
        checkpoint.at = began + TIME_BETWEEN_TURNS * saved_after
        save_working_memory(access, agent=agent, key=key, checkpoint=checkpoint)
    append_turns(access, agent=agent, key=key, turns=turns[saved_after:])
    _remember_facts(access, conversation, lines)


def _remember_facts(
    access: Access, conversation: ScriptedConversation, lines: list[ScriptedTurn]
) -> None:
    for seq, line in enumerate(lines, start=1):
        if fact := line.fact:
            remember(
                access,
                agent=conversation.agent,
                thread=conversation.key,
                seq=seq,
                name=fact.name,
                text=fact.text,
                quote=fact.quote,
            )


def _checkpoint(
    conversation: ScriptedConversation,
    memory: CheckpointPlan | bytes,
    saved_after: int,
    prompt: str,
) -> Checkpoint:
    if isinstance(memory, bytes):
        return Checkpoint(memory, "text/plain")
    payload = _payload(conversation, memory, saved_after, prompt)
    return Checkpoint(payload, summarised=memory.summarised)


def _payload(
    conversation: ScriptedConversation, memory: CheckpointPlan, saved_after: int, prompt: str
) -> bytes:
    messages: list[dict[str, Any]] = []
    if memory.summary:
        messages.append(
            {"role": "user", "content": f"Summary of earlier conversation:\n{memory.summary}"}
        )
    seq = 0
    for number, step in enumerate(conversation.steps):
        if isinstance(step, ScriptedTurn):
            seq += 1
            if memory.keeps_from <= seq <= saved_after:
                messages.append({"role": step.role, "content": step.shortened_to or step.text})
        elif memory.keeps_from <= seq < saved_after:
            messages += _tool_messages(step, f"call_{number}", memory.format)
    if memory.format == "anthropic":
        return json.dumps({"system": prompt, "messages": messages}, ensure_ascii=False).encode()
    return json.dumps(
        [{"role": "system", "content": prompt}, *messages], ensure_ascii=False
    ).encode()


def _tool_messages(tool: Tool, call_id: str, format: str) -> Iterator[dict[str, Any]]:
    result = json.dumps(tool.result, ensure_ascii=False)
    if format == "anthropic":
        use = {"type": "tool_use", "id": call_id, "name": tool.name, "input": tool.arguments}
        answer = {"type": "tool_result", "tool_use_id": call_id, "content": result}
        yield {"role": "assistant", "content": [use]}
        yield {"role": "user", "content": [{**answer, "is_error": tool.failed}]}
    else:
        function = {"name": tool.name, "arguments": json.dumps(tool.arguments, ensure_ascii=False)}
        call = {"id": call_id, "type": "function", "function": function}
        yield {"role": "assistant", "content": None, "tool_calls": [call]}
        yield {"role": "tool", "tool_call_id": call_id, "content": result}
