"""Works out which turns a model call adds to a transcript.

Each call sends the history again, often cut or summarised, and a message has no id. So the end of
the transcript is looked for in the call's input, and what follows it there is new.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from agents_memory.common.json_object import Json
from agents_memory.conversations.fingerprints import fingerprint
from agents_memory.messages import Message
from agents_memory.messages.fields import Fields
from agents_memory.messages.message import Text
from agents_memory.traces.calls import Call

# How many of the latest turns are compared, and how many may differ from a call's copy of them.
TURNS_COMPARED, TURNS_REWORDED = 400, 4
_ROUTES = re.compile(
    r"classif|\brout(?:e|er|ing)\b|\bintent|categor|\btitle\b|guardrail|moderat|sentiment"
    r"|which (?:agent|team|department|tool)|search quer|rewrite|rephrase|standalone question"
    r"|extract",
    re.IGNORECASE,
)
_ABOUT_THE_CHAT = re.compile(
    r"\b(?:title|summar\w+|topic|name|tags|follow-up)\b[^.\n]{0,80}"
    r"\b(?:conversation|chat|thread|dialog(?:ue)?|transcript|messages?)\b|^\W*title:",
    re.IGNORECASE,
)
INSTRUCTION_CHARACTERS = 400
CHARACTERS_THAT_IDENTIFY = 15


class Said(NamedTuple):
    role: str
    fingerprint: int
    # Its start, which is enough to recognise it inside a template.
    text: str

    @classmethod
    def of(cls, message: Message) -> "Said":
        return cls(message.role, fingerprint(message.role, message.text), message.text[:200])

    def matches(self, other: "Said") -> bool:
        if self[:2] == other[:2]:
            return True
        # An application may shorten or decorate a reply before it sends that again.
        short, long = sorted([self.text, other.text], key=len)
        are_replies = self.role == other.role == "assistant"
        return are_replies and len(short) >= CHARACTERS_THAT_IDENTIFY and short in long


class Addition(NamedTuple):
    # Turns, as the API takes them: those before the call, and then its reply.
    asked: list[Json]
    replied: list[Json]
    # It fits the transcript as it is. If not, a call that has yet to arrive may explain it.
    is_expected: bool
    # A later call has been read already.
    is_late: bool
    # The input's messages that are earlier turns, and not in the transcript.
    unknown: list[int]


@dataclass
class Transcript:
    """As much of one as is needed to go on with it."""

    turns: list[Said] = field(default_factory=list)
    # Of the calls that made it: their system prompts, and the latest one's start and trace.
    prompt_marks: set[int] = field(default_factory=set)
    latest_start: datetime | None = None
    latest_trace: str | None = None
    # How a message would be stored, if the agent redacts.
    as_stored: Callable[[list[Message]], list[Message]] = list
    # After an erasure, the history that an agent still sends must not come back.
    takes_history: bool = True

    def addition(self, call: Call) -> Addition | None:
        """None if the call is no part of the conversation."""
        stored = self.as_stored([*call.messages, Message("assistant", [Text(call.reply)])])
        history, reply = [Said.of(stored[index]) for index in call.history], Said.of(stored[-1])
        is_late = self.latest_start is not None and call.step.start < self.latest_start
        # Where the person's latest turns begin, which the model has not answered yet.
        request = len(history)
        while request and history[request - 1].role == "user":
            request -= 1

        known = self._known_to(history, request, call)
        if self._is_aside(call, is_connected=bool(known) and call.has_history):
            return None
        is_told = self._has_run([*history[request:][-1:], reply] if call.reply else history[-2:])
        if is_late:
            known = len(history) if self._has_run(history[-1:]) else request
        unknown = [] if self.takes_history else call.history[known : max(len(history) - 1, request)]
        new = [index for index in call.history[known:] if index not in unknown]
        is_repeat = not new and (is_told if is_late else self.turns[-1:] == [reply])
        # Where the two differ further back, the match may be a repeated "yes" and a call missing.
        overlap = _shared_ending(self.turns, history, known)
        is_doubtful = 0 < overlap < min(known, len(self.turns))
        is_expected = (
            known >= request
            and not is_doubtful
            and (bool(known) or not self.turns or self._is_familiar(call))
        )
        return Addition(
            asked=[_turn(call, index) for index in new],
            replied=[] if is_repeat or not call.reply else [_reply(call)],
            is_expected=is_expected and not (call.gives_a_label and not self._is_familiar(call)),
            is_late=is_late,
            unknown=unknown,
        )

    def add(self, call: Call, addition: Addition) -> None:
        added = [
            Message(turn["role"], [Text(turn["text"])])
            for turn in addition.asked + addition.replied
        ]
        self.turns = [*self.turns, *map(Said.of, self.as_stored(added))][-TURNS_COMPARED:]
        self.prompt_marks.add(call.prompt_mark)
        if not addition.is_late:
            self.latest_start, self.latest_trace = call.step.start, call.step.trace_id

    def _known_to(self, history: list[Said], request: int, call: Call) -> int:
        """How many of the first of these are in the transcript already, or stand for what is."""
        is_same_trace = call.step.trace_id == self.latest_trace
        # By how many turns match. A tie goes to the transcript's very end, and then to more turns.
        best = (0, 0, 0)
        for reworded in range(min(TURNS_REWORDED, len(self.turns) - 1) + 1):
            turns = self.turns[: len(self.turns) - reworded]
            for count in range(1, len(history) + 1):
                if overlap := _shared_ending(turns, history, count):
                    # With no history, a second "yes" is a new one unless it is in the same trace.
                    is_said_again = reworded and count > request and overlap <= count - request
                    if is_same_trace or not is_said_again:
                        best = max(best, (overlap, -reworded, -count))
            if best[0] and not reworded and (best[0] > 1 or self.turns[-1].role == "assistant"):
                break
        known = -best[2]
        # What stands in the place of a reworded turn is that turn.
        for turn in self.turns[len(self.turns) + best[1] :] if known else ():
            known += known < request and history[known].role == turn.role
        return known

    def _is_aside(self, call: Call, *, is_connected: bool) -> bool:
        if call.is_aside:
            return True
        is_familiar = self._is_familiar(call)
        if is_familiar and (call.system_prompt or call.has_history):
            return False
        prompt = call.system_prompt[:INSTRUCTION_CHARACTERS]
        is_about_the_chat = _ABOUT_THE_CHAT.search(call.request, 0, INSTRUCTION_CHARACTERS)
        if call.gives_a_label and (
            is_about_the_chat or _ROUTES.search(prompt or call.request[:200])
        ):
            return True
        if is_connected:
            return bool(is_about_the_chat) or call.gives_a_label
        is_a_template = any(call.quotes(turn.text) for turn in self.turns[-TURNS_REWORDED:])
        # The conversation's own calls carry its history, or at least begin with the same prompt.
        is_a_stranger = bool(self.prompt_marks) and not (is_familiar or call.has_history)
        is_first = self.latest_start is not None and call.step.start < self.latest_start
        return is_a_template or (
            is_a_stranger and not (is_first and self._has_run(self._asked(call)))
        )

    def _asked(self, call: Call) -> list[Said]:
        return [Said.of(self.as_stored(call.messages)[index]) for index in call.history[-1:]]

    def _is_familiar(self, call: Call) -> bool:
        return call.prompt_mark in self.prompt_marks

    def _has_run(self, run: list[Said]) -> bool:
        ends = range(len(run), len(self.turns) + 1)
        return any(_shared_ending(run, self.turns, end) == len(run) for end in ends)


def _shared_ending(turns: list[Said], others: list[Said], end: int) -> int:
    """How many of the last of `turns` stand in `others` just before `end`."""
    count = 0
    while count < min(len(turns), end) and turns[-1 - count].matches(others[end - 1 - count]):
        count += 1
    return count


def _turn(call: Call, index: int) -> Json:
    message = call.messages[index]
    name = Fields(call.step.inputs[index]).text("name") if message.role == "user" else ""
    turn = {"role": message.role, "text": message.text, "at": call.step.start.isoformat()}
    return turn | ({"name": name} if name else {})


def _reply(call: Call) -> Json:
    return {"role": "assistant", "text": call.reply, "at": call.step.end.isoformat()}
