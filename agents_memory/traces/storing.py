"""Adds model calls to a thread: their new turns, and each input as a version of working memory."""

import json
from collections.abc import Container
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
from agents_memory.models import Thread, TracedCall, WorkingMemory
from agents_memory.tenancy.access import Access
from agents_memory.traces.calls import Call
from agents_memory.traces.transcript import TURNS_COMPARED, Addition, Said, Transcript

# As the Connect page names these writes.
WRITE = "OpenTelemetry"
ASIDE = "A call was taken for a sub-agent's, a router's or a title generator's."
CALLS_REMEMBERED = 200


def store_calls(access: Access, calls: list[Call], *, overdue: Container[str]) -> list[Call]:
    """They are of one thread, in order. Returns those that wait, which no overdue trace does."""
    first = calls[0].step
    access.known_agents.clear()  # one may have been rolled back
    with transaction.atomic():
        key = first.thread or first.trace_id
        thread = lock_thread(access, agent=first.agent or "", key=key, user=first.user)
        transcript, read = _transcript(thread), []
        seen = TracedCall.objects.filter(thread=thread, span_id__in=[c.step.span_id for c in calls])
        known = set(seen.values_list("trace_id", "span_id"))
        new = [call for call in calls if (call.step.trace_id, call.step.span_id) not in known]
        for call in new:
            addition = transcript.addition(call)
            is_sure = call.is_complete and (addition is None or addition.is_expected)
            if not (is_sure or call.step.trace_id in overdue):
                break
            if addition:
                _store(access, thread, call, addition)
                transcript.add(call, addition)
            read.append(_traced(thread, call, is_aside=addition is None))
        TracedCall.objects.bulk_create(read, ignore_conflicts=True)
        # No empty conversation is left by calls that wait, or that were all asides.
        transaction.set_rollback(not (thread.turn_count or thread.checkpoint_count))
    if asides := sum(each.prompt_mark is None for each in read):
        note_skipped(access, WRITE, ASIDE, agent=first.agent, count=asides)
    return new[len(read) :]


def _transcript(thread: Thread) -> Transcript:
    latest = thread.turns.filter(seq__gt=thread.turn_count - TURNS_COMPARED).order_by("seq")
    own = TracedCall.objects.filter(thread=thread).exclude(prompt_mark=None).order_by("-started_at")
    calls = list(own[:CALLS_REMEMBERED])
    return Transcript(
        turns=list(map(Said._make, latest.values_list("role", "fingerprint", Left("text", 200)))),
        prompt_marks={call.prompt_mark or 0 for call in calls},
        latest_start=calls[0].started_at if calls else None,
        latest_trace=calls[0].trace_id if calls else None,
        as_stored=partial(as_stored, kinds=thread.agent.redact),
        takes_history=thread.erased_at is None,
    )


def _store(access: Access, thread: Thread, call: Call, addition: Addition) -> None:
    store_turns(access, thread, draft_turns(addition.asked, "input"), title=None)
    if not addition.is_late:
        # Whatever came before a turn that is not taken may have been erased with it.
        erased_to = max(addition.unknown, default=-1)
        numbered = enumerate(zip(call.step.inputs, call.messages, strict=True))
        messages = [
            item for index, (item, each) in numbered if index > erased_to or each.role == "system"
        ]
        checkpoint = checkpoint_of(call, messages)
        if len(checkpoint.payload) <= limits.WORKING_MEMORY_BYTES:
            store_checkpoint(thread, checkpoint, origin=WorkingMemory.Origin.AGENT)
    store_turns(access, thread, draft_turns(addition.replied, "output"), title=None)


def checkpoint_of(call: Call, messages: list[Any]) -> Checkpoint:
    payload = json.dumps({"messages": messages}, ensure_ascii=False).encode(
        errors="backslashreplace"
    )
    return Checkpoint(payload, tokens=call.step.tokens, at=call.step.start)


def _traced(thread: Thread, call: Call, *, is_aside: bool) -> TracedCall:
    return TracedCall(
        thread=thread,
        trace_id=call.step.trace_id,
        span_id=call.step.span_id,
        started_at=call.step.start,
        prompt_mark=None if is_aside else call.prompt_mark,
    )
