"""Keeps calls that wait, and for a while the spans that were read, as more of a trace may come."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from django.db.models.functions import Coalesce
from django.utils import timezone

from agents_memory.common import limits
from agents_memory.models import WaitingSpan
from agents_memory.tenancy.access import Access
from agents_memory.traces.calls import Call, with_owners
from agents_memory.traces.conventions import Step

# An SDK sends a batch every five seconds. Without its root, a trace may not name its thread yet.
QUIET, QUIET_WITHOUT_THREAD = timedelta(seconds=7), timedelta(seconds=25)
QUIET_DURING_A_TOOL, LONGEST_WAIT = timedelta(seconds=55), timedelta(minutes=5)
KEPT_WITH_ROOT, KEPT_WITHOUT_ROOT = timedelta(minutes=5), timedelta(hours=1)
_CHANGING = ("agent", "thread_key", "user", "outline", "was_aside", "bears_on_thread", "retry_at")

# A trace's id and a span's.
SpanId = tuple[str, str]


@dataclass
class Outcome:
    """What came of calls that were to be stored."""

    waiting: list[Call] = field(default_factory=list)
    # Of those, the ones that may be a sub-agent's.
    strangers: list[Call] = field(default_factory=list)
    # Those that began a conversation, perhaps ahead of their turn.
    openers: list[Call] = field(default_factory=list)
    rejected: list[Call] = field(default_factory=list)
    # For calls that were read after an erasure: as much of the input as may be kept.
    permitted: dict[Call, list[Any]] = field(default_factory=dict)


def id_of(span: Step | WaitingSpan) -> SpanId:
    return span.trace_id, span.span_id


def as_column(name: str | None) -> str | None:
    return name and limits.storable(name)[: limits.IDENTIFIER_BYTES]


class HeldSpans:
    """Those of some traces, and of the traces that bear on some threads, with the newly arrived."""

    def __init__(
        self, access: Access, traces: set[str], threads: set[str], arrived: Iterable[Step] = ()
    ) -> None:
        self.access = access
        related = self._stored.filter(thread_key__in=map(as_column, threads), bears_on_thread=True)
        traces = traces | set(related.values_list("trace_id", flat=True))
        rows = self._stored.filter(trace_id__in=traces).defer("step")
        self.rows: dict[SpanId, WaitingSpan] = {}
        self.steps = {id_of(step): step for step in arrived}
        # A long trace is read again with each batch, so calls that were read come as outlines.
        for row in rows.annotate(shortest=Coalesce("outline", "step")):
            self.rows[id_of(row)], self.steps[id_of(row)] = row, _step(row.shortest)

    def row_if_read(self, call: Call) -> WaitingSpan | None:
        row = self.rows.get(id_of(call.step))
        return row if row and row.outline is not None else None

    def read_again(self, calls: list[Call]) -> None:
        chosen = self._stored.filter(pk__in=[self.rows[id_of(call.step)].pk for call in calls])
        chosen.update(outline=None, retry_at=timezone.now() + QUIET)
        for row in chosen.all():
            self.rows[id_of(row)], self.steps[id_of(row)] = row, _step(row.step)

    @transaction.atomic
    def keep(self, traces: list[tuple[list[Step], list[Call]]], outcome: Outcome) -> None:
        before = {row.pk: _changing(row) for row in self.rows.values()}
        kept = [row for steps, calls in traces for row in self._rows_to_keep(steps, calls, outcome)]
        # Not an upsert, which would bring back what has been erased meanwhile.
        changed = [row for row in kept if row.pk and before[row.pk] != _changing(row)]
        self._stored.filter(pk__in=before.keys() - {row.pk for row in kept}).only("pk").delete()
        WaitingSpan.objects.bulk_update(changed, _CHANGING, batch_size=100)
        WaitingSpan.objects.bulk_create([row for row in kept if not row.pk], ignore_conflicts=True)

    def _rows_to_keep(
        self, steps: list[Step], calls: list[Call], outcome: Outcome
    ) -> Iterable[WaitingSpan]:
        is_of_use = calls or any(step.thread or id_of(step) in self.rows for step in steps)
        if not is_of_use or any(call in outcome.rejected for call in calls):
            return
        now, by_id = timezone.now(), {id_of(call.step): call for call in calls}
        lead = min(calls, key=lambda call: call.is_aside, default=None)
        busy_threads = {call.thread_key for call in outcome.waiting}
        bears_on_thread = any(
            call in outcome.openers or call.thread_key in busy_threads for call in calls
        )
        is_open = not all(call.is_complete for call in calls)
        has_news = any(id_of(step) not in self.rows for step in steps)
        for step, named in zip(steps, with_owners(steps), strict=True):
            call, row = by_id.get(id_of(step)), self.rows.get(id_of(step))
            if call and not (is_open or bears_on_thread or (row and row.bears_on_thread)):
                continue
            if call and call in outcome.permitted:
                step, row = replace(step, inputs=outcome.permitted[call]), None
            row = row or self._new_row(step if call else replace(step, inputs=[], outputs=[]))
            owner = call if call and not call.is_aside else lead
            if owner or not row.pk:
                place = owner.step if owner else named
                row.user = as_column(named.user or place.user or self.access.user_pin)
                if not (call and row.outline is not None):  # else it is where it was stored
                    row.agent = self.access.agent_pin or place.agent
                    row.thread_key = as_column(place.thread or step.trace_id)
            row.bears_on_thread |= bool(call) and bears_on_thread
            if call and call in outcome.waiting:
                if has_news or row.retry_at is None:
                    row.retry_at = min(row.queued_at + LONGEST_WAIT, now + _quiet(calls, outcome))
            elif row.outline is None:
                outline = replace(step, inputs=replace(call, step=step).outline()) if call else None
                row.outline = _encoded(outline) if outline else row.step
                row.was_aside = bool(call and call.is_aside)
                row.retry_at = now + (KEPT_WITHOUT_ROOT if is_open else KEPT_WITH_ROOT)
            yield row

    def _new_row(self, step: Step) -> WaitingSpan:
        return WaitingSpan(
            integration=self.access.integration,
            pins=self._pins,
            trace_id=step.trace_id,
            span_id=step.span_id,
            at=step.start,
            step=_encoded(step),
            was_aside=False,
            bears_on_thread=False,
        )

    @property
    def _pins(self) -> dict[str, str | None]:
        names = ("agent_pin", "user_pin", "project_pin")
        return {name: getattr(self.access, name) for name in names}

    @property
    def _stored(self) -> QuerySet[WaitingSpan]:
        """Keys with other pins must not affect each other's spans."""
        return WaitingSpan.objects.filter(integration=self.access.integration, pins=self._pins)


def _quiet(calls: list[Call], outcome: Outcome) -> timedelta:
    last = calls[-1]
    if last.is_complete:
        return QUIET
    is_working = bool(last.tool_calls or last.is_aside) and not last.step.thread
    if is_working or any(call in outcome.strangers for call in calls):
        return QUIET_DURING_A_TOOL
    return QUIET if last.step.thread else QUIET_WITHOUT_THREAD


def _changing(row: WaitingSpan) -> list[object]:
    return [getattr(row, name) for name in _CHANGING]


def _encoded(step: Step) -> bytes:
    return json.dumps(vars(step), default=datetime.isoformat).encode()


def _step(encoded: bytes | memoryview) -> Step:
    step = Step(**json.loads(bytes(encoded)))
    start, end = (datetime.fromisoformat(str(each)) for each in (step.start, step.end))
    return replace(step, start=start, end=end)
