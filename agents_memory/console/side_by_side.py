"""The transcript beside what the model still carries, row by row."""

from collections import Counter
from dataclasses import dataclass
from itertools import groupby
from typing import Any

from agents_memory.console.pages import Visit
from agents_memory.console.transcript import ShownTurn, Window, shown_turns
from agents_memory.console.working_memory import ShownMessage, ShownWorkingMemory
from agents_memory.inspection.alignment import Alignment, align
from agents_memory.inspection.rows import Row, TurnStatus
from agents_memory.inspection.strategy_context import StrategyContext, uses_strategy_context
from agents_memory.messages import Message
from agents_memory.models import Agent, Thread

ROWS_PER_PAGE = 120
# A long run of lost turns shows its ends, and opens this many at a time.
UNFOLDED_RUN = 5
TURNS_PER_UNFOLD = 50


@dataclass
class Fold:
    first: int
    last: int

    @property
    def size(self) -> int:
        return self.last - self.first + 1


@dataclass
class ShownRow:
    fate: TurnStatus | None
    entries: list[ShownTurn | Fold]
    messages: list[ShownMessage]
    size: int
    # The message that quotes or summarises the row's turns.
    within: ShownMessage | None
    # The first turn, in another row, that the row's message quotes.
    quotes: int | None

    @property
    def speaker(self) -> str | None:
        """A message that only quotes the turns is not in their speaker's voice."""
        first = self.entries[0] if self.entries and not self.within else None
        return first.turn.speaker if isinstance(first, ShownTurn) else None


def side_by_side_view(visit: Visit, thread: Thread) -> dict[str, Any]:
    carried = ShownWorkingMemory.of(thread)
    has_ours = thread.agent.strategy != Agent.Strategy.NONE
    # An imported message list is not anything that a model was given.
    is_ours = uses_strategy_context(thread.agent, carried.memory if carried else None)
    whose = visit.text("whose") or ("ours" if is_ours else "agent")
    choice = {"carried": carried, "has_both": has_ours and carried}
    if has_ours and (whose == "ours" or not carried):
        ours = StrategyContext(thread)
        return choice | {"ours": ours} | _compare(visit, thread, ours.alignment, ours.messages)
    if not (carried and carried.decoded):
        return choice
    messages = carried.decoded.messages
    return choice | _compare(visit, thread, align(thread, carried.memory, messages), messages)


def _compare(
    visit: Visit, thread: Thread, alignment: Alignment, messages: list[Message]
) -> dict[str, Any]:
    focus = visit.number("turn")
    focused_row = next((n for n, row in enumerate(alignment.rows, 1) if focus in row.seqs), 0)
    window = Window.around(focused_row or visit.number("start"), len(alignment.rows), ROWS_PER_PAGE)
    rows = alignment.rows[window.first - 1 : window.last]
    turns = shown_turns(visit, thread, (seq for row in rows for seq in _unfolded(row, focus)))
    quotes = {r.within: r.seqs.start for r in reversed(alignment.rows) if r.fate is TurnStatus.KEPT}

    def show(index: int) -> ShownMessage:
        return ShownMessage(index, messages[index], index in alignment.summaries)

    shown = [
        ShownRow(
            row.fate,
            _entries(row, turns),
            [show(index) for index in row.messages],
            len(row.seqs),
            within=None if row.within is None else show(row.within),
            quotes=None if row.fate else quotes.get(row.messages[0]),
        )
        for row in rows
    ]
    return {"window": window, "rows": shown, **_overview(alignment, thread)}


def _unfolded(row: Row, focus: int) -> set[int]:
    seqs = row.seqs
    if len(seqs) <= UNFOLDED_RUN:
        return set(seqs)
    opened = range(max(focus - 1, seqs.start), min(focus + TURNS_PER_UNFOLD, seqs.stop))
    return {*seqs[:2], seqs[-1], *(opened if focus in seqs else ())}


def _entries(row: Row, turns: dict[int, ShownTurn]) -> list[ShownTurn | Fold]:
    entries: list[ShownTurn | Fold] = []
    for is_shown, group in groupby(row.seqs, key=turns.__contains__):
        seqs = list(group)
        entries += [turns[seq] for seq in seqs] if is_shown else [Fold(seqs[0], seqs[-1])]
    return entries


def _overview(alignment: Alignment, thread: Thread) -> dict[str, Any]:
    counts, runs = alignment.counts(), list(alignment.runs())
    first_of = {fate: seqs.start for fate, seqs in reversed(runs)}
    share = 100 / max(thread.turn_count, 1)
    return {
        "verdict": _verdict(counts, thread.turn_count),
        "legend": [
            {"fate": fate, "count": counts[fate], "first": first}
            for fate, first in sorted(first_of.items(), key=lambda pair: pair[1])
        ],
        "segments": [
            {
                "fate": fate,
                "turns": Fold(seqs[0], seqs[-1]),
                "x": f"{(seqs.start - 1) * share:.3f}%",
                "width": f"{max(len(seqs) * share, 0.4):.3f}%",
            }
            for fate, seqs in runs
        ],
    }


def _verdict(counts: Counter[TurnStatus], total: int) -> tuple[str, str]:
    present = counts[TurnStatus.KEPT] + counts[TurnStatus.SHORTENED]
    if total == 0:
        headline = "No turns have been recorded."
    elif present == total:
        headline = (
            f"The model still has {f'all {total:,} turns' if total > 1 else 'the only turn'}."
        )
    else:
        headline = f"The model still has {present:,} of {total:,} turn{'s' * (total > 1)}."

    def clause(fate: TurnStatus, among: str = "") -> str:
        return f"{counts[fate]:,}{among} {'is' if counts[fate] == 1 else 'are'} {fate}"

    absent = [
        clause(fate)
        for fate in TurnStatus
        if counts[fate] and fate not in (TurnStatus.KEPT, TurnStatus.SHORTENED)
    ]
    shortened = "It is shortened" if present == 1 else clause(TurnStatus.SHORTENED, " of those")
    sentences = [shortened if counts[TurnStatus.SHORTENED] else "", ", ".join(absent)]
    return headline, " ".join(f"{sentence}." for sentence in sentences if sentence)
