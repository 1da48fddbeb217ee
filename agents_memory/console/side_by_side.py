"""The transcript beside what the model still carries, row by row."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any

from agents_memory.console.alignment_overview import overview_of
from agents_memory.console.pages import Visit
from agents_memory.console.position import NumberedPage, PositionForm
from agents_memory.console.secrets import ScreenedMessages
from agents_memory.console.transcript import ShownTurn, shown_turns
from agents_memory.console.working_memory import ShownMessage, ShownWorkingMemory, VersionSteps
from agents_memory.inspection.alignment import Alignment, can_align
from agents_memory.inspection.known_alignments import alignment_of
from agents_memory.inspection.rows import LOST, Row, TurnStatus
from agents_memory.inspection.strategy_context import StrategyContext, uses_strategy_context
from agents_memory.inspection.version_history import Departure, departures
from agents_memory.messages import Message
from agents_memory.models import Agent, Thread

ROWS_PER_PAGE = 120
# A longer run of lost turns shows only its ends, and opens a stretch at a time.
LONGEST_WHOLE_RUN = 5
TURNS_PER_OPENING = 50
# Of more in one row, those before the last are left to the view of working memory.
MESSAGES_PER_ROW = 30


@dataclass
class Hidden:
    """Turns or messages, by their numbers from 1."""

    first: int
    last: int

    @property
    def count(self) -> int:
        return self.last - self.first + 1


@dataclass
class ShownRow:
    status: TurnStatus | None
    entries: list[ShownTurn | Hidden]
    messages: list[ShownMessage | Hidden]
    seqs: range
    # The message that quotes or summarises the row's turns.
    within: ShownMessage | None
    # The first turn, in another row, that the row's message quotes.
    quoted_seq: int | None
    departures: list[Departure] = field(default_factory=list)

    @property
    def turn_count(self) -> int:
        return len(self.seqs)

    @property
    def speaker(self) -> str | None:
        # A message that only quotes the turns is not in their speaker's voice.
        if self.within or not self.entries:
            return None
        first = self.entries[0]
        return first.turn.speaker if isinstance(first, ShownTurn) else None


def side_by_side_panel(visit: Visit, thread: Thread, position: PositionForm) -> dict[str, Any]:
    working_memory = ShownWorkingMemory.of(thread, position.cleaned["version"])
    steps = VersionSteps.of(thread, position.cleaned["version"])
    has_strategy = thread.agent.strategy != Agent.Strategy.NONE
    panel: dict[str, Any] = {
        "working_memory": working_memory,
        "strategy": None,
        "steps": steps,
        "has_both": has_strategy and working_memory is not None,
    }
    whose = position.cleaned["whose"] or ("agent" if position.cleaned["version"] else "")
    if has_strategy and _prefers_strategy(thread, working_memory, whose):
        context = StrategyContext(thread)
        panel["strategy"] = context
        panel |= _comparison(visit, thread, position, context.alignment, context.messages)
    elif working_memory and can_align(working_memory.decoded):
        messages = working_memory.decoded.messages
        alignment = alignment_of(thread, working_memory.stored, messages)
        panel |= _comparison(visit, thread, position, alignment, messages)
        if steps.earlier:
            _add_departures(thread, working_memory.stored.version, panel["rows"])
    return panel


def _add_departures(thread: Thread, version: int, rows: list[ShownRow]) -> None:
    lost = [row for row in rows if row.status in LOST]
    departed = departures(thread, version, (seq for row in lost for seq in row.seqs))
    for row in lost:
        for each in departed:
            if seqs := range(
                max(each.seqs.start, row.seqs.start), min(each.seqs.stop, row.seqs.stop)
            ):
                row.departures.append(each._replace(seqs=seqs))


def _prefers_strategy(
    thread: Thread, working_memory: ShownWorkingMemory | None, whose: str
) -> bool:
    if working_memory is None:
        return True
    if whose:
        return whose == "ours"
    return uses_strategy_context(thread.agent, working_memory.stored)


def _comparison(
    visit: Visit,
    thread: Thread,
    position: PositionForm,
    alignment: Alignment,
    messages: Sequence[Message],
) -> dict[str, Any]:
    focus = position.cleaned["turn"]
    row_number = _number_of_row_with(focus, alignment.rows) or position.cleaned["start"]
    page = NumberedPage.around(row_number, len(alignment.rows), ROWS_PER_PAGE)
    rows = alignment.rows[page.first - 1 : page.last]
    seqs = [seq for row in rows for seq in _visible_seqs(row, focus)]
    turns = shown_turns(visit, thread, seqs, position)
    first_quoted = _first_quoted_seqs(alignment.rows)
    screened = ScreenedMessages(visit.secrets, messages)

    def shown_message(index: int) -> ShownMessage:
        return ShownMessage.of(screened, index, alignment.summaries)

    def shown_messages(indexes: list[int]) -> list[ShownMessage | Hidden]:
        if len(indexes) <= MESSAGES_PER_ROW:
            return [*map(shown_message, indexes)]
        *first, next_index = indexes[: MESSAGES_PER_ROW - 1]
        hidden = Hidden(next_index + 1, indexes[-1])
        return [*map(shown_message, first), hidden, shown_message(indexes[-1])]

    shown_rows = [
        ShownRow(
            status=row.status,
            entries=_entries(row, turns),
            messages=shown_messages(row.messages),
            seqs=row.seqs,
            within=None if row.within is None else shown_message(row.within),
            quoted_seq=None if row.status else first_quoted.get(row.messages[0]),
        )
        for row in rows
    ]
    is_past = 0 < position.cleaned["version"] < thread.checkpoint_count
    overview = overview_of(alignment, thread.turn_count, is_past=is_past)
    return {"page": page, "rows": shown_rows, "overview": overview}


def _number_of_row_with(seq: int, rows: list[Row]) -> int | None:
    for number, row in enumerate(rows, start=1):
        if seq in row.seqs:
            return number
    return None


def _first_quoted_seqs(rows: list[Row]) -> dict[int, int]:
    """By the index of each message that quotes turns."""
    first_quoted: dict[int, int] = {}
    for row in rows:
        if row.status is TurnStatus.KEPT and row.within is not None:
            first_quoted.setdefault(row.within, row.seqs.start)
    return first_quoted


def _visible_seqs(row: Row, focus: int) -> set[int]:
    seqs = row.seqs
    if len(seqs) <= LONGEST_WHOLE_RUN:
        return set(seqs)
    visible = {seqs[0], seqs[1], seqs[-1]}
    if focus in seqs:
        visible.update(range(max(focus - 1, seqs.start), min(focus + TURNS_PER_OPENING, seqs.stop)))
    return visible


def _entries(row: Row, turns: dict[int, ShownTurn]) -> list[ShownTurn | Hidden]:
    entries: list[ShownTurn | Hidden] = []
    for is_visible, group in groupby(row.seqs, key=turns.__contains__):
        seqs = list(group)
        if is_visible:
            entries.extend(turns[seq] for seq in seqs)
        else:
            entries.append(Hidden(seqs[0], seqs[-1]))
    return entries
