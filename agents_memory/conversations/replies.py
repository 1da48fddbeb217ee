"""Which of a person's turns got no reply.

A run of their turns, each soon after the last, is answered by one reply that soon follows it.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from django.utils import timezone

from agents_memory.conversations.closing import is_closing_remark
from agents_memory.conversations.drafts import Draft
from agents_memory.models import Thread, Turn

PATIENCE = timedelta(minutes=5)
LOOKAHEAD_TURNS = 200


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


def _expects_reply(turn: Turn | Draft) -> bool:
    return turn.role == Turn.Role.USER and not is_closing_remark(turn.text)


def track_replies(thread: Thread, new: Sequence[Draft], now: datetime) -> None:
    wait = _Wait(thread.waiting_since)
    for turn, following in zip(new, [*new[1:], None], strict=True):
        at = turn.at or now
        # Its words need no reading if the reply is here already.
        is_answered = (
            following is not None
            and following.role != turn.role
            and (following.at or now) - at <= PATIENCE
        )
        lapsed = wait.hear(turn.role, at, not is_answered and _expects_reply(turn))
        thread.missed_reply |= lapsed or turn.unanswered
    thread.waiting_since = wait.since


def has_unanswered_turn(thread: Thread) -> bool:
    return thread.missed_reply or _Wait(thread.waiting_since).lapsed(timezone.now())


def unanswered_seqs(thread: Thread, turns: Sequence[Turn]) -> set[int]:
    """Of these turns, which need not be adjacent but must be in order, those with no reply."""
    if not turns or not has_unanswered_turn(thread):
        return set()
    expecting = {turn.seq for turn in turns if _expects_reply(turn)}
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
