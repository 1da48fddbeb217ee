"""What was said in a call's messages, without what an application added in either role."""

import re
from collections.abc import Sequence

from agents_memory.inspection.summary_detection import looks_like_summary, narrates
from agents_memory.messages import Message
from agents_memory.messages.message import Note, Part, Text, ToolCall, ToolResult

# Pydantic AI has a structured answer given as a call to this tool, and then returns these words.
_OUTPUT_TOOL, _ACCEPTED = "final_result", "Final result processed"
_RETRY = re.compile(
    r"<pyai:(?:retry_feedback|validation_errors)>|\n\nFix the errors and try again\.\s*\Z"
)
_NOTICE = re.compile(
    r"\s*<(system|system-reminder|tool_response|tool_result|function_results|pyai:\w+)[ >]"
    r"(?:(?!</\1>).)*(?:</\1>\s*)?\Z",
    re.DOTALL,
)
_ACTION = re.compile(r"^Action:[^\n]*\n\s*(?:Action Input:|PAUSE\b)|^Action: *\w+ ?[\[(:]", re.M)
_FINAL_ANSWER = re.compile(r"^(?:Final )?Answer:", re.MULTILINE)
_RETRIEVED = re.compile(
    r"^[#* -]{0,6}(?:(?:relevant|retrieved) )?(?:context|documents|sources|passages|excerpts"
    r"|search results|chat history)\**(?::|[ \t]*$)|<(?:context|documents?|sources?)>"
    r"|\A[^\n]{0,80}\b(?:context information is below|(?:following|provided) (?:\w+ ){0,3}context)",
    re.IGNORECASE | re.MULTILINE,
)
_QUESTION = re.compile(
    r"^[#* ]{0,6}(?:(?:user(?:'s)?|follow.up) )?(?:question|query|(?<=up )input)\**(?::\**|[ \t]*$)"
    r"|<(?:user_)?(?:question|query)>",
    re.IGNORECASE | re.MULTILINE,
)
_AFTER_QUESTION = re.compile(
    r"^[#* ]{0,6}(?:(?:helpful )?answer|standalone question)\**:|</(?:user_)?(?:question|query)>",
    re.IGNORECASE | re.MULTILINE,
)
_CONTEXT_ELEMENT = re.compile(r"\A\s*<(context|documents|sources)>.*</\1>", re.DOTALL)
_ACKNOWLEDGES = re.compile(
    r"(?:(?:understood|ok(?:ay)?|got it|noted|acknowledged|thanks|thank you)[,.! ]*)+"
    r"(?:(?<=[,.!] )(?:I(?:'ll| will| have| understand)|thanks for)\b[^?\n]{0,80})?",
    re.IGNORECASE,
)


def as_said(messages: Sequence[Message]) -> list[Message]:
    """One for each, so that their indexes agree."""
    said: list[Message] = []
    for index, message in enumerate(messages):
        if message.role == "assistant":
            is_refused = refuses(messages[index + 1 : index + 2], message)
            parts = [] if is_refused else list(map(_agents_part, message.parts))
        elif message.role == "user":
            before = messages[index - 1].text if index else ""
            parts = [_persons_part(part, before) for part in message.parts]
        else:
            parts = message.parts
        said.append(Message(message.role, parts))
    _drop_summaries(said)
    return said


def refuses(following: Sequence[Message], reply: Message) -> bool:
    """Whether the application sent a reply back to the model, so that nobody heard it."""
    answers = {part.call_id for part in calls_to_tools(reply) if part.name.startswith(_OUTPUT_TOOL)}
    return any(
        (each.role == "user" and _RETRY.search(each.text))
        or any(part.call_id in answers and _ACCEPTED not in part.text for part in results_in(each))
        for each in following
    )


def calls_to_tools(message: Message) -> list[ToolCall]:
    return [part for part in message.parts if isinstance(part, ToolCall)]


def results_in(message: Message) -> list[ToolResult]:
    return [part for part in message.parts if isinstance(part, ToolResult)]


def follows_a_tool(messages: Sequence[Message], index: int) -> bool:
    """A tool's pictures and longer output are sent there, in the person's role."""
    for message in reversed(messages[: index + 1]):
        if results := results_in(message):
            return not any(_ACCEPTED in each.text for each in results)
        if message.role != "user":
            break
    return False


def acknowledges(message: Message) -> bool:
    return len(message.text) < 200 and bool(_ACKNOWLEDGES.fullmatch(message.text.strip()))


def _agents_part(part: Part) -> Part:
    if isinstance(part, ToolCall) and part.name.startswith(_OUTPUT_TOOL):
        return Text(part.text)
    # ReAct's steps are written as text.
    if isinstance(part, Text) and part.text.lstrip().startswith(("Thought:", "Action:", "Final A")):
        if answer := _FINAL_ANSWER.search(part.text):
            return Text(part.text[answer.end() :].strip())
        is_a_thought = part.text.lstrip().startswith("Thought:") and "Action:" in part.text
        if is_a_thought or _ACTION.search(part.text):
            return ToolCall("action", part.text)
    return part


def _persons_part(part: Part, before: str) -> Part:
    if not isinstance(part, Text):
        return part
    if part.text.lstrip().startswith("Observation:") and "Action" in before:
        return ToolResult("action", part.text)
    if _RETRY.search(part.text) or _NOTICE.match(part.text):
        return Note("notice", part.text)
    return Text(_question_in(part.text), part.cited)


def _question_in(text: str) -> str:
    """Out of a template that sets it among retrieved text. Any other text is left whole."""
    if not _RETRIEVED.search(text):
        return text
    if labels := list(_QUESTION.finditer(text)):
        question = text[labels[-1].end() :]
        for ending in (_AFTER_QUESTION, _RETRIEVED):
            question = ending.split(question, maxsplit=1)[0]
        return question.strip() or text
    return _CONTEXT_ELEMENT.sub("", text).strip() if _CONTEXT_ELEMENT.match(text) else text


def _drop_summaries(messages: list[Message]) -> None:
    """With the "Understood." that is put after one, so that the roles alternate."""
    earlier = [index for index, each in enumerate(messages) if each.is_turn][:-1]
    for place, index in enumerate(earlier[:3]):
        if looks_like_summary(messages[index]) or narrates(messages[index]):
            filler = [at for at in earlier[place + 1 : place + 2] if acknowledges(messages[at])]
            for at in (index, *filler):
                messages[at] = Message("system", [Note("notice", messages[at].text)])
