"""Adds model calls to a thread: their new turns, and each input as a version of working memory."""

import json
from collections.abc import Container, Iterable
from functools import partial
from typing import Any

from django.db import transaction
from django.db.models.functions import Left

from agents_memory.common import limits
from agents_memory.conversations.drafts import draft_turns
from agents_memory.conversations.threads import lock_thread
from agents_memory.conversations.transcript import store_turns
from agents_memory.conversations.working_memory import Checkpoint, store_checkpoint
from agents_memory.conversations.write_problems import note_skipped
from agents_memory.inspection.alignment import as_stored
from agents_memory.models import Agent, Thread, TracedCall, WorkingMemory
from agents_memory.tenancy.access import Access
from agents_memory.tenancy.hashes import thread_hash
from agents_memory.tenancy.sql import last_erasure_of
from agents_memory.traces import asides
from agents_memory.traces.calls import Call
from agents_memory.traces.held_spans import Outcome, id_of
from agents_memory.traces.transcript import (
    OPENINGS_COMPARED,
    TURNS_COMPARED,
    Addition,
    Said,
    Transcript,
)

# As the Connect page names these writes.
WRITE = "OpenTelemetry"
ASIDE = "A call was taken for a sub-agent's, a router's or a title generator's."
CALLS_REMEMBERED = 200


def store_calls(
    access: Access, calls: list[Call], outcome: Outcome, *, overdue: Container[str]
) -> None:
    """They are of one thread, in order. Those that wait, which no overdue trace does, are noted."""
    first = next((call for call in calls if not call.is_aside), calls[0])
    access.known_agents.clear()  # one may have been rolled back
    with transaction.atomic():
        agent = _agent_of(access, first)
        thread = lock_thread(access, agent=agent, key=first.thread_key, user=first.step.user)
        _recall_erasures(access, thread, first)
        transcript, read = _transcript(thread), []
        is_new = not transcript.turns
        seen = TracedCall.objects.filter(
            thread=thread, span_id__in=[call.step.span_id for call in calls]
        )
        known = set(seen.values_list("trace_id", "span_id"))
        new = [call for call in calls if id_of(call.step) not in known]
        for place, call in enumerate(new):
            addition = transcript.addition(call)
            if not (_is_sure(call, addition, new[place + 1 :]) or call.step.trace_id in overdue):
                outcome.strangers += [call] if addition and addition.is_strange else []
                break
            if addition:
                _store(access, thread, call, addition)
                transcript.add(call, addition)
            if thread.erased_at:
                outcome.permitted[call] = addition.inputs if addition else []
            read.append(_traced(thread, call, addition))
        TracedCall.objects.bulk_create(read, ignore_conflicts=True)
        # No empty conversation is left by calls that wait, or that were all asides.
        transaction.set_rollback(not (thread.turn_count or thread.checkpoint_count))
    if left_out := sum(each.prompt_mark is None for each in read):
        note_skipped(access, WRITE, ASIDE, agent=agent, count=left_out)
    for call in calls:
        call.step.agent = agent
    outcome.waiting += new[len(read) :]
    if is_new and transcript.turns and first.step.thread and not first.has_history:
        outcome.openers += new[: len(read)]


def _is_sure(call: Call, addition: Addition | None, later: list[Call]) -> bool:
    if not call.is_complete:
        return False
    if addition is None:  # the next call may pass off a rewritten question as the person's
        return bool(later) or not asides.rewrites(call)
    # With no thread named, a trace is the whole conversation.
    return addition.is_expected or not call.step.thread


def _agent_of(access: Access, call: Call) -> str:
    """After a handoff, another agent goes on with the first one's thread."""
    agent = call.step.agent or ""
    if call.has_history and call.step.thread and not access.agent_pin:
        same_key = Thread.objects.visible().filter(
            agent__integration=access.integration, key=limits.clean_thread_key(call.thread_key)
        )
        threads = list(filter(access.reaches, same_key.select_related("agent").order_by("pk")))
        if all(thread.agent.name != agent for thread in threads):
            for thread in threads:
                user = call.step.user
                is_theirs = not (user and thread.user) or access.is_same_person(user, thread.user)
                if is_theirs and _transcript(thread).is_resent_by(call):
                    return thread.agent.name
    return agent


def _recall_erasures(access: Access, thread: Thread, call: Call) -> None:
    """The history in a new thread may have been erased from the agent that handed it over."""
    if thread.turn_count or thread.erased_at or not call.has_history:
        return
    integration = access.integration
    names = Agent.objects.filter(integration=integration).values_list("name", flat=True)
    subjects = (thread_hash(integration, name, thread.key) for name in names)
    if erasure := last_erasure_of(subjects):
        thread.erased_at = erasure.at
        thread.save(update_fields=["erased_at"])


def _transcript(thread: Thread) -> Transcript:
    latest = thread.turns.filter(seq__gt=thread.turn_count - TURNS_COMPARED).order_by("seq")
    own = TracedCall.objects.filter(thread=thread).exclude(prompt_mark=None).order_by("-started_at")
    calls = list(own[:CALLS_REMEMBERED])
    return Transcript(
        turns=list(map(Said._make, latest.values_list("role", "fingerprint", Left("text", 200)))),
        prompt_marks={call.prompt_mark or 0 for call in calls},
        latest_start=calls[0].started_at if calls else None,
        latest_trace=calls[0].trace_id if calls else None,
        resends=bool(calls) and calls[0].resends,
        opening=own.exclude(opening=[]).values_list("opening", flat=True).first() or [],
        other_openings=partial(_other_openings, thread),
        as_stored=partial(as_stored, kinds=thread.agent.redact),
        takes_history=thread.erased_at is None,
    )


def _other_openings(thread: Thread) -> Iterable[list[int]]:
    if thread.user is None:
        return []
    others = Thread.objects.filter(agent=thread.agent).exclude(user=thread.user).exclude(user=None)
    latest = others.order_by(*Thread.LATEST_FIRST)[:OPENINGS_COMPARED]
    calls = TracedCall.objects.filter(thread__in=latest).exclude(opening=[])
    return calls.values_list("opening", flat=True)


def _store(access: Access, thread: Thread, call: Call, addition: Addition) -> None:
    store_turns(access, thread, draft_turns(addition.asked, "input"), title=None)
    if not addition.is_late:
        checkpoint = checkpoint_of(call, addition.inputs)
        if len(checkpoint.payload) <= limits.WORKING_MEMORY_BYTES:
            store_checkpoint(thread, checkpoint, origin=WorkingMemory.Origin.AGENT)
    store_turns(access, thread, draft_turns(addition.replied, "output"), title=None)


def checkpoint_of(call: Call, messages: list[Any]) -> Checkpoint:
    payload = json.dumps({"messages": messages}, ensure_ascii=False).encode(
        errors="backslashreplace"
    )
    return Checkpoint(payload, tokens=call.step.tokens, at=call.step.start)


def _traced(thread: Thread, call: Call, addition: Addition | None) -> TracedCall:
    return TracedCall(
        thread=thread,
        trace_id=call.step.trace_id,
        span_id=call.step.span_id,
        started_at=call.step.start,
        prompt_mark=call.prompt_mark if addition else None,
        resends=bool(addition and addition.resends),
        opening=addition.opening if addition else [],
    )
