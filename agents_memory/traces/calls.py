"""Finds the model calls in a trace, whose they are, and which are a sub-agent's."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any

from django.utils.functional import cached_property

from agents_memory.common import limits
from agents_memory.conversations.fingerprints import fingerprint, squeeze
from agents_memory.messages import Message, decode_message
from agents_memory.messages.message import Text, ToolCall
from agents_memory.traces import words
from agents_memory.traces.conventions import Step

# A prompt's later parts often change from call to call, with the date or with recalled memory.
PROMPT_CHARACTERS = 60
DEEPEST_SPAN = 200


@dataclass(eq=False)
class Call:
    """A call to a model, with the thread, the person and the agent that its trace names."""

    step: Step
    # The id of the nearest span around it that has not arrived. Empty if its root has.
    missing_parent: str
    # It is a sub-agent's, a router's or a title generator's, and no part of the conversation.
    is_aside: bool = False
    # The application sent its reply back to be mended.
    is_refused: bool = False
    # What the person said, by the text that another model rewrote it to.
    originals: dict[str, str] = field(default_factory=dict)

    @property
    def is_complete(self) -> bool:
        return not self.missing_parent

    @property
    def thread_key(self) -> str:
        return self.step.thread or self.step.trace_id

    @cached_property
    def sent(self) -> list[Message]:
        return list(filter(None, map(decode_message, self.step.inputs)))

    @cached_property
    def _said(self) -> list[Message]:
        return words.as_said(self.sent)

    @property
    def messages(self) -> list[Message]:
        """One for each that was sent, with only what was said in it."""
        if not self.originals:
            return self._said
        return [
            Message("user", [Text(self.originals[squeeze(each.text)])])
            if each.role == "user" and squeeze(each.text) in self.originals
            else each
            for each in self._said
        ]

    @property
    def history(self) -> list[int]:
        """The indexes of the messages that may have been said in the conversation."""
        return [index for index, message in enumerate(self.messages) if message.is_turn]

    @cached_property
    def after_tools(self) -> set[int]:
        """Of the person's messages, those that may be a tool's."""
        own = (index for index, each in enumerate(self._said) if each.role == "user")
        return {index for index in own if words.follows_a_tool(self._said, index)}

    @cached_property
    def _request_index(self) -> int:
        own = [at for at, each in enumerate(self._said) if each.role == "user" and each.is_turn]
        return max(set(own) - self.after_tools or own, default=-1)

    @property
    def request(self) -> str:
        """The last thing that the person seems to have said."""
        return self.messages[self._request_index].text if self._request_index >= 0 else ""

    @property
    def whole_request(self) -> str:
        """With any template around it."""
        return self.sent[self._request_index].text if self._request_index >= 0 else ""

    @cached_property
    def earlier_reply(self) -> str:
        """The latest that it sends again from before the request."""
        earlier = reversed(self._said[: max(self._request_index, 0)])
        return next((each.text for each in earlier if each.role == "assistant" and each.text), "")

    @property
    def has_history(self) -> bool:
        return bool(self.earlier_reply)

    @cached_property
    def tool_results(self) -> set[str]:
        """The ids of the calls that it answers, since the request."""
        latest = self._said[self._request_index + 1 :]
        return {part.call_id for each in latest for part in words.results_in(each)}

    @cached_property
    def outputs(self) -> list[Message]:
        return list(filter(None, map(decode_message, self.step.outputs)))

    @cached_property
    def _answers(self) -> list[Message]:
        return [words.as_said([each])[0] for each in self.outputs if each.role == "assistant"]

    @property
    def reply(self) -> str:
        said = (each.text for each in self._answers if each.is_turn)
        return "" if self.is_refused else "\n".join(said)

    @cached_property
    def tool_calls(self) -> list[ToolCall]:
        return [part for each in self._answers for part in words.calls_to_tools(each)]

    @cached_property
    def system_prompt(self) -> str:
        return "\n".join(each.text for each in self.sent if each.role == "system")

    @cached_property
    def prompt_mark(self) -> int:
        """It is the same for the calls that one part of an application makes."""
        return fingerprint("system", re.sub(r"\d", "", self.system_prompt)[:PROMPT_CHARACTERS])

    def outline(self) -> list[Any]:
        """Enough of its input to judge the calls that come after it."""
        earlier = [at for at in self.history if at < self._request_index][-1:]
        kept = {*earlier, self._request_index, *range(len(self.sent))[-3:]}
        return [
            item
            for index, (item, each) in enumerate(zip(self.step.inputs, self.sent, strict=True))
            if index in kept or each.role == "system"
        ]


def calls_in(steps: Sequence[Step]) -> list[Call]:
    """Of one trace, in the order in which they began."""
    trace = _Trace({step.span_id: step for step in steps})
    made = [step for step in trace.steps.values() if step.has_content]
    # A framework's span and the provider's span inside it tell of the same call.
    outer = {above.span_id for step in made for above in trace.ancestors(step)}
    made = sorted((step for step in made if step.span_id not in outer), key=lambda step: step.start)
    busy_agents = {agent.span_id for step in made for agent in trace.agents_around(step)[:1]}
    calls = []
    for step in made:
        is_in_a_tool = any(above.kind == "tool" for above in trace.ancestors(step))
        is_delegated = any(agent.span_id in busy_agents for agent in trace.agents_around(step)[1:])
        is_aside = step.is_aside or is_in_a_tool or is_delegated
        calls.append(Call(trace.with_owners(step), trace.missing_parent(step), is_aside))
    _mark_delegated(calls)
    for call, following in pairwise(each for each in calls if not each.is_aside):
        call.is_refused = any(words.refuses(following.sent[-1:], each) for each in call.outputs)
    return calls


def with_owners(steps: Sequence[Step]) -> list[Step]:
    """Of one trace. Each is given the thread, the person and the agent that the trace names."""
    trace = _Trace({step.span_id: step for step in steps})
    return list(map(trace.with_owners, trace.steps.values()))


def _mark_delegated(calls: list[Call]) -> None:
    """Where no span shows a sub-agent, it still works while the call before it awaits a tool."""
    last_answered = {key: at for at, call in enumerate(calls) for key in call.tool_results if key}
    caller = None
    for place, call in enumerate(calls):
        if caller and not call.is_aside and call.step.user in (None, caller.step.user):
            is_awaited = any(
                last_answered.get(each.call_id, 0) > place for each in caller.tool_calls
            )
            call.is_aside = _works_for(caller, call, is_awaited=is_awaited)
        if not call.is_aside:
            caller = call if call.tool_calls else None


def _works_for(caller: Call, call: Call, *, is_awaited: bool) -> bool:
    goes_on = any(each.call_id in call.tool_results for each in caller.tool_calls if each.call_id)
    if goes_on or not call.request or call.request == caller.request:
        return False
    task = _letters(call.request)
    arguments = "".join(each.text for each in caller.tool_calls).replace("\\n", "")
    is_the_task = bool(task) and not call.has_history and task in _letters(arguments)
    is_further_in = call.missing_parent not in ("", caller.missing_parent)
    if call.prompt_mark == caller.prompt_mark:
        return is_the_task and (is_awaited or is_further_in)
    return is_the_task or is_awaited or is_further_in


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, text))


@dataclass
class _Trace:
    steps: dict[str, Step]

    def ancestors(self, step: Step) -> Iterator[Step]:
        """Nearest first, as far as they have arrived."""
        for _ in range(DEEPEST_SPAN):
            if step.parent_id not in self.steps:
                return
            step = self.steps[step.parent_id]
            yield step

    def agents_around(self, step: Step) -> list[Step]:
        return [each for each in (step, *self.ancestors(step)) if each.kind == "agent"]

    def missing_parent(self, step: Step) -> str:
        return [step, *self.ancestors(step)][-1].parent_id

    def with_owners(self, step: Step) -> Step:
        """The outermost span that names them decides, since a sub-agent may have a session too."""
        line = [step, *self.ancestors(step)][::-1]
        thread = next((each.thread for each in line if each.thread), None) or self._only("thread")
        user = next((each.user for each in line if each.user), None) or self._only("user")
        agent = next((each.agent for each in line if each.agent), None) or step.service
        return replace(step, thread=thread, user=user, agent=agent_name(agent))

    def _only(self, field: str) -> str | None:
        named = self._named[field]
        return next(iter(named)) if len(named) == 1 else None

    @cached_property
    def _named(self) -> dict[str, set[str]]:
        steps = [step for step in self.steps.values() if not step.is_aside]
        return {
            name: {getattr(step, name) for step in steps} - {None} for name in ("thread", "user")
        }


def agent_name(name: str | None) -> str:
    """As "Travel agent" becomes "Travel-agent"."""
    plain = re.sub(r"[^A-Za-z0-9._-]+", "-", name or "")
    return plain.strip("-.")[: limits.NAME_CHARACTERS] or "agent"
