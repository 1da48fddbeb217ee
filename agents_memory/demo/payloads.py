"""Writes a scripted conversation's working memory, as a provider's messages."""

import json
from collections.abc import Iterator
from typing import Any

from agents_memory.demo.script import CheckpointPlan, ScriptedConversation, ScriptedTurn, Tool


def payload_of(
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
