"""Pairs logged recalls with the replies that they were asked for."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import NamedTuple

from django.db.models import Max

from agents_memory.models import LoggedRecall, Thread, Turn
from agents_memory.tenancy.access import Access

# So many turns after a recall are looked through for its reply, and so many recalls before a reply.
MOST_TURNS, MOST_RECALLS = 200, 50
# Where a recall could be for another reply, it is taken for one that came at most this much later.
LONGEST_WAIT = timedelta(minutes=5)


@dataclass
class Reply:
    """The assistant's turns in a row, and what it was answering."""

    thread: Thread
    turn: Turn
    # The first and the last of that run of turns.
    first_seq: int
    last_seq: int
    # The person's last turn before it, and the assistant's last turn before that.
    asked: Turn | None
    previous: Turn | None

    @classmethod
    def of(cls, thread: Thread, turn: Turn) -> "Reply":
        turns = thread.turns.defer("text", "metadata")
        persons = turns.filter(role=Turn.Role.USER).order_by("seq")
        asked, following = (
            persons.filter(seq__lt=turn.seq).last(),
            persons.filter(seq__gt=turn.seq).first(),
        )
        first_seq = asked.seq + 1 if asked else 1
        earlier = turns.filter(role=Turn.Role.ASSISTANT, seq__lt=first_seq).order_by("seq")
        last_seq = following.seq - 1 if following else thread.turn_count
        return cls(thread, turn, first_seq, last_seq, asked, earlier.last())


class Pairing(NamedTuple):
    reply: Turn
    # One request brought several replies, and nothing tells which of them it was for.
    is_a_guess: bool


class RecallsOfReply(NamedTuple):
    # Earliest first.
    entries: list[LoggedRecall]
    # Some recall may have been for it or for another reply.
    is_in_doubt: bool


def recalls_for(access: Access, reply: Reply) -> RecallsOfReply:
    """Those that named its thread."""
    thread, turn = reply.thread, reply.turn
    # Turns may be recorded well after their recalls, in one request or by a writer that lags.
    since = max(reply.first_seq - MOST_TURNS // 2, 0)
    logged = access.recalls(thread.agent.name).filter(thread_key=thread.key)
    logged = logged.filter(turn_count__range=(since, turn.seq - 1)).defer("given", "left_out")
    turns = _turns_from(thread, since)
    pairs = [
        (entry, found)
        for entry in logged.order_by("-turn_count", "-at", "-id")[:MOST_RECALLS]
        if (found := _reply_among(turns, entry))
    ]
    own = [entry.pk for entry, found in pairs if reply.first_seq <= found.reply.seq <= turn.seq]
    return RecallsOfReply(
        list(LoggedRecall.objects.filter(pk__in=own).order_by("at", "id")),
        any(found.is_a_guess and found.reply.stored_at == turn.stored_at for _, found in pairs),
    )


def likely_recalls_for(access: Access, reply: Reply) -> list[LoggedRecall]:
    """The person's that named no thread, and after which this was their first reply."""
    agent, user, made_at = reply.thread.agent.name, reply.thread.user, reply.turn.stored_at
    if user is None:
        return []
    ids, since = access.ids_of(user), made_at - LONGEST_WAIT
    logged = access.recalls(agent).filter(thread_key=None, user__in=ids, at__range=(since, made_at))
    entries = list(logged.order_by("-at", "-id")[:MOST_RECALLS])
    if not entries:
        return []
    replies = Turn.objects.filter(
        thread__in=access.threads(agent).filter(user__in=ids),
        role=Turn.Role.ASSISTANT,
        stored_at__gt=since,
        stored_at__lt=made_at,
    ).exclude(thread=reply.thread, seq__gte=reply.first_seq)
    answered_at = replies.aggregate(last=Max("stored_at"))["last"] or since
    return [entry for entry in reversed(entries) if entry.at >= answered_at]


def last_reply_with_recall(access: Access, reply: Reply) -> Turn | None:
    """Of those before this one."""
    thread = reply.thread
    logged = access.recalls(thread.agent.name).filter(thread_key=thread.key)
    earlier = logged.filter(turn_count__lt=reply.previous.seq if reply.previous else 0)
    found = replies_to(access, list(earlier.order_by("-turn_count", "-id")[:1]))
    return next((turn for turn in found.values() if turn.seq < reply.first_seq), None)


def replies_to(access: Access, entries: Sequence[LoggedRecall]) -> dict[int, Turn]:
    """By each entry's id, for those that have one."""
    threads: dict[tuple[str, str], Thread] = {}
    for agent in {entry.agent for entry in entries}:
        named = access.threads(agent).filter(key__in={entry.thread_key for entry in entries})
        threads |= {(agent, thread.key): thread for thread in named}
    replies = {}
    for entry in entries:
        thread = threads.get((entry.agent, entry.thread_key or ""))
        if thread and (found := _reply_among(_turns_from(thread, entry.turn_count), entry)):
            found.reply.thread = thread
            replies[entry.pk] = found.reply
    return replies


def _turns_from(thread: Thread, seq: int) -> list[Turn]:
    turns = thread.turns.filter(seq__range=(seq, seq + MOST_TURNS))
    return list(
        turns.only("thread", "seq", "role", "fingerprint", "at", "stored_at").order_by("seq")
    )


def _reply_among(turns: list[Turn], entry: LoggedRecall) -> Pairing | None:
    """The reply to the turn that it quoted or, failing that, the first to be stored after it."""
    replies: list[Turn] = []
    answering: list[Turn] = []
    is_quoted = False
    for turn in turns:
        if turn.role == Turn.Role.USER:
            is_quoted |= (
                turn.seq >= entry.turn_count and turn.fingerprint == entry.query_fingerprint
            )
        elif turn.seq > entry.turn_count:
            replies.append(turn)
            if is_quoted and turn.stored_at - replies[0].stored_at < LONGEST_WAIT:
                answering.append(turn)
            is_quoted = False
    candidates = answering or replies
    candidates = [turn for turn in candidates if turn.stored_at == candidates[0].stored_at]
    if not candidates:
        return None
    # Turns that came with no time of their own have that of their request.
    timed = (turn for turn in candidates if entry.at <= turn.at < turn.stored_at)
    if found := next(timed, None):
        return Pairing(found, is_a_guess=False)
    is_one_run = candidates[-1].seq - candidates[0].seq == len(candidates) - 1
    return Pairing(candidates[0], is_a_guess=not is_one_run)
