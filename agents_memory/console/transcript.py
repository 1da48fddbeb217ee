"""Turns as a page shows them: cut to a readable length, with their badges and facts."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from django.db.models import Case, Value, When
from django.db.models.functions import Substr

from agents_memory.console.pages import Visit
from agents_memory.console.text import SHOWN_CHARACTERS
from agents_memory.conversations.replies import unanswered_seqs
from agents_memory.inspection.trouble_locations import first_unanswered_seq, first_undistilled_seq
from agents_memory.models import Fact, Statement, Thread, Turn

TURNS_PER_PAGE = 100
FINDERS = {"no-reply": first_unanswered_seq, "distillation-failed": first_undistilled_seq}


@dataclass
class ShownTurn:
    turn: Turn
    starts_late: bool
    unanswered: bool
    failed_stages: list[str]
    facts: list[Fact]


def shown_turns(visit: Visit, thread: Thread, seqs: Iterable[int]) -> dict[int, ShownTurn]:
    # A search hit deep inside a long turn is shown from there.
    focus, offset = visit.number("turn"), visit.number("offset")
    start = Case(When(seq=focus, then=Value(offset + 1)), default=Value(1))
    rows = thread.turns.filter(seq__in=list(seqs)).defer("text").order_by("seq")
    turns = []
    for row in rows.annotate(shown=Substr("text", start, SHOWN_CHARACTERS + 1)):
        row.text = row.shown
        turns.append(row)

    unanswered = unanswered_seqs(thread, turns)
    failed = {
        stage.queue.name: set(
            stage.failures.filter(**{f"{path}__in": turns}).values_list(path, flat=True)
        )
        for stage, path in [
            (visit.pipeline.distillation, "turn"),
            (visit.pipeline.embedding, "passage__turn"),
        ]
    }
    facts: dict[int | None, list[Fact]] = defaultdict(list)
    for source in Statement.objects.filter(turn__in=turns).select_related("fact").defer("vector"):
        if source.fact and source.fact not in facts[source.turn_id]:
            facts[source.turn_id].append(source.fact)
    return {
        turn.seq: ShownTurn(
            turn,
            starts_late=turn.seq == focus and offset > 0,
            unanswered=turn.seq in unanswered,
            failed_stages=[stage for stage, turns in failed.items() if turn.pk in turns],
            facts=facts[turn.pk],
        )
        for turn in turns
    }


@dataclass
class Window:
    """One page of a numbered sequence, from 1. A position is its own cursor."""

    first: int
    last: int
    total: int

    @classmethod
    def around(cls, position: int, total: int, size: int) -> "Window":
        first = (max(min(position, total), 1) - 1) // size * size + 1
        return cls(first, min(first + size - 1, total), total)

    @property
    def positions(self) -> range:
        return range(self.first, self.last + 1)


def transcript_view(visit: Visit, thread: Thread) -> dict[str, Any]:
    find = FINDERS.get(visit.text("find"))
    focus = find(thread) if find else visit.number("turn")
    window = Window.around(focus or visit.number("start"), thread.turn_count, TURNS_PER_PAGE)
    turns = shown_turns(visit, thread, window.positions)
    return {"window": window, "turns": turns.values(), "focus": focus}
