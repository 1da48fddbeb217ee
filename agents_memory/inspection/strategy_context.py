"""The context that a strategy of ours gives, as the side-by-side view shows it."""

from dataclasses import dataclass
from itertools import groupby

from django.utils.functional import cached_property

from agents_memory.common.tokens import estimate_tokens
from agents_memory.inspection.alignment import Alignment
from agents_memory.inspection.rows import Row, TurnStatus
from agents_memory.messages import Message
from agents_memory.messages.message import Text
from agents_memory.models import Agent, SummaryJob, Thread, Turn, WorkingMemory
from agents_memory.search.withheld import withheld_turns
from agents_memory.summaries.context import build_context, latest_summary
from agents_memory.summaries.summarisers.salience import entities

# The summary, where there is one, is the first message.
SUMMARY_INDEX = 0


@dataclass
class DensityPass:
    """One rewriting of a dense summary."""

    text: str
    tokens: int
    entity_count: int
    # The entities that the pass before it did not name.
    added: list[str]


def uses_strategy_context(agent: Agent, memory: WorkingMemory | None) -> bool:
    """Whether the model's context is best taken to be the one that our strategy gives."""
    # An imported message list is not anything that a model was given.
    is_agents_own = memory is not None and memory.origin == WorkingMemory.Origin.AGENT
    return agent.strategy != Agent.Strategy.NONE and not is_agents_own


class StrategyContext:
    def __init__(self, thread: Thread) -> None:
        self.thread = thread
        self.context = build_context(thread.agent, thread, latest_summary(thread))

    @cached_property
    def job(self) -> SummaryJob | None:
        return SummaryJob.objects.filter(thread=self.thread).first()

    @property
    def messages(self) -> list[Message]:
        messages = []
        if self.context.summary:
            messages.append(Message("user", [Text(self.context.summary.text)]))
        for turn in self.context.turns:
            is_persons = turn.role == Turn.Role.USER
            messages.append(Message("user" if is_persons else "assistant", [Text(turn.text)]))
        return messages

    @property
    def alignment(self) -> Alignment:
        summary = self.context.summary
        first_index = SUMMARY_INDEX + 1 if summary else 0
        index_of = {turn.seq: index for index, turn in enumerate(self.context.turns, first_index)}
        withheld = withheld_turns(Thread.objects.filter(pk=self.thread.pk))
        withheld_seqs = set(Turn.objects.filter(pk__in=withheld).values_list("seq", flat=True))

        def status_of(seq: int) -> TurnStatus:
            if summary and seq <= summary.last_seq and seq not in withheld_seqs:
                return TurnStatus.SUMMARISED
            return TurnStatus.KEPT if seq in index_of else TurnStatus.GONE

        rows: list[Row] = []
        for status, group in groupby(range(1, self.thread.turn_count + 1), key=status_of):
            seqs = list(group)
            if status is TurnStatus.KEPT:
                rows += [Row.of_kept_turn(seq, index_of[seq]) for seq in seqs]
            else:
                rows.append(Row(status, range(seqs[0], seqs[-1] + 1)))
        summarised = [row for row in rows if row.status is TurnStatus.SUMMARISED]
        if summarised:
            summarised[0].messages = [SUMMARY_INDEX]
        return Alignment(rows, summaries={SUMMARY_INDEX} if summary else set())

    @property
    def passes(self) -> list[DensityPass]:
        if not self.context.summary:
            return []
        passes = []
        previous = None
        for text in self.context.summary.passes:
            named = entities(text)
            added: list[str] = []
            if previous is not None:
                added = [name for key, name in named.items() if key not in previous]
            passes.append(DensityPass(text, estimate_tokens(text), len(named), added))
            previous = named
        return passes
