"""Reads a thread backwards in whole interactions: a person's run of turns, with the reply."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from django.db.models import Case, Q, When

from agents_memory.common.tokens import estimate_tokens
from agents_memory.models import Thread, Turn
from agents_memory.search.withheld import withheld_turns

PAGE_TURNS = 64
# What a provider adds around each message.
MESSAGE_TOKENS = 4


@dataclass
class Spoken:
    seq: int
    role: str
    text: str

    @cached_property
    def tokens(self) -> int:
        return estimate_tokens(self.text) + MESSAGE_TOKENS


@dataclass
class Interaction:
    last_seq: int
    is_answered: bool
    # Without those that are withheld or filtered out, so it may be empty.
    turns: list[Spoken]

    @property
    def tokens(self) -> int:
        return sum(turn.tokens for turn in self.turns)


def newest_first(
    thread: Thread, *, after: int = 0, matching: dict[str, Any] | None = None
) -> Iterator[Interaction]:
    """The assistant's greeting belongs to the first interaction."""
    rows: list[tuple[int, str, str | None]] = []
    held: list[tuple[int, str, str | None]] = []
    for row in _backwards(thread, after, matching):
        if row[1] == Turn.Role.USER and held:
            yield _interaction(held)
            held = []
        if row[1] == Turn.Role.ASSISTANT and rows and rows[-1][1] == Turn.Role.USER:
            held, rows = rows, []
        rows.append(row)
    if held or rows:
        yield _interaction(held + rows)


def _interaction(rows: list[tuple[int, str, str | None]]) -> Interaction:
    turns = [Spoken(seq, role, text) for seq, role, text in reversed(rows) if text is not None]
    return Interaction(rows[0][0], rows[0][1] == Turn.Role.ASSISTANT, turns)


def _backwards(
    thread: Thread, after: int, matching: dict[str, Any] | None
) -> Iterator[tuple[int, str, str | None]]:
    given = ~Q(pk__in=withheld_turns(Thread.objects.filter(pk=thread.pk)) or [0])
    if matching:
        given &= Q(metadata__contains=matching)
    turns = thread.turns.order_by("-seq").values_list("seq", "role", Case(When(given, then="text")))
    for last in range(thread.turn_count, after, -PAGE_TURNS):
        yield from turns.filter(seq__gt=max(last - PAGE_TURNS, after), seq__lte=last)
