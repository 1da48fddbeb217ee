"""Spans as an exporter sends them, in OTLP's JSON."""

import json
from itertools import count

START = 1_772_528_400
OWNERS = {"gen_ai.conversation.id": "t", "user.id": "mei"}
_ids = count(1)


def attributes(values):
    kinds = {str: "stringValue", int: "intValue"}
    return [{"key": key, "value": {kinds[type(value)]: value}} for key, value in values.items()]


def span(second, values, *, inside=None):
    number = next(_ids)
    return {
        "traceId": inside["traceId"] if inside else f"{number:032x}",
        "spanId": f"{number:016x}",
        "parentSpanId": inside["spanId"] if inside else "",
        "startTimeUnixNano": str((START + second) * 10**9),
        "endTimeUnixNano": str((START + second) * 10**9 + 10**8),
        "attributes": attributes(values),
    }


def message(role, text):
    return {
        "role": role,
        "parts": [{"type": "text", "content": text}] if isinstance(text, str) else text,
    }


def tool_call(name, **arguments):
    return [{"type": "tool_call", "id": "1", "name": name, "arguments": arguments}]


def tool_result(text):
    return message("tool", [{"type": "tool_call_response", "id": "1", "response": text}])


def call(second, history, reply, *, system="You help.", inside=None, owners=None):
    """`history` alternates, and ends with the person. An item may be a whole message."""
    roles = ("user", "assistant")
    inputs = [
        each if isinstance(each, dict) else message(roles[(len(history) - 1 - n) % 2], each)
        for n, each in enumerate(history)
    ]
    values = {
        "gen_ai.operation.name": "chat",
        "gen_ai.system_instructions": json.dumps(
            [{"type": "text", "content": system}] if system else []
        ),
        "gen_ai.input.messages": json.dumps(inputs),
        "gen_ai.output.messages": json.dumps([message("assistant", reply)] if reply else []),
    }
    named = OWNERS if owners is None else owners
    return span(second, values | named, inside=inside)


def conversation(said, *, window=None):
    """A call for each reply, which is sent at most `window` messages."""
    return [call(n * 10, said[:n][-(window or n) :], said[n]) for n in range(1, len(said), 2)]


def request(*spans, service="helper"):
    resource = {"attributes": attributes({"service.name": service})}
    return {"resourceSpans": [{"resource": resource, "scopeSpans": [{"spans": list(spans)}]}]}
