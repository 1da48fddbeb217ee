"""Works out which turns a model call adds to a transcript.

Each call sends the history again, often cut or summarised, and a message has no id. So the end of
the transcript is looked for in the call's input, and what follows it there is new.
"""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from datetime import datetime
from itertools import takewhile
from typing import Any, NamedTuple

from agents_memory.common.json_object import Json
from agents_memory.conversations.fingerprints import fingerprint
from agents_memory.inspection.summary_detection import looks_like_summary, narrates
from agents_memory.messages import Message
from agents_memory.messages.fields import Fields
from agents_memory.messages.message import Text
from agents_memory.traces import asides, words
from agents_memory.traces.calls import Call

# How many of the latest turns are compared, and how many may differ from a call's copy of them.
TURNS_COMPARED, TURNS_REWORDED = 400, 4
_HAS_EXAMPLES = re.compile(
    r"\b(?:following|these|here are|follow the|as in the|like the)(?: \w+){0,2} examples?\b"
    r"|\bexamples?(?: \w+)? (?:follows?|below)\b|\bexamples?:\s*\Z|few.shot",
    re.IGNORECASE,
)
_EXAMPLE_NAMES = ("example_user", "example_assistant")
LONGEST_OPENING, LONGEST_PREFILL = 40, 100
# How many other conversations' openings are compared with a new one's.
OPENINGS_COMPARED = 20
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
    # The call's input, without what may have been erased.
    inputs: list[Any]
    # The fingerprints of what a conversation's first call sent before the request.
    opening: list[int]
    resends: bool
    # It has a prompt of its own and no history, as a sub-agent's has.
    is_strange: bool


