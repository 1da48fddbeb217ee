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
from agents_memory.models import Fact, FactSource, Thread, Turn

TURNS_PER_PAGE = 100


@dataclass
class ShownTurn:
    turn: Turn
    starts_late: bool
    unanswered: bool
    embedding_failed: bool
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
    failures = visit.pipeline.failures.filter(passage__turn__in=turns)
    failed = set(failures.values_list("passage__turn", flat=True))
    facts = defaultdict(list)
    for source in FactSource.objects.filter(turn__in=turns).select_related("fact"):
        facts[source.turn_id].append(source.fact)
    return {
        turn.seq: ShownTurn(
            turn,
            starts_late=turn.seq == focus and offset > 0,
            unanswered=turn.seq in unanswered,
            embedding_failed=turn.pk in failed,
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
    position = visit.number("turn") or visit.number("start")
    window = Window.around(position, thread.turn_count, TURNS_PER_PAGE)
    return {"window": window, "turns": shown_turns(visit, thread, window.positions).values()}
