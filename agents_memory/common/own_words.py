"""Blanks out the parts of a turn whose layout shows that the person did not write them.

Blanks keep every other character in its place, so that a quote is still a slice of the turn.
Pastes and role-play that have no such layout are for the distiller to recognise.
"""

import re
from collections.abc import Iterator

Span = tuple[int, int]

MOST_CHARACTERS = 100_000
_FLAGS = re.IGNORECASE | re.MULTILINE

_CODE = re.compile(r"```.*?```|^[ \t]*```.*", re.DOTALL | re.MULTILINE)
_QUOTED_LINE = re.compile(r"^[ \t]*>.*", _FLAGS)
_WROTE = r"(?:wrote|a écrit|schrieb[^:\n]{0,80}|escribió|escreveu|ha scritto|schreef|写道) ?[:：]"
# All that follows one of these is an earlier mail, unless its lines are marked with ">".
_EARLIER_MAIL = re.compile(
    r"^[ \t]*-{2,} ?(?:original|forwarded|ursprüngliche|weitergeleitete|message|mensaje) .*"
    r"|^begin forwarded message:"
    rf"|^(?:on|le|am|el|em|il|op|在) ?[^\n\d]{{0,20}}\d"
    rf"(?:.{{0,200}}{_WROTE}\s*?$|.{{0,200}}@.{{0,80}}{_WROTE})(?!\s*>)"
    r"|(?:(?<=\n\n)|(?<=\n\r\n))(?:from|von|de) ?: .*\n"
    r"(?:sent|date|to|subject|gesendet|an|envoyé|enviado) ?: ",
    _FLAGS,
)
_END_OF_MAIL = re.compile(r"^[^\w\n]{0,20}end (?:of )?(?:the )?(?:original|forwarded) .*", _FLAGS)
_LOG_LINE = re.compile(
    r"^.{0,30}\d:\d\d.{0,40}\b(?:TRACE|DEBUG|INFO|NOTICE|WARN|WARNING|ERROR|FATAL|CRITICAL)\b.*"
    r"|^System: \[.*",
    re.MULTILINE,
)
# A channel's header has a time or an id: "[Telegram Ana id:7 18:40]", "12/03/26, 10:42 - ".
_CHANNEL_HEADER = re.compile(
    r"^[ \t]*(?:\[(?=[^\]\n]{0,200}(?:\d:\d\d|\d{4}))[^\]\n]{1,200}\]:?"
    r"|\d\d?[/.]\d\d?[/.]\d{2,4},? \d\d?:\d\d(?: ?[ap]m)? -)",
    _FLAGS,
)
_SPEAKS_OF_MEMORY = re.compile(
    r"memor|facts|context|information|(?:previous|past|earlier) ", _FLAGS
)
_RECALLED = (
    r"(?:(?:relevant|retrieved|recalled|related|stored|saved|known|user|long-term) )+"
    r"(?:memory|memories|facts|context|information)\b"
)
# A heading that is not in the first person, and then a list or the rest of its line.
_RECALLED_LIST = re.compile(
    r"^(?![^\n:]{0,100}\b(?:i|me|my|our)\b)(?:"
    rf"(?:[^\n:]{{0,40}}(?:{_RECALLED}|(?:previous|past|earlier) (?:conversation|interaction)s)"
    r".{0,60}|[^\w\n]{0,6}(?:user )?memor(?:y|ies)[^\w\n]{0,6})"
    r"(?:\s*?\n[ \t]*(?:[-*•]|\d+[.)]).*)+"
    rf"|[^\w\n]{{0,6}}(?:{_RECALLED}|memories)[^\n:]{{0,30}}:.*)",
    _FLAGS,
)
_MEMORY_TAG = re.compile(r"<[\w-]*(?:memor|facts|recall)", re.IGNORECASE)
# A runtime's own prompt, in the person's role.
_AUTOMATED = re.compile(
    r"\A\W*(?:\[(?:cron|heartbeat|system|scheduled|automated)\b[^\]\n]{0,80}\]"
    r"|heartbeat\b[^\n]{0,12}:).*(?:\n.+)*",
    re.IGNORECASE,
)
_ROLE_LABEL = re.compile(
    r"^[#*\[ \t]{0,6}(?:(?P<person>user|human|customer)|assistant|ai|bot|chatbot|system|tool|agent"
    r"|model|claude|chatgpt|gpt|gemini|copilot)"
    r"[*\]]{0,2}:\**",
    _FLAGS,
)
_OPENING_TAG = re.compile(r"<([a-z][\w-]{1,40})(?: [^<>]{0,300})?>", re.IGNORECASE)
# Frameworks wrap the person's own words in tags such as these.
_OWN_TAG = re.compile(
    r"(?:(?:user|human|current|new)[-_]?)?(?:message|msg|query|question|input|request|prompt)?"
    r"|em|strong|div|span|ul|ol|li|html|body",
    re.IGNORECASE,
)