@dataclass
class Transcript:
    """As much of one as is needed to go on with it."""

    turns: list[Said] = field(default_factory=list)
    # Of the calls that made it: their system prompts, and the latest one's start and trace.
    prompt_marks: set[int] = field(default_factory=set)
    latest_start: datetime | None = None
    latest_trace: str | None = None
    # Whether the latest call that began an exchange sent the one before it again.
    resends: bool = False
    # Its first call's opening, and those of other people's conversations with the agent.
    opening: list[int] = field(default_factory=list)
    other_openings: Callable[[], Iterable[list[int]]] = list
    # How a message would be stored, if the agent redacts.
    as_stored: Callable[[list[Message]], list[Message]] = list
    # After an erasure, the history that an agent still sends must not come back.
    takes_history: bool = True

    def addition(self, call: Call) -> Addition | None:
        """None if the call is no part of the conversation."""
        said = dict(enumerate(map(Said.of, self.as_stored(call.messages))))
        indexes, prefill = self._history(call, said)
        opening = [] if self.turns else _opening(indexes, said)
        indexes = indexes[self._examples(call, [said[index] for index in indexes], opening) :]
        history = [said[index] for index in indexes]
        answer = call.reply
        if answer and not answer.startswith(prefill.strip()):
            answer = prefill + answer
        reply = Said.of(self.as_stored([*call.messages, Message("assistant", [Text(answer)])])[-1])
        is_late = self.latest_start is not None and call.step.start < self.latest_start
        # Where the person's latest turns begin, which the model has not answered yet.
        request = len(history)
        while request and history[request - 1].role == "user":
            request -= 1
        resends = call.has_history and any(each.role == "assistant" for each in history)

        known = self._known_to(history, request, call)
        if self._is_aside(call, history, resends=resends, is_connected=bool(known) and resends):
            return None
        # Where the two differ further back, the match may be a repeated "yes" and a call missing.
        overlap = _shared_ending(self.turns, history, known)
        is_doubtful = 0 < overlap < min(known, len(self.turns))
        if (
            self.turns
            and not known
            and len(history) > 2
            and words.acknowledges(call.messages[indexes[1]])
        ):
            known = 2  # a summary with no heading, and the answer that was made up for it
        is_told = self._has_run([*history[request:][-1:], reply] if answer else history[-2:])
        if is_late:
            known = len(history) if self._has_run(history[-1:]) else request
        taken = known if self.takes_history else max(known, len(history) - 1, request)
        is_repeat = not indexes[taken:] and (is_told if is_late else self.turns[-1:] == [reply])
        # With no history, nothing shows whether the call before it is still to come.
        is_next = bool(known) or not (self.turns or call.step.continues)
        is_a_strange_label = asides.gives_a_label(call) and not self._is_familiar(call)
        return Addition(
            asked=[_turn(call, index) for index in indexes[taken:]],
            replied=[] if is_repeat or not answer else [_reply(call, answer)],
            is_expected=known >= request and is_next and not (is_doubtful or is_a_strange_label),
            is_late=is_late,
            inputs=self._inputs(call, indexes, history, taken),
            opening=opening if self.takes_history else [],
            resends=bool(self.turns) and (resends or (self.resends and not indexes[taken:])),
            is_strange=bool(self.turns) and not (resends or self._is_familiar(call)),
        )

    def add(self, call: Call, addition: Addition) -> None:
        added = [
            Message(turn["role"], [Text(turn["text"])])
            for turn in addition.asked + addition.replied
        ]
        self.turns = [*self.turns, *map(Said.of, self.as_stored(added))][-TURNS_COMPARED:]
        self.prompt_marks.add(call.prompt_mark)
        self.opening = self.opening or addition.opening
        if not addition.is_late:
            self.latest_start, self.latest_trace = call.step.start, call.step.trace_id
            self.resends = addition.resends

    def is_resent_by(self, call: Call) -> bool:
        replies = (each for each in self.as_stored(call.messages) if each.role == "assistant")
        latest = self.turns[-TURNS_REWORDED:]
        return any(Said.of(each).matches(turn) for each in replies for turn in latest)

    def _history(self, call: Call, said: dict[int, Said]) -> tuple[list[int], str]:
        """The indexes of the turns in its input, and the start of a reply that ends the input."""
        last = len(said) - 1
        # What follows a tool's result is the tool's, unless it begins a new trace.
        is_new_trace = call.step.trace_id != self.latest_trace
        indexes = [
            index
            for index in call.history
            if Fields(call.step.inputs[index]).text("name") not in _EXAMPLE_NAMES
            if index not in call.after_tools
            or said[index] in self.turns
            or (is_new_trace and index == last)
        ]
        ending = call.messages[last]
        is_prefill = (
            indexes[-1:] == [last]
            and ending.role == "assistant"
            and len(ending.text) <= LONGEST_PREFILL
            and not words.calls_to_tools(ending)
            and not any(said[last].matches(turn) for turn in self.turns[-1:])
        )
        return (indexes[:-1], ending.text) if is_prefill else (indexes, "")

    def _examples(self, call: Call, history: list[Said], opening: list[int]) -> int:
        """How many of the first turns are a prompt's examples, which every call begins with."""
        if opening and _HAS_EXAMPLES.search(call.system_prompt):
            return len(opening)
        marks = [each.fingerprint for each in history[:-1]]
        most = 0
        for other in self.other_openings() if opening else [self.opening]:
            same = takewhile(lambda pair: pair[0] == pair[1], zip(marks, other, strict=False))
            most = max(most, sum(1 for _ in same))
        while most and history[most - 1].role != "assistant":
            most -= 1
        return most if most > 1 else 0

    def _inputs(self, call: Call, indexes: list[int], history: list[Said], taken: int) -> list[Any]:
        """After an erasure: the system prompt, and all from where the transcript has each turn."""
        if self.takes_history:
            return call.step.inputs
        start, left = taken, self.turns
        while start and (
            places := [n for n, t in enumerate(left) if t.matches(history[start - 1])]
        ):
            start, left = start - 1, left[: places[-1]]
        # A call with no turn at all, as a tool's result alone, is new if the transcript has begun.
        first = indexes[start] if start < len(indexes) else len(call.sent)
        first = 0 if self.turns and not call.history else first
        return [
            item
            for index, (item, each) in enumerate(zip(call.step.inputs, call.sent, strict=True))
            if (not _retells(each) if each.role == "system" else index >= first)
        ]

    def _known_to(self, history: list[Said], request: int, call: Call) -> int:
        """How many of the first of these are in the transcript already, or stand for what is."""
        # Another part of the application, or another try, may be given the same request.
        is_same_request = call.step.trace_id == self.latest_trace and (
            not self._is_familiar(call)
            or bool(call.tool_results)
            or len(call.request) >= CHARACTERS_THAT_IDENTIFY
        )
        # By how many turns match. A tie goes to the transcript's very end, and then to more turns.
        best = (0, 0, 0)
        for reworded in range(min(TURNS_REWORDED, len(self.turns) - 1) + 1):
            turns = self.turns[: len(self.turns) - reworded]
            for count in range(1, len(history) + 1):
                if overlap := _shared_ending(turns, history, count):
                    # With no history, a second "yes" is a new one.
                    is_said_again = reworded and count > request and overlap <= count - request
                    if is_same_request or not is_said_again:
                        best = max(best, (overlap, -reworded, -count))
            if best[0] and not reworded and (best[0] > 1 or self.turns[-1].role == "assistant"):
                break
        known = -best[2]
        # What stands in the place of a reworded turn is that turn.
        for turn in self.turns[len(self.turns) + best[1] :] if known else ():
            known += known < request and history[known].role == turn.role
        return known

    def _is_aside(
        self, call: Call, history: list[Said], *, resends: bool, is_connected: bool
    ) -> bool:
        if call.is_aside or asides.asks_for_suggestions(call):
            return True
        is_familiar = self._is_familiar(call)
        if not history or (is_familiar and (call.system_prompt or resends)):
            return False
        if asides.labels(call) or asides.suggests(call) or asides.rewrites(call):
            return not call.step.continues
        if is_connected:
            return asides.asks_about_the_chat(call)
        if call.step.continues:
            return False
        latest = self.turns[-TURNS_REWORDED:]
        if any(asides.quotes(call, turn.text) for turn in latest if turn != history[-1]):
            return True
        return (
            bool(self.prompt_marks)
            and not (is_familiar or resends)
            and self._is_stranger(call, history[-1])
        )

    def _is_stranger(self, call: Call, request: Said) -> bool:
        """Of a call with a prompt of its own and no history, as one is whose prompt changes."""
        if self.latest_start is not None and call.step.start < self.latest_start:
            return self.resends and not self._has_run([request])
        if self.turns[-1:] == [request]:
            return False  # it was handed the request, which nothing has answered
        is_a_copy = len(request.text) >= CHARACTERS_THAT_IDENTIFY and any(
            turn.text == request.text for turn in self.turns[-2:]
        )
        is_in_passing = call.step.trace_id == self.latest_trace and bool(call.system_prompt)
        return self.resends or is_a_copy or is_in_passing or asides.asks_about_the_chat(call)

    def _is_familiar(self, call: Call) -> bool:
        return call.prompt_mark in self.prompt_marks

    def _has_run(self, run: list[Said]) -> bool:
        ends = range(len(run), len(self.turns) + 1)
        return any(_shared_ending(run, self.turns, end) == len(run) for end in ends)


def _opening(indexes: list[int], said: dict[int, Said]) -> list[int]:
    """The turns up to the last reply before the request."""
    earlier = [said[index] for index in indexes[:-1]]
    while earlier and earlier[-1].role == "user":
        earlier.pop()
    return [each.fingerprint for each in earlier[:LONGEST_OPENING]]


def _retells(message: Message) -> bool:
    return looks_like_summary(message) or narrates(message)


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


def _reply(call: Call, text: str) -> Json:
    return {"role": "assistant", "text": text, "at": call.step.end.isoformat()}
