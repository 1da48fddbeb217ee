import re
from dataclasses import dataclass, field
from typing import ClassVar, Literal

Role = Literal["system", "user", "assistant", "tool", "unknown"]
_ERROR = re.compile(
    r"""\s*(\w*(error|exception)\s*:|traceback \(|an error occurred|"""
    r"""\{\s*["']error["']\s*:\s*(?!\s|null|none|false|0|["']{2}))""",
    re.IGNORECASE,
)


@dataclass
class Text:
    kind: ClassVar[str] = "text"
    text: str
    # Anthropic cuts a sentence into blocks wherever a citation starts or ends.
    cited: bool = False


@dataclass
class Note:
    """Words in a message that nobody said in the conversation."""

    kind: ClassVar[str] = "note"
    label: Literal["thinking", "instructions", "summary", "retry prompt", "notice", "unrecognised"]
    text: str


@dataclass
class ToolCall:
    kind: ClassVar[str] = "call"
    name: str
    text: str
    call_id: str = ""


@dataclass
class ToolResult:
    kind: ClassVar[str] = "result"
    name: str
    text: str
    call_id: str = ""
    is_error: bool = False

    def __post_init__(self) -> None:
        # OpenAI's formats have no flag for it, so a tool says so in its first words.
        self.is_error = self.is_error or bool(_ERROR.match(self.text))


@dataclass
class Attachment:
    kind: ClassVar[str] = "attachment"
    label: str


Part = Text | Note | ToolCall | ToolResult | Attachment


@dataclass
class Message:
    role: Role
    parts: list[Part] = field(default_factory=list)

    def __post_init__(self) -> None:
        # Several providers file tool results under the user's role. They are not the person's.
        if self.role == "user" and ToolResult in map(type, self.parts) and not self.text:
            self.role = "tool"

    @property
    def text(self) -> str:
        """What was said: no thinking, tool traffic or attachments."""
        pieces: list[str] = []
        after_citation = False
        for part in self.parts:
            if isinstance(part, Text) and part.text:
                if pieces and not (part.cited or after_citation):
                    pieces.append("\n")
                pieces.append(part.text)
                after_citation = part.cited
        text = "".join(pieces)
        return text if text.strip() else ""

    @property
    def is_turn(self) -> bool:
        return self.role in ("user", "assistant") and bool(self.text)
