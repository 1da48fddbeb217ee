"""Reads a thread backwards in whole interactions: a person's run of turns, with the reply."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from django.db.models import Case, Q, When
from django.utils.functional import cached_property

from agents_memory.common.tokens import estimate_tokens
from agents_memory.models import Thread, Turn
from agents_memory.search.withheld import withheld_turns

PAGE_TURNS = 64
# What a provider adds around each message.
MESSAGE_TOKENS = 4


@dataclass
class ContextTurn:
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
    turns: list[ContextTurn]

    @property
    def tokens(self) -> int:
        return sum(turn.tokens for turn in self.turns)


class _Row(NamedTuple):
    seq: int
    role: str
    # None if it is withheld or filtered out.
    text: str | None


def newest_first(
    thread: Thread, *, after: int = 0, matching: dict[str, Any] | None = None
) -> Iterator[Interaction]:
    """The assistant's greeting belongs to the first interaction."""
    reading: list[_Row] = []
    # Kept back until an earlier turn of the person's shows that no greeting precedes it.
    complete: list[_Row] = []
    for row in _backwards(thread, after, matching):
        if row.role == Turn.Role.USER and complete:
            yield _interaction(complete)
            complete = []
        if row.role == Turn.Role.ASSISTANT and reading and reading[-1].role == Turn.Role.USER:
            complete, reading = reading, []
        reading.append(row)
    if complete or reading:
        yield _interaction(complete + reading)


def _interaction(latest_first: list[_Row]) -> Interaction:
    last = latest_first[0]
    turns = [
        ContextTurn(seq, role, text)
        for seq, role, text in reversed(latest_first)
        if text is not None
    ]
    return Interaction(last.seq, last.role == Turn.Role.ASSISTANT, turns)


def _backwards(thread: Thread, after: int, matching: dict[str, Any] | None) -> Iterator[_Row]:
    withheld = withheld_turns(Thread.objects.filter(pk=thread.pk))
    given = ~Q(pk__in=withheld or [0])  # no turn has the id 0, and When needs a condition
    if matching:
        given &= Q(metadata__contains=matching)
    turns = thread.turns.order_by("-seq").values_list("seq", "role", Case(When(given, then="text")))
    for last in range(thread.turn_count, after, -PAGE_TURNS):
        for row in turns.filter(seq__gt=max(last - PAGE_TURNS, after), seq__lte=last):
            yield _Row(*row)
