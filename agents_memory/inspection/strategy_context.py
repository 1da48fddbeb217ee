"""The context that a strategy of ours gives, as the side-by-side view shows it."""

from dataclasses import dataclass
from functools import cached_property
from itertools import groupby

from agents_memory.common.tokens import estimate_tokens
from agents_memory.inspection.alignment import Alignment
from agents_memory.inspection.rows import Row, TurnStatus
from agents_memory.messages import Message
from agents_memory.messages.message import Text
from agents_memory.models import Agent, SummaryJob, Thread, Turn, WorkingMemory
from agents_memory.search.withheld import withheld_turns
from agents_memory.summaries.context import build_context, latest_summary
from agents_memory.summaries.summarisers.salience import entities


@dataclass
class Pass:
    text: str
    tokens: int
    entity_count: int
    added: list[str]


def uses_strategy_context(agent: Agent, memory: WorkingMemory | None) -> bool:
    """Whether the model's context is best taken to be the one that our strategy gives."""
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
        summary = self.context.summary
        said = [
            Message("user" if turn.role == Turn.Role.USER else "assistant", [Text(turn.text)])
            for turn in self.context.turns
        ]
        return [Message("user", [Text(summary.text)]), *said] if summary else said

    @property
    def alignment(self) -> Alignment:
        summary = self.context.summary
        kept = {turn.seq: n for n, turn in enumerate(self.context.turns, start=bool(summary))}
        withheld = withheld_turns(Thread.objects.filter(pk=self.thread.pk))
        left_out = set(Turn.objects.filter(pk__in=withheld).values_list("seq", flat=True))

        def fate(seq: int) -> TurnStatus:
            if summary and seq <= summary.last_seq and seq not in left_out:
                return TurnStatus.SUMMARISED
            return TurnStatus.KEPT if seq in kept else TurnStatus.GONE

        rows: list[Row] = []
        for each, group in groupby(range(1, self.thread.turn_count + 1), key=fate):
            seqs = list(group)
            if each is TurnStatus.KEPT:
                rows += [Row(each, range(seq, seq + 1), [kept[seq]]) for seq in seqs]
            else:
                is_first = each is TurnStatus.SUMMARISED and all(
                    row.fate is not each for row in rows
                )
                rows.append(Row(each, range(seqs[0], seqs[-1] + 1), [0] * is_first))
        return Alignment(rows, {0} if summary else set())

    @property
    def passes(self) -> list[Pass]:
        found, known = list[Pass](), set[str]()
        for text in self.context.summary.passes if self.context.summary else []:
            held = entities(text)
            added = [name for key, name in held.items() if key not in known] if found else []
            found.append(Pass(text, estimate_tokens(text), len(held), added))
            known = set(held)
        return found
