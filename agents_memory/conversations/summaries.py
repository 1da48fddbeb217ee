"""Recognises the message in which an agent folded earlier turns."""

import re

from agents_memory.messages import Message
from agents_memory.messages.message import Note

_EARLIER = r"(?:conversation|chat|discussion|dialog(?:ue)?|history|context|messages|turns|session)"
_NAMES_A_SUMMARY = (
    rf"(?:summary|recap) of [\w' ]{{0,30}}{_EARLIER}|{_EARLIER}[ _-](?:summary|recap)|"
    rf"summary so far|(?:compacted|summari[sz]ed) [\w' ]{{0,20}}{_EARLIER}|"
    rf"continued from a previous {_EARLIER}"
)
_OPENING = re.compile(
    rf"\W*(?:summary\W*?[:>\]\n]|[^\n.?]{{0,60}}?(?:{_NAMES_A_SUMMARY}))", re.IGNORECASE
)
# Inside a system prompt it has to be a heading: instructions may merely mention summaries.
_HEADING = re.compile(
    rf"(?:{_NAMES_A_SUMMARY})[\w ]{{0,20}}[:>]|^#+ *(?:{_NAMES_A_SUMMARY})|^summary:|<summary>",
    re.IGNORECASE | re.MULTILINE,
)


def looks_like_summary(message: Message) -> bool:
    if any(isinstance(part, Note) and part.label == "summary" for part in message.parts):
        return True
    if message.role != "system" and _OPENING.match(message.text[:200]):
        return True
    instructions = [
        part.text
        for part in message.parts
        if isinstance(part, Note) and part.label == "instructions"
    ]
    prompt = message.text if message.role == "system" else ""
    return any(_HEADING.search(text) for text in [prompt, *instructions])
