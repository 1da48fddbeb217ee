"""Which of a person's turns got no reply.

A run of their turns, each soon after the last, is answered by one reply that soon follows it.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from django.db import transaction
from django.db.models.functions import Left, Right
from django.utils import timezone

from agents_memory.conversations.closing import (
    LONGEST_QUESTION,
    LONGEST_REMARK,
    answers_question,
    is_closing_remark,
)
from agents_memory.conversations.drafts import Draft
from agents_memory.models import Thread, Turn

PATIENCE = timedelta(minutes=5)
LOOKAHEAD_TURNS = 200
TURNS_PER_READ = 1000


@dataclass
class _Wait:
    """When the person last spoke in a run that still expects a reply."""

    since: datetime | None = None

    def lapsed(self, now: datetime) -> bool:
        return self.since is not None and now - self.since > PATIENCE

    def hear(self, role: str, at: datetime, expects_reply: bool) -> bool:
        """Returns whether the wait had run out before this turn came."""
        lapsed = self.lapsed(at)
        continues_run = role == Turn.Role.USER and self.since is not None and not lapsed
        self.since = at if expects_reply or continues_run else None
        return lapsed


def _expecting(thread: Thread, said: dict[int, str], new: dict[int, Draft]) -> set[int]:
    """Of the person's turns, by seq, those that expect a reply. `new` are not stored yet."""
    remarks = {seq: text for seq, text in said.items() if is_closing_remark(text)}
    before = _endings_of_replies(thread, {seq - 1 for seq in remarks} - {0, *new})
    before |= {seq: turn.text for seq, turn in new.items() if turn.role == Turn.Role.ASSISTANT}
    return {
        seq
        for seq, text in said.items()
        if seq not in remarks or answers_question(text, before.get(seq - 1, ""))
    }


def _endings_of_replies(thread: Thread, seqs: Collection[int]) -> dict[int, str]:
    if not seqs:
        return {}
    replies = thread.turns.filter(seq__in=seqs, role=Turn.Role.ASSISTANT)
    return dict(replies.values_list("seq", Right("text", LONGEST_QUESTION)))


def track_replies(thread: Thread, new: Sequence[Draft], now: datetime) -> None:
    """The thread counts these turns already."""
    by_seq = dict(enumerate(new, start=thread.turn_count - len(new) + 1))

    def is_answered(seq: int) -> bool:
        turn, following = by_seq[seq], by_seq.get(seq + 1)
        if following is None or following.role == turn.role:
            return False
        return (following.at or now) - (turn.at or now) <= PATIENCE

    # A turn's words need no reading if the reply is here already.
    said = {
        seq: turn.text
        for seq, turn in by_seq.items()
        if turn.role == Turn.Role.USER and not is_answered(seq)
    }
    wait, expecting = _Wait(thread.waiting_since), _expecting(thread, said, by_seq)
    for seq, turn in by_seq.items():
        lapsed = wait.hear(turn.role, turn.at or now, seq in expecting)
        thread.missed_reply |= lapsed or turn.unanswered
    thread.waiting_since = wait.since


@transaction.atomic
def track_replies_again(thread: Thread) -> None:
    """From its first turn, for when the rules have changed."""
    row = Thread.objects.filter(pk=thread.pk)
    wait, has_missed = _Wait(), False
    for locked in row.select_for_update(no_key=True):
        for turns in pages_of_turns(locked):
            expecting = _stored_expecting(locked, turns)
            for turn in turns:
                lapsed = wait.hear(turn.role, turn.at, turn.seq in expecting)
                has_missed |= lapsed or turn.marked_unanswered
    row.update(missed_reply=has_missed, waiting_since=wait.since)


def pages_of_turns(thread: Thread) -> Iterator[list[Turn]]:
    """With only enough of each text to tell whether it is a closing remark."""
    rows = thread.turns.defer("text", "metadata").annotate(opening=Left("text", LONGEST_REMARK + 1))
    for first in range(1, thread.turn_count + 1, TURNS_PER_READ):
        turns = list(rows.filter(seq__gte=first, seq__lt=first + TURNS_PER_READ).order_by("seq"))
        for turn in turns:
            turn.text = turn.opening
        yield list(turns)


def _stored_expecting(thread: Thread, turns: Sequence[Turn]) -> set[int]:
    said = {turn.seq: turn.text for turn in turns if turn.role == Turn.Role.USER}
    return _expecting(thread, said, new={})


def has_unanswered_turn(thread: Thread) -> bool:
    return thread.missed_reply or _Wait(thread.waiting_since).lapsed(timezone.now())


def unanswered_seqs(thread: Thread, turns: Sequence[Turn]) -> set[int]:
    """Of these turns, which need not be adjacent but must be in order, those with no reply."""
    if not turns or not has_unanswered_turn(thread):
        return set()
    expecting = _stored_expecting(thread, turns)
    unanswered = {turn.seq for turn in turns if turn.marked_unanswered}
    last = min(turns[-1].seq + LOOKAHEAD_TURNS, thread.turn_count)
    timeline = thread.turns.filter(seq__range=(turns[0].seq, last)).order_by("seq")
    wait, run = _Wait(), set[int]()
    for seq, role, at in timeline.values_list("seq", "role", "at"):
        lapsed = wait.hear(role, at, seq in expecting)
        if lapsed:
            unanswered |= run
        if lapsed or wait.since is None:
            run = set()
        run |= {seq} & expecting
    if last == thread.turn_count and wait.lapsed(timezone.now()):
        unanswered |= run
    return unanswered
