"""Files of traces: OTLP's JSON, as a collector writes it and Tempo exports it, and Jaeger's."""

import re
from collections.abc import Iterator
from itertools import count
from typing import Any

from django.utils import timezone

from agents_memory.messages.fields import Fields
from agents_memory.traces.calls import Call, calls_in, mark_routers
from agents_memory.traces.conventions import Step, step_of
from agents_memory.traces.spans import RESOURCE_KEYS, Span, jaeger_spans, otlp_spans
from agents_memory.traces.storing import checkpoint_of
from agents_memory.traces.transcript import Transcript
from agents_memory.transfer.reading.entries import grouped
from agents_memory.transfer.reading.files import File
from agents_memory.transfer.reading.formats import FileFormat
from agents_memory.transfer.reading.json_values import BadJson, JsonScanner, StreamedList
from agents_memory.transfer.reading.records import Conversation, ReadingState, Record, Unreadable

_LIST_KEYS = (*RESOURCE_KEYS, "data")
_OPENING = re.compile(
    r"""[\s\ufeff\[]*\{\s*(?:"(?:trace|result)"\s*:\s*\{\s*)?
    (?:"(?:resourceSpans|resource_spans|batches)"|(?:"data"\s*:\s*\[\s*\{\s*)?"traceID")""",
    re.VERBOSE,
)


def _select(files: list[File]) -> list[File]:
    named = (
        file for file in files if not file.name or re.search(r"\.(nd)?jsonl?(\.gz)?$", file.name)
    )
    first = next(named, None)
    return (
        [file for file in [first, *named] if file and _is_traces(file)]
        if first and _is_traces(first)
        else []
    )


def _is_traces(file: File) -> bool:
    return _OPENING.match(file.head()) is not None


def _read(files: list[File], reading: ReadingState) -> Iterator[Record]:
    reading.found("OpenTelemetry traces")
    now, empty, damaged = timezone.now(), 0, list[Unreadable]()

    def steps() -> Iterator[Step]:
        nonlocal empty
        for span in (each for file in files for each in _spans(file, reading)):
            if isinstance(span, Unreadable):
                damaged.append(span)
                continue
            step = step_of(span, now=now)
            empty += step.kind == "call" and not step.has_content
            yield step

    # A trace's spans, and a thread's traces, may lie anywhere in the files.
    traces = grouped(steps(), lambda step: step.trace_id, reading)
    calls = (call for trace in traces for call in calls_in(trace))
    for thread in grouped(calls, lambda call: call.step.thread or call.step.trace_id, reading):
        yield from _conversation(sorted(thread, key=lambda call: call.step.start))
    yield from damaged
    if empty:
        reading.remark(f"Model calls that were recorded without their content: {empty:,}.")


def _spans(file: File, reading: ReadingState) -> Iterator[Span | Unreadable]:
    numbers = count(1)
    with file.text() as text:
        for line, value in JsonScanner(text, _LIST_KEYS).values():
            for item in value.items if isinstance(value, StreamedList) else [value]:
                if isinstance(item, BadJson):
                    yield Unreadable(file.place(f"line {line}"), item.problem)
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


def _conversation(calls: list[Call]) -> Iterator[Record]:
    mark_routers(calls)
    transcript, turns, last = Transcript(), [], None
    for call in calls:
        if addition := transcript.addition(call):
            transcript.add(call, addition)
            turns += addition.asked + addition.replied
            last = call
    if last is None:
        return
    key, people = (
        last.step.thread or last.step.trace_id,
        {call.step.user for call in calls} - {None},
    )
    place = f"conversation {key[:80]!r}"
    if len(people) > 1:
        yield Unreadable(place, "its spans name several people, and a thread has one.")
        return
    # The reply is stored by then, so it belongs with what the model was last given.
    checkpoint = checkpoint_of(last, [*last.step.inputs, *last.step.outputs])
    envelope = {"id": key, "user": next(iter(people), None)}
    yield Conversation(place, turns, envelope, is_working_memory=False, checkpoint=checkpoint)


FORMAT = FileFormat(_select, _read)