def own_words(text: str) -> str:
    text = text[:MOST_CHARACTERS]
    for find in (_code, _tagged_blocks, _echoed_memory, _earlier_mail, _marked_lines, _other_roles):
        text = _blanked(text, find(text))
    return text


def without_echoed_memory(text: str) -> str:
    """Blanks only what an agent's memory, ours or another's, has put into the turn."""
    return _blanked(text, _echoed_memory(text[:MOST_CHARACTERS]))


def _blanked(text: str, spans: Iterator[Span]) -> str:
    pieces, position = [], 0
    for start, stop in sorted(spans):
        start, stop = max(start, position), max(stop, position)
        pieces += [text[position:start], re.sub(r"[^\n]", " ", text[start:stop])]
        position = stop
    return "".join(pieces) + text[position:]


def _code(text: str) -> Iterator[Span]:
    return (found.span() for found in _CODE.finditer(text))


def _tagged_blocks(text: str) -> Iterator[Span]:
    """Such as our own <memory>, and other tools' reminders and documents."""
    last_closing = {found[1]: found.start() for found in re.finditer(r"</([\w-]{2,41})>", text)}
    position = 0
    while opening := _OPENING_TAG.search(text, position):
        name, position = opening[1], opening.end()
        if last_closing.get(name, -1) < position:
            continue
        closing = text.index(f"</{name}>", position)
        end = closing + len(f"</{name}>")
        if _OWN_TAG.fullmatch(name):
            yield opening.span()
            yield closing, end
        else:
            yield opening.start(), end
            position = end


def _echoed_memory(text: str) -> Iterator[Span]:
    if not _SPEAKS_OF_MEMORY.search(text):  # nearly no turn does, and recall asks of many
        return
    yield from (found.span() for found in _RECALLED_LIST.finditer(text))
    if "</" in text:
        tagged = _tagged_blocks(text)
        yield from (span for span in tagged if _MEMORY_TAG.match(text, *span))


def _earlier_mail(text: str) -> Iterator[Span]:
    if found := _EARLIER_MAIL.search(text):
        end = _END_OF_MAIL.search(text, found.end())
        yield found.start(), end.end() if end else len(text)


def _marked_lines(text: str) -> Iterator[Span]:
    for pattern in (_QUOTED_LINE, _LOG_LINE, _CHANNEL_HEADER, _AUTOMATED):
        yield from (found.span() for found in pattern.finditer(text))


def _other_roles(text: str) -> Iterator[Span]:
    """In a transcript that was flattened into one turn, all but the person's lines."""
    labels = list(_ROLE_LABEL.finditer(text))
    if not any(label["person"] for label in labels):
        return
    ends = [*(label.start() for label in labels[1:]), len(text)]
    for label, end in zip(labels, ends, strict=True):
        yield label.span() if label["person"] else (label.start(), end)
