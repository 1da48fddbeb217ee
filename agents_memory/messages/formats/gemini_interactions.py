"""The steps of Gemini's Interactions API. Its calls have the shape of OpenAI's Responses items."""

from typing import Any

from agents_memory.messages.content import content_parts, result_text
from agents_memory.messages.fields import Fields
from agents_memory.messages.message import Message, Note, Role, ToolResult

SPEAKERS: dict[str, Role] = {
    "user_input": "user",
    "model_output": "assistant",
    "system_input": "system",
}


def decode(item: Fields) -> Message | None:
    kind = item.text("type")
    if "role" in item:
        return None
    if kind in SPEAKERS:
        return Message(SPEAKERS[kind], content_parts(item.get("content")))
    if kind == "thought":
        thoughts = (block.text("text") for block in item.children("summary"))
        return Message("assistant", [Note("thinking", "\n".join(thoughts))])
    if kind.endswith("_result") and not kind.endswith("_call_result") and "call_id" in item:
        output = result_text(item.get("result"))
        failed = item.get("is_error") is True
        return Message(
            "tool", [ToolResult(item.text("name"), output, item.text("call_id"), failed)]
        )
    return None


def steps_of(interaction: Fields) -> list[Any]:
    """A whole interaction's, after its `input` if they do not repeat that. Otherwise none."""
    kinds = {step.text("type") for step in interaction.children("steps")}
    if not kinds & SPEAKERS.keys():
        return []
    steps: list[Any] = interaction.get("steps")
    given = interaction.get("input")
    if "user_input" in kinds or not given:
        return steps
    is_history = any(decode(step) for step in interaction.children("input"))
    return [*(given if is_history else [{"type": "user_input", "content": given}]), *steps]
