"""Stores the conversations in the spans that an exporter sends.

A call that fits its transcript is stored at once. One that may depend on a span which is still on
its way waits a few seconds, and is then stored with whatever has come. One that comes later
still may have that revised.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import groupby

from django.utils import timezone

from agents_memory.common.problems import Problem
from agents_memory.conversations.write_problems import note_refused, note_skipped
from agents_memory.jobs.batch import Batch
from agents_memory.models import WaitingSpan
from agents_memory.tenancy.access import Access
from agents_memory.traces.asides import mark_asides
from agents_memory.traces.calls import Call, agent_name, calls_in
from agents_memory.traces.conventions import Step, step_of
from agents_memory.traces.held_spans import HeldSpans, Outcome, as_column
from agents_memory.traces.revising import revise
from agents_memory.traces.spans import Span
from agents_memory.traces.storing import WRITE, store_calls

NO_CONTENT = "A model call had no content."
CUT = (
    "A model call's content was cut short. Raise or unset OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT and "
    "OTEL_SPAN_ATTRIBUTE_VALUE_LENGTH_LIMIT."
)
NO_ID = "A span has no trace id or no span id."

# By the agent and the cause.
Counts = Counter[tuple[str | None, str]]
Trace = tuple[list[Step], list[Call]]


def receive_spans(access: Access, spans: Iterable[Span]) -> Counter[str]:
    """Returns how many were rejected, by the cause."""
    now = timezone.now()
    arrived, rejected, skipped = [], Counts(), Counts()
    for step in (step_of(span, now=now) for span in spans):
        named = step.agent or step.service
        agent = access.agent_pin or (named and agent_name(named))
        if not (step.trace_id and step.span_id):
            rejected[agent, NO_ID] += 1
            continue
        arrived.append(step)
        if step.is_cut or (step.kind == "call" and not step.has_content):
            skipped[agent, CUT if step.is_cut else NO_CONTENT] += 1
    for (agent, cause), count in skipped.items():
        note_skipped(access, WRITE, cause, agent=agent, count=count)
    traces = {step.trace_id for step in arrived}
    threads = {step.thread for step in arrived if step.thread}
    rejected += _settle(HeldSpans(access, traces, threads, arrived), overdue=set())
    return _note_refusals(access, rejected)


def settle_waiting_spans(batch: Batch[WaitingSpan]) -> None:
    """For those that have waited long enough."""
    for pk in batch.ids:
        with batch.attempting(pk):
            jobs = batch.jobs.filter(pk=pk, outline=None).select_related("integration")
            if (job := jobs.first()) is None:
                continue  # it went with another of its trace or its thread
            access = Access(job.integration, **job.pins)
            held = HeldSpans(access, {job.trace_id}, {job.thread_key or ""})
            # All of the thread's that are due go together, or each would read the others again.
            rows, now = held.rows.values(), timezone.now()
            waiting = (row for row in rows if row.outline is None)
            due = (r.at for r in waiting if r.pk in batch.attempts or (r.retry_at or now) <= now)
            latest = max([job.at, *due])
            overdue = {row.trace_id for row in rows if row.at <= latest}
            _note_refusals(access, _settle(held, overdue=overdue))


def _note_refusals(access: Access, rejected: Counts) -> Counter[str]:
    causes = Counter[str]()
    for (agent, cause), count in rejected.items():
        note_refused(access, WRITE, cause, agent=agent, count=count)
        causes[cause] += count
    return causes


def _settle(held: HeldSpans, *, overdue: set[str]) -> Counts:
    traces, threads = _read(held)
    if revise(held, [call for calls in threads for call in calls]):
        traces, threads = _read(held)
    rejected, outcome = Counts(), Outcome()
    for calls in threads:
        waiting_before = len(outcome.waiting)
        for agent, group in groupby(_unread(held, calls), lambda call: call.step.agent):
            run = list(group)
            if len(outcome.waiting) > waiting_before:  # it may go on from one that waits
                outcome.waiting += run
                continue
            try:
                store_calls(held.access, run, outcome, overdue=overdue)
            except Problem as problem:
                rejected[agent, str(problem)] += len(run)
                outcome.rejected += run
    held.keep(traces, outcome)
    return rejected


def _read(held: HeldSpans) -> tuple[list[Trace], list[list[Call]]]:
    """The traces, and the calls of each thread in order."""
    access, by_trace, by_thread = held.access, defaultdict(list), defaultdict(list)
    for step in held.steps.values():
        by_trace[step.trace_id].append(step)
    traces = [(steps, calls_in(steps)) for steps in by_trace.values()]
    every_call = (call for _, calls in traces for call in calls)
    for call in sorted(every_call, key=lambda call: call.step.start):
        by_thread[call.thread_key, call.step.user or access.user_pin].append(call)
    for calls in by_thread.values():
        mark_asides(calls)
        for call in calls:
            call.step.agent = access.agent_pin or call.step.agent
    return traces, list(by_thread.values())


def _unread(held: HeldSpans, calls: list[Call]) -> list[Call]:
    """Each is for the agent that has the earlier calls of its trace."""
    agents, unread = {}, []
    for call in calls:
        place = call.step.trace_id, call.step.service
        if (row := held.row_if_read(call)) is None:
            unread.append(call)
        elif not row.was_aside and row.thread_key == as_column(call.thread_key):
            agents[place] = row.agent
    for call in unread:
        call.step.agent = agents.get((call.step.trace_id, call.step.service), call.step.agent)
    return unread
