"""The interface that both distillers share."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal, NamedTuple

from django.utils.functional import cached_property
from pydantic import BaseModel

from agents_memory.common.own_words import own_words
from agents_memory.common.sentences import sentence_spans

CONTEXT_CHARACTERS = 2000
_ASKS = re.compile(r"[?？؟]")
_ASKS_FOR = re.compile(r"\b(please|tell me|let me know|need your|send me|give me)\b", re.IGNORECASE)


@dataclass(frozen=True)
class Context:
    """What was said before a turn, in its conversation."""

    # The person's first turn, which may have set up a game, and their latest.
    opening: str = ""
    previous: str = ""
    # The assistant's latest turn, and whether the person has said nothing since.
    assistant: str = ""
    follows_assistant: bool = False

    @classmethod
    def after(cls, turns: Sequence[tuple[str, str]]) -> "Context":
        """Takes the role and text of the thread's first turns and of its latest."""
        persons = [text for role, text in turns if role == "user"] or [""]
        assistants = [text for role, text in turns if role == "assistant"] or [""]
        return cls(
            opening=own_words(persons[0][:CONTEXT_CHARACTERS]),
            previous=own_words(persons[-1][:CONTEXT_CHARACTERS]),
            assistant=assistants[-1][-CONTEXT_CHARACTERS:],
            follows_assistant=bool(turns) and turns[-1][0] == "assistant",
        )

    @cached_property
    def question(self) -> str:
        """The last thing that the assistant asked, or asked for. Empty if there is none."""
        said = [
            self.assistant[start:stop].strip() for start, stop in sentence_spans(self.assistant)
        ]
        for pattern in (_ASKS, _ASKS_FOR):
            if asking := [sentence for sentence in said if pattern.search(sentence)]:
                return asking[-1]
        return ""


@dataclass
class Utterance:
    """A turn, as a distiller sees it."""

    text: str
    # On the person's own clock, where that is known.
    at: datetime
    context: Context = field(default_factory=Context)
    is_assistant: bool = False
    speaker: str | None = None


@dataclass
class Exchange:
    """A person's turn with its reply, or either alone."""

    utterances: list[Utterance]
    # The agent's instructions, which only an LLM can follow.
    what_to_keep: str | None = None
    never_keep: str | None = None


class Traits(BaseModel):
    """What a statement is compared by, beside its text and its vector. Lists hold stems."""

    # Not worth a fact of its own: it counts only if it changes one.
    tentative: bool = False
    # The built-in distiller's weights that gave the vector and the lists below.
    weights: str = ""
    subject: list[str] = []
    # Its subject, if that is a person or an animal other than the speaker.
    others: list[str] = []
    # One list for each item of its value.
    values: list[list[str]] = []
    # It was one item of a list, of which each is a statement of its own.
    is_item: bool = False
    names: list[str] = []
    # What it says is no longer so.
    former: list[str] = []
    # An LLM's relation, if it said that this holds one value at a time.
    slot: str | None = None


@dataclass
class Claim:
    text: str
    # Words that are really in the turn.
    quote: str
    # "I" is the speaker, "my sister" is theirs, and "my sister (Ana)" adds her name.
    subject: str
    relation: str
    value: str | None
    entities: list[str]
    traits: Traits
    # In a group chat.
    speaker: str | None = None
    # Whether it is about the speaker alone, their group ("we"), or nobody in particular.
    concerns: Literal["speaker", "group", "nobody"] = "speaker"
    retracts: bool = False
    # See facts.screening.
    needs_approval: bool = False
    expires_at: datetime | None = None
    vector: bytes | None = None


class Verdict(NamedTuple):
    """How the later of two statements bears on the earlier. With none, both hold."""

    kind: Literal["repeats", "replaces"]
    chance: float = 1
