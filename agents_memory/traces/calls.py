"""Finds the model calls in a trace, whose they are, and which are the conversation's own."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

from agents_memory.common import limits
from agents_memory.conversations.fingerprints import fingerprint, squeeze
from agents_memory.inspection.summary_detection import looks_like_summary, narrates
from agents_memory.messages import Message, decode_message
from agents_memory.messages.message import ToolCall
from agents_memory.traces.conventions import Step

# A prompt's later parts often change from call to call, with the date or with recalled memory.
PROMPT_CHARACTERS = 60
DEEPEST_SPAN = 200
# A shorter text may be inside another by chance.
SHORTEST_QUOTED = 12
LABEL_WORDS = 10


@dataclass
class Call:
    """A call to a model, with the thread, the person and the agent that its trace names."""

    step: Step
    # Its trace's root has arrived, and so has all that was inside it.
    is_complete: bool
    # It is a sub-agent's, a router's or a title generator's, and no part of the conversation.
    is_aside: bool = False

    @cached_property
    def messages(self) -> list[Message]:
        return list(filter(None, map(decode_message, self.step.inputs)))

    @cached_property
    def history(self) -> list[int]:
        """The indexes of the messages that were said in the conversation."""
        said = [index for index, message in enumerate(self.messages) if message.is_turn]
        if len(said) < 2:
            return said
        summaries = [index for index in said[:-1][:3] if _is_summary(self.messages[index])]
        return [index for index in said if index not in summaries]

    @cached_property
    def answers(self) -> list[Message]:
        return list(filter(None, map(decode_message, self.step.outputs)))

    @cached_property
    def reply(self) -> str:
        return "\n".join(
            each.text for each in self.answers if each.role == "assistant" and each.is_turn
        )

    @cached_property
    def tool_arguments(self) -> list[str]:
        parts = (part for each in self.answers for part in each.parts)
        return [part.text for part in parts if isinstance(part, ToolCall)]

    @cached_property
    def request(self) -> str:
        """The last message in the person's role."""
        asked = (
            each.text for each in reversed(self.messages) if each.role == "user" and each.is_turn
        )
        return next(asked, "")

    @cached_property
    def has_history(self) -> bool:
        return any(self.messages[index].role == "assistant" for index in self.history)

    @cached_property
    def system_prompt(self) -> str:
        return "\n".join(each.text for each in self.messages if each.role == "system")

    @cached_property
    def prompt_mark(self) -> int:
        """It is the same for the calls that one part of an application makes."""
        return fingerprint("system", re.sub(r"\d", "", self.system_prompt)[:PROMPT_CHARACTERS])

    @property
    def gives_a_label(self) -> bool:
        """Its answer is for a program: a few words that make no sentence, or JSON."""
        reply = self.reply.strip()
        if reply.startswith(("{", "[", "```json")):
            return True
        return 0 < len(reply.split()) <= LABEL_WORDS and reply[-1] not in ".!?。！？"

    def quotes(self, text: str) -> bool:
        """Whether its request is a template around this text."""
        inner, outer = squeeze(text), squeeze(self.request)
        return len(inner) >= SHORTEST_QUOTED and inner != outer and inner in outer


def _is_summary(message: Message) -> bool:
    return looks_like_summary(message) or narrates(message)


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
        calls.append(
            Call(trace.with_owners(step), trace.is_complete(step), is_in_a_tool or is_delegated)
        )
    _mark_delegated(calls)
    # After a handoff the conversation is still the first agent's.
    first = next((call.step.agent for call in calls if not call.is_aside), None)
    for call in calls:
        call.step.agent = first or call.step.agent
    return calls


def _mark_delegated(calls: list[Call]) -> None:
    """Where no span shows a sub-agent, its task is still what a tool was called with."""
    arguments = ""
    for call in calls:
        task = _letters(call.request)
        is_new_part = call.prompt_mark != calls[0].prompt_mark and not call.has_history
        is_handed_on = call.request == calls[0].request
        call.is_aside |= is_new_part and not is_handed_on and bool(task) and task in arguments
        arguments += _letters("".join(call.tool_arguments).replace("\\n", ""))


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, text))


def mark_routers(calls: Sequence[Call]) -> None:
    """Of one thread's, in order. A router reads the request, and another call then answers it."""
    for call, following in pairwise(each for each in calls if not each.is_aside):
        is_same = call.request == following.request or call.quotes(following.request)
        is_heard = any(
            call.reply in each.text for each in following.messages if each.role == "assistant"
        )
        is_in_passing = call.step.trace_id == following.step.trace_id or call.gives_a_label
        is_other_part = (
            call.prompt_mark != following.prompt_mark or call.request != following.request
        )
        if call.reply and is_same and is_other_part and is_in_passing and not is_heard:
            call.is_aside = not (following.gives_a_label and not call.gives_a_label)
            following.is_aside = not call.is_aside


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

    def is_complete(self, step: Step) -> bool:
        return not [step, *self.ancestors(step)][-1].parent_id

    def with_owners(self, step: Step) -> Step:
        """The outermost span that names them decides, since a sub-agent may have a session too."""
        line = [step, *self.ancestors(step)][::-1]
        thread = next((each.thread for each in line if each.thread), None) or self._only("thread")
        user = next((each.user for each in line if each.user), None) or self._only("user")
        agent = next((each.agent for each in line if each.agent), None) or step.service
        return replace(step, thread=thread, user=user, agent=_agent_name(agent or "agent"))

    def _only(self, field: str) -> str | None:
        named = self._named[field]
        return next(iter(named)) if len(named) == 1 else None

    @cached_property
    def _named(self) -> dict[str, set[str]]:
        steps = self.steps.values()
        return {
            name: {getattr(step, name) for step in steps} - {None} for name in ("thread", "user")
        }


def _agent_name(name: str) -> str:
    """As "Travel agent" becomes "Travel-agent"."""
    return re.sub(r"[^A-Za-z0-9._-]+", "-", name).strip("-.")[: limits.NAME_CHARACTERS] or "agent"
