"""Takes back a conversation that was stored before a span came which changes it.

A span arrives when it ends, so the one that names the person may come long after the first call.
Turns are never edited, so the thread is discarded and its calls are read again.
"""

from collections import defaultdict

from django.db import transaction

from agents_memory.common.problems import Erased, Problem
from agents_memory.conversations.threads import lock_thread
from agents_memory.models import LoggedRecall, Thread, TracedCall, WaitingSpan, WithheldTurn
from agents_memory.privacy.erase import discard_thread
from agents_memory.traces.calls import Call
from agents_memory.traces.held_spans import HeldSpans, as_column


def revise(held: HeldSpans, calls: list[Call]) -> bool:
    """Returns whether any call is to be read again."""
    places: dict[tuple[str, str], list[tuple[Call, WaitingSpan]]] = defaultdict(list)
    unread = []
    for call in calls:
        row = held.row_if_read(call)
        if row is None:
            unread.append(call)
        elif not row.was_aside:
            places[row.agent or "", row.thread_key or ""].append((call, row))
    again = []
    for (agent, key), read in places.items():
        own = [call for call, _ in read]
        moved = [call for call in own if call.step.thread and as_column(call.thread_key) != key]
        user = next((call.step.user for call, row in read if call.step.user and not row.user), None)
        is_overtaken = not own[0].has_history and any(
            call.thread_key == key and call.step.start < own[0].step.start and not call.is_aside
            for call in unread
        )
        is_misread = any(call.is_aside or call.step.agent != agent for call in own)
        is_wrong = bool(moved) or is_overtaken or is_misread
        if is_wrong or user:
            with transaction.atomic():
                is_discarded = _mend(held, agent, key, own, user=user, is_wrong=is_wrong)
                held.read_again(own if is_discarded else moved)
            again += own if is_discarded else moved
    return bool(again)


def _mend(
    held: HeldSpans, agent: str, key: str, calls: list[Call], *, user: str | None, is_wrong: bool
) -> bool:
    """Returns whether it was discarded. If not, it has its person, whose erasure will reach it."""
    thread = held.access.threads(agent).filter(key=key).select_for_update(of=["self"]).first()
    if thread is None:
        return False
    if is_discarded := (is_wrong and _holds_only(thread, calls)) or _refuses_person(
        held, thread, user
    ):
        discard_thread(thread)
    return is_discarded


def _refuses_person(held: HeldSpans, thread: Thread, user: str | None) -> bool:
    """Gives it its person, unless they have just been erased."""
    try:
        with transaction.atomic():
            lock_thread(held.access, agent=thread.agent.name, key=thread.key, user=user)
    except Problem as problem:  # storing the trace's calls reports it
        return isinstance(problem, Erased)
    return False


def _holds_only(thread: Thread, calls: list[Call]) -> bool:
    """Whether reading these again would bring back all that is there."""
    times = {at for call in calls for at in (call.step.start, call.step.end)}
    spans = [call.step.span_id for call in calls]
    others = (
        TracedCall.objects.filter(thread=thread)
        .exclude(prompt_mark=None)
        .exclude(span_id__in=spans),
        thread.turns.exclude(at__in=times),
        thread.statements.filter(origin="agent"),
        WithheldTurn.objects.filter(thread=thread),
        LoggedRecall.objects.filter(
            integration=thread.integration_id, agent=thread.agent.name, thread_key=thread.key
        ),
    )
    return thread.checkpoint_count <= len(calls) and not any(each.exists() for each in others)
