"""Recognises the message in which an agent folded earlier turns."""

import re
from collections.abc import Iterable

from agents_memory.messages import Message
from agents_memory.messages.message import Note

_EARLIER = r"(?:conversation|chat|discussion|dialog(?:ue)?|history|context|messages|turns|session)"
_NAMES_A_SUMMARY = (
    rf"(?:summary|recap) of [\w' ]{{0,30}}{_EARLIER}|{_EARLIER}[ _-](?:summary|recap)|"
    rf"summary so far|(?:compacted|summari[sz]ed) [\w' ]{{0,20}}{_EARLIER}|"
    rf"continued from a previous {_EARLIER}"
)
_LOOKS_BACK = (
    rf"(?:previously|earlier|so far),? (?:in|on) (?:this|the|our) {_EARLIER}|"
    rf"(?:previously|(?:the )?(?:{_EARLIER}|story) so far)(?= *:)"
)
_OPENING = re.compile(
    rf"\W*(?:summary\W*?[:>\]\n]|{_LOOKS_BACK}|[^\n.?]{{0,60}}?(?:{_NAMES_A_SUMMARY}))",
    re.IGNORECASE,
)
# Inside a system prompt it has to be a heading: instructions may merely mention summaries.
_HEADING = re.compile(
    rf"(?:{_NAMES_A_SUMMARY})[\w ]{{0,20}}[:>]|^#+ *(?:{_NAMES_A_SUMMARY})|^summary:|<summary>|"
    rf"^\W{{0,4}}(?:{_LOOKS_BACK}) *:",
    re.IGNORECASE | re.MULTILINE,
)
# What follows a heading in a template that has nothing to put there yet.
_EMPTY_SLOT = re.compile(
    r"(?:(?<![:>\]\n])[\w ]{0,20}[:>\]])?[^\w<#{]*+"
    r"(?:\Z|</|\{+\w*\}|"
    r"(?:none|n/a|null|empty|nothing|no (?:\w+ ){0,2}(?:summary|history|conversation|messages))"
    r"(?: yet| so far| available)*[^\w\n]*(?:$|</))",
    re.IGNORECASE | re.MULTILINE,
)
_PRODUCE = (
    r"(?:give|write|provide|produce|generate|create|include|add|append|send|offer|end|finish|"
    r"start|begin|close|wrap|put|return|output|answer|reply|respond|prepare|make|draft|format|keep)"
)
# A prompt that asks for a summary: in the words before the heading, or in those under it.
_ASKS_BEFORE = re.compile(
    rf"\b{_PRODUCE}\b(?!.*\b(?:here is|here's|following|below|this)\b)[^.!?\n]*\Z|"
    r"\b(?:form|format|template|structure|like this):\s*\Z",
    re.IGNORECASE,
)
_ASKS_AFTER = re.compile(
    r"(?:(?<![:>\]\n])[\w ]{0,20}[:>\]])?[^\w<\[]*+"
    rf"(?:(?:(?:{_PRODUCE}|use) (?:an?|the|it|with|by|your|one|each)|when(?:ever)?|if|always|"
    r"never|do not|don't|summari[sz]e|tags?|at the end|you (?:are|must|should|will|may)|"
    r"your (?:job|task|role))\b|"
    r"(?:one|two|three|\d+|a few|a short|a brief) (?:\w+ )?(?:line|sentence|paragraph|bullet)|"
    r"<[^<>\n]* [^<>=\n]*>|\[[a-z ]+\]\s*$)",
    re.IGNORECASE | re.MULTILINE,
)
# A sentence that reports on a speaker, as in "The human asks about ...".
_REPORT = re.compile(
    r"(?:^|[.!] )(?:the )?(?:human|user|customer|person|caller|AI|assistant) "
    r"(?!is |has )(?:\w+(?:s|ed)|said|told)\b",
    re.IGNORECASE | re.MULTILINE,
)
OPENING_CHARACTERS = 200
COMPARED_CHARACTERS = 4000


def looks_like_summary(message: Message, ignoring: Iterable[str] = ()) -> bool:
    """By a framework's marker, or by a heading with something under it."""
    if _notes(message, "summary"):
        return True
    text = message.text
    for said in ignoring:
        text = text.replace(said.strip(), "")
    headings: list[re.Match[str]] = []
    for prompt in _notes(message, "instructions"):
        headings += _HEADING.finditer(prompt)
    if message.role == "system":
        headings += _HEADING.finditer(text)
    headings = [heading for heading in headings if not _asks_for_one(heading)]
    if message.role != "system" and (opening := _OPENING.match(text, 0, OPENING_CHARACTERS)):
        headings.append(opening)
    return any(not _EMPTY_SLOT.match(heading.string, heading.end()) for heading in headings)


def _asks_for_one(heading: re.Match[str]) -> bool:
    prompt, start = heading.string, heading.start()
    before = prompt[max(start - OPENING_CHARACTERS, 0) : start]
    return bool(_ASKS_BEFORE.search(before) or _ASKS_AFTER.match(prompt, heading.end()))


def _notes(message: Message, label: str) -> list[str]:
    return [part.text for part in message.parts if isinstance(part, Note) and part.label == label]


def narrates(message: Message) -> bool:
    """Whether it opens by reporting what a speaker said or did."""
    return bool(_REPORT.search(message.text, 0, OPENING_CHARACTERS))


def unheaded_summary(candidates: dict[int, Message], lost: str, is_promised: bool) -> int | None:
    """The message that best retells the lost turns. `is_promised`: the agent says there is one."""
    lost_stems = _stems(lost)
    shares = {}
    for index, message in candidates.items():
        stems = _stems(message.text[-COMPARED_CHARACTERS:])
        in_common = len(stems & lost_stems)
        share = in_common / max(len(stems), 1)
        retells = in_common >= 3 and share >= 1 / 3
        is_the_prompt = index == 0 and message.role == "system"
        if message.text and (retells or (is_promised and not is_the_prompt)):
            shares[index] = share
    return max(shares, key=lambda index: shares[index], default=None)


def _stems(text: str) -> set[str]:
    """Crude, but it joins "booked" to "books" and passes over the shortest words."""
    return set(re.findall(r"\b\w{4}", text.casefold()))
