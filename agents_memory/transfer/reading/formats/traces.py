"""Files of traces: OTLP's JSON, as a collector writes it and Tempo exports it, and Jaeger's."""

import re
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import chain, count, islice
from typing import Any

from django.utils import timezone

from agents_memory.common.json_object import Json
from agents_memory.common.problems import Problem
from agents_memory.messages.fields import Fields
from agents_memory.traces.asides import mark_asides
from agents_memory.traces.calls import Call, calls_in
from agents_memory.traces.conventions import Step, step_of
from agents_memory.traces.spans import RESOURCE_KEYS, Span, jaeger_spans, otlp_spans
from agents_memory.traces.storing import checkpoint_of
from agents_memory.traces.transcript import OPENINGS_COMPARED, Transcript
from agents_memory.transfer.reading.entries import grouped
from agents_memory.transfer.reading.files import File
from agents_memory.transfer.reading.formats import FileFormat, logs
from agents_memory.transfer.reading.json_values import BadJson, JsonScanner, StreamedList
from agents_memory.transfer.reading.records import (
    Conversation,
    LeftOut,
    ReadingState,
    Record,
    Unreadable,
)

# A person, and what the first call of their conversation began with.
Opening = tuple[str, list[int]]
_LIST_KEYS = (*RESOURCE_KEYS, "data")
_OTHER_SIGNALS = ("resource_logs", "resource_metrics")
_OPENING = re.compile(
    r"""\ufeff?(?:[\#/`][^\n]*\n)*  # a comment or a fence, which is then reported
    [\s\[]*\{\s*(?:"\w+"\s*:\s*(?:\d+|null|"[^"]*")\s*,\s*)*
    (?:"(?:trace|result)"\s*:\s*\{\s*)?
    (?:"(?:resource_?(?i:spans|logs|metrics)|batches)"
    |(?:"data"\s*:\s*\[\s*\{\s*)?(?:"traceID"|"(?:processes|spans)"(?=.*?"spanID")))""",
    re.VERBOSE | re.DOTALL,
)


def _select(files: list[File]) -> list[File]:
    """With the logs that lie beside them, which would otherwise be lost."""
    named = logs.FORMAT.select(files)
    return named if any(map(_is_traces, named)) else []


def _is_traces(file: File) -> bool:
    with suppress(Problem):  # reading the file will report it
        return _OPENING.match(file.head()) is not None
    return False


def _read(files: list[File], reading: ReadingState) -> Iterator[Record]:
    kinds = [(file, _is_traces(file)) for file in files]
    yield from _read_traces([file for file, is_traces in kinds if is_traces], reading)
    for file in (file for file, is_traces in kinds if not is_traces):
        records = logs.FORMAT.read([file], reading)
        start = list(islice(records, 2))
        if len(start) == 1 and isinstance(start[0], Unreadable):
            yield LeftOut(file.place(), f"Left out {start[0].place}: {start[0].problem}")
        else:
            yield from chain(start, records)


def _read_traces(files: list[File], reading: ReadingState) -> Iterator[Record]:
    reading.found("OpenTelemetry traces")
    now, empty, cut, damaged = timezone.now(), 0, 0, list[Unreadable]()
    agents: set[str | None] = set()

    def steps() -> Iterator[Step]:
        nonlocal empty, cut
        for span in (each for file in files for each in _spans(file, reading)):
            if isinstance(span, Unreadable):
                damaged.append(span)
                continue
            step = step_of(span, now=now)
            cut += step.is_cut
            empty += step.kind == "call" and not (step.has_content or step.is_cut)
            yield step

    def conversations() -> Iterator[Record]:
        # A trace's spans, and a thread's traces, may lie anywhere in the files.
        traces = grouped(steps(), lambda step: step.trace_id, reading)
        calls = (call for trace in traces for call in calls_in(trace))
        openings = deque[Opening](maxlen=OPENINGS_COMPARED)
        for thread in grouped(calls, lambda call: call.thread_key, reading):
            for record in _conversations(sorted(thread, key=lambda c: c.step.start), openings):
                agents.add(record.agent)
                yield record

    # Only when all are read is it known whether they are one agent's.
    numbers = count()
    for (record,) in grouped(conversations(), lambda _: f"{next(numbers):012}", reading):
        yield record if len(agents - {None}) > 1 else replace(record, agent=None)
    yield from damaged
    if empty:
        reading.remark(f"Model calls that were recorded without their content: {empty:,}.")
    if cut:
        reading.remark(f"Model calls whose content a limit on length had cut short: {cut:,}.")


def _spans(file: File, reading: ReadingState) -> Iterator[Span | Unreadable]:
    numbers = count(1)
    with file.text() as text:
        for line, value in JsonScanner(text, [key.lower() for key in _LIST_KEYS]).values():
            for item in value.items if isinstance(value, StreamedList) else [value]:
                if isinstance(item, BadJson):
                    yield Unreadable(file.place(f"line {line}"), item.problem)
                if Fields(item).get(*_OTHER_SIGNALS):
                    reading.remark("OpenTelemetry's logs and metrics were left out.")
                for span in _spans_in(item):
                    if reading.most_rows and next(numbers) > reading.most_rows:
                        reading.is_partial = True
                        return
                    yield span


def _spans_in(value: Any, depth: int = 0) -> Iterator[Span]:
    item = Fields(value)
    inner = value if isinstance(value, list) else item.get(*_LIST_KEYS, "trace", "result")
    if "trace_id" in item and "spans" in item:
        yield from jaeger_spans(item)
    elif inner is None:
        yield from otlp_spans(item)
    elif depth < 4:
        for each in inner if isinstance(inner, list) else [inner]:
            yield from _spans_in(each, depth + 1)


@dataclass
class _Thread:
    agent: str | None
    transcript: Transcript
    turns: list[Json] = field(default_factory=list)
    calls: list[Call] = field(default_factory=list)


def _conversations(calls: list[Call], openings: deque[Opening]) -> Iterator[Record]:
    """Of one thread key. Each agent has its own, unless it was handed another's."""
    mark_asides(calls)
    people = {call.step.user for call in calls} - {None}
    user, place = next(iter(people), None), f"conversation {calls[0].thread_key[:80]!r}"
    others = [opening for whose, opening in openings if user and whose != user]
    threads: list[_Thread] = []
    for call in calls:
        own = (each for each in threads if each.agent == call.step.agent)
        handed = (each for each in threads if each.transcript.is_resent_by(call))
        thread = next(chain(own, handed), None)
        thread = thread or _Thread(call.step.agent, Transcript(other_openings=others.copy))
        if addition := thread.transcript.addition(call):
            threads += [] if thread.calls else [thread]
            thread.transcript.add(call, addition)
            thread.turns += addition.asked + addition.replied
            thread.calls.append(call)
    for thread in threads:
        named = {call.step.user for call in thread.calls} - {None} or people
        if len(named) > 1:
            yield Unreadable(place, "its spans name several people, and a thread has one.")
            continue
        if user and thread.transcript.opening:
            openings.append((user, thread.transcript.opening))
        last = thread.calls[-1]
        yield Conversation(
            place,
            thread.turns,
            {"id": last.thread_key, "user": next(iter(named), None)},
            is_working_memory=False,
            # The reply is stored by then, so it belongs with what the model was last given.
            checkpoint=checkpoint_of(last, [*last.step.inputs, *last.step.outputs]),
            agent=thread.agent,
        )


FORMAT = FileFormat(_select, _read)
