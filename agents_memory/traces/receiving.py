"""Stores the conversations in the spans that an exporter sends.

A call that fits its transcript is stored at once. One that may depend on a span which is still on
its way waits a few seconds, and is then stored with whatever has come.
"""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import asdict, replace
from datetime import datetime, timedelta

from django.db import transaction
from django.db.models import F, Q, QuerySet
from django.db.models.functions import Least
from django.utils import timezone

from agents_memory.common import limits
from agents_memory.common.problems import Problem
from agents_memory.conversations.write_problems import note_refused, note_skipped
from agents_memory.jobs.batch import Batch
from agents_memory.models import WaitingSpan
from agents_memory.tenancy.access import Access
from agents_memory.traces.calls import Call, calls_in, mark_routers
from agents_memory.traces.conventions import Step, step_of
from agents_memory.traces.spans import Span
from agents_memory.traces.storing import WRITE, store_calls

# An SDK sends a batch every five seconds. Without its root, a trace may not name its thread yet.
QUIET, QUIET_WITHOUT_THREAD = timedelta(seconds=7), timedelta(seconds=25)
LONGEST_WAIT = timedelta(minutes=5)
NO_CONTENT = "A model call had no content."
NO_ID = "A span has no trace id or no span id."


def receive_spans(access: Access, spans: Iterable[Span]) -> Counter[str]:
    """Returns how many were rejected, by the cause."""
    now = timezone.now()
    arrived = [step_of(span, now=now) for span in spans]
    rejected = Counter(NO_ID for step in arrived if not (step.trace_id and step.span_id))
    arrived = [step for step in arrived if step.trace_id and step.span_id]
    if empty := sum(step.kind == "call" and not step.has_content for step in arrived):
        note_skipped(access, WRITE, NO_CONTENT, count=empty)
    related = Q(trace_id__in={step.trace_id for step in arrived})
    related |= Q(thread_key__in={limits.storable(step.thread) for step in arrived if step.thread})
    rejected += _settle(access, arrived, _waiting_with(access, related), overdue=set())
    for cause, count in rejected.items():
        note_refused(access, WRITE, cause, count=count)
    return rejected


def settle_waiting_spans(batch: Batch[WaitingSpan]) -> None:
    """For those that have waited long enough."""
    for pk in batch.ids:
        with batch.attempting(pk):
            if (job := batch.jobs.filter(pk=pk).select_related("integration").first()) is None:
                continue  # it went with another of its trace or its thread
            access = Access(job.integration, **job.pins)
            related = Q(trace_id=job.trace_id) | Q(thread_key=job.thread_key or "")
            waiting = _waiting_with(access, related)
            overdue = {row.trace_id for row in waiting if row.at <= job.at} | {job.trace_id}
            for cause, count in _settle(access, [], waiting, overdue=overdue).items():
                note_refused(access, WRITE, cause, count=count)


def _pins(access: Access) -> dict[str, str | None]:
    return {name: getattr(access, name) for name in ("agent_pin", "user_pin", "project_pin")}


def _rows(access: Access) -> QuerySet[WaitingSpan]:
    """Keys with other pins must not affect each other's spans."""
    return WaitingSpan.objects.filter(integration=access.integration, pins=_pins(access))


def _waiting_with(access: Access, related: Q) -> list[WaitingSpan]:
    """Whole traces."""
    return list(_rows(access).filter(trace_id__in=_rows(access).filter(related).values("trace_id")))


def _settle(
    access: Access, arrived: list[Step], waiting: list[WaitingSpan], *, overdue: set[str]
) -> Counter[str]:
    traces = defaultdict(list)
    for step in [*map(_step, waiting), *arrived]:
        traces[step.trace_id].append(step)
    threads = defaultdict(list)
    for steps in traces.values():
        for call in calls_in(steps):
            threads[
                call.step.thread or call.step.trace_id, call.step.user or access.user_pin
            ].append(call)

    rejected, left = Counter[str](), list[Call]()
    for calls in _by_thread(access, threads):
        try:
            left += store_calls(access, calls, overdue=overdue)
        except Problem as problem:
            rejected[str(problem)] += len(calls)
    unfinished = {call.step.trace_id: call for call in left}
    WaitingSpan.objects.filter(
        pk__in=[r.pk for r in waiting if r.trace_id not in unfinished]
    ).delete()
    _keep_waiting(access, [step for step in arrived if step.trace_id in unfinished], unfinished)
    return rejected


def _by_thread(
    access: Access, groups: dict[tuple[str, str | None], list[Call]]
) -> list[list[Call]]:
    """Each list is in order, and its calls name one agent."""
    found: list[list[Call]] = []
    for calls in groups.values():
        calls.sort(key=lambda call: call.step.start)
        mark_routers(calls)
        by_agent = defaultdict(list)
        for call in calls:
            call.step.agent = access.agent_pin or call.step.agent
            by_agent[call.step.agent].append(call)
        found += by_agent.values()
    return sorted(found, key=lambda calls: calls[0].step.start)


@transaction.atomic
def _keep_waiting(access: Access, steps: list[Step], calls: dict[str, Call]) -> None:
    now = timezone.now()
    rows = [
        WaitingSpan(
            integration=access.integration,
            pins=_pins(access),
            trace_id=step.trace_id,
            span_id=step.span_id,
            at=step.start,
            retry_at=now + QUIET,
            step=json.dumps(asdict(step), default=datetime.isoformat).encode(),
        )
        for step in steps
    ]
    WaitingSpan.objects.bulk_create(rows, ignore_conflicts=True)
    for trace_id in {step.trace_id for step in steps}:
        owners = calls[trace_id].step
        quiet = QUIET if owners.thread or calls[trace_id].is_complete else QUIET_WITHOUT_THREAD
        user = owners.user or access.user_pin
        _rows(access).filter(trace_id=trace_id).update(
            agent=owners.agent,
            thread_key=limits.storable(owners.thread or trace_id)[: limits.IDENTIFIER_BYTES],
            user=user and limits.storable(user)[: limits.IDENTIFIER_BYTES],
            retry_at=Least(F("queued_at") + LONGEST_WAIT, now + quiet),
        )


def _step(row: WaitingSpan) -> Step:
    step = Step(**json.loads(bytes(row.step)))
    start, end = (datetime.fromisoformat(str(each)) for each in (step.start, step.end))
    return replace(step, start=start, end=end)
