"""Reads spans from OTLP's JSON form, which Tempo also exports, and from Jaeger's."""

import base64
import binascii
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

from agents_memory.common.json_object import Json
from agents_memory.messages.fields import Fields

RESOURCE_KEYS = ("resourceSpans", "resource_spans", "batches")
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_HEX_ID = re.compile(r"[0-9a-fA-F]{1,32}")
# Of a span's flags: its parent is in another service, which may report elsewhere.
_PARENT_IS_REMOTE = 0x200
DEEPEST_VALUE = 32


@dataclass
class Span:
    trace_id: str
    span_id: str
    # Empty for a root.
    parent_id: str
    name: str
    start: datetime | None
    end: datetime | None
    # With its resource's.
    attributes: Json
    # Each is a name and its attributes.
    events: list[tuple[str, Json]]


def otlp_spans(resource_spans: Fields) -> Iterator[Span]:
    """Of one item of `resourceSpans`."""
    resource = _attributes(resource_spans.child("resource"))
    for scope in resource_spans.children("scope_spans", "instrumentation_library_spans"):
        for span in scope.children("spans"):
            flags = _number(span.get("flags")) or 0
            yield Span(
                trace_id=_id(span.text("trace_id")),
                span_id=_id(span.text("span_id")),
                parent_id="" if flags & _PARENT_IS_REMOTE else _id(span.text("parent_span_id")),
                name=span.text("name"),
                start=_time(span.get("start_time_unix_nano"), per_microsecond=1000),
                end=_time(span.get("end_time_unix_nano"), per_microsecond=1000),
                attributes=resource | _attributes(span),
                events=[(each.text("name"), _attributes(each)) for each in span.children("events")],
            )


def jaeger_spans(trace: Fields) -> Iterator[Span]:
    """Of one item of the `data` that Jaeger's page and its API give."""
    processes = trace.get("processes")
    for span in trace.children("spans"):
        named = processes.get(span.text("process_id")) if isinstance(processes, dict) else None
        process = Fields(named or span.get("process"))
        resource = _tags(process, "tags") | {"service.name": process.text("service_name")}
        parents = [
            each for each in span.children("references") if each.text("ref_type") == "CHILD_OF"
        ]
        start, length = _number(span.get("start_time")), _number(span.get("duration")) or 0
        logs = [_tags(log, "fields") for log in span.children("logs")]
        yield Span(
            trace_id=_id(span.text("trace_id")),
            span_id=_id(span.text("span_id")),
            parent_id=_id(parents[0].text("span_id")) if parents else "",
            name=span.text("operation_name"),
            start=_time(start, per_microsecond=1),
            end=_time(start and start + length, per_microsecond=1),
            attributes=resource | _tags(span, "tags"),
            events=[(str(log.get("event")), log) for log in logs],
        )


def _tags(holder: Fields, key: str) -> Json:
    return {tag.text("key"): tag.get("value") for tag in holder.children(key)}


def _attributes(holder: Fields, key: str = "attributes", depth: int = 0) -> Json:
    return {each.text("key"): _value(each.child("value"), depth) for each in holder.children(key)}


def _value(value: Fields, depth: int) -> Any:
    if depth > DEEPEST_VALUE:
        return None
    if "array_value" in value:
        return [_value(each, depth + 1) for each in value.child("array_value").children("values")]
    if "kvlist_value" in value:
        return _attributes(value.child("kvlist_value"), "values", depth + 1)
    if "int_value" in value:
        return _number(value.get("int_value"))
    return value.get("string_value", "bool_value", "double_value")


def _id(text: str) -> str:
    """OTLP writes ids in hex. Tempo, like protobuf's own JSON, writes them in base64."""
    if not _HEX_ID.fullmatch(text):
        try:
            text = base64.b64decode(text[:24], validate=True).hex()
        except (binascii.Error, ValueError):
            return ""
    return text.lower() if text.strip("0") else ""


def _number(value: Any) -> int | None:
    """One of 64 bits is written as a string."""
    with suppress(TypeError, ValueError, OverflowError):
        return int(value)
    return None


def _time(value: Any, *, per_microsecond: int) -> datetime | None:
    count = _number(value) or 0
    is_sane = 0 < count * 1000 // per_microsecond < 2**64
    return _EPOCH + timedelta(microseconds=count // per_microsecond) if is_sane else None
