"""Files of traces, as a collector, Tempo and Jaeger write them."""

import base64
import json

import pytest

from tests.db.transfer.samples import transcripts
from tests.tracing import call, conversation, request

SAID = ["I row on Sundays.", "Where?", "On the Wye.", "Lovely."]
SPANS = [*conversation(SAID, window=2)[::-1], call(15, ["Title this chat."], "Rowing", system="")]


def tempo():
    def encoded(span):
        ids = ("traceId", "spanId", "parentSpanId")
        return span | {name: base64.b64encode(bytes.fromhex(span[name])).decode() for name in ids}

    return {"batches": request(*map(encoded, SPANS))["resourceSpans"]}


def jaeger():
    def trace(span):
        tags = [
            {"key": each["key"], "type": "string", "value": each["value"]["stringValue"]}
            for each in span["attributes"]
        ]
        ids = {"traceID": span["traceId"], "spanID": span["spanId"], "processID": "p1"}
        own = ids | {
            "startTime": int(span["startTimeUnixNano"]) // 1000,
            "duration": 900,
            "tags": tags,
        }
        return {
            "traceID": span["traceId"],
            "spans": [own],
            "processes": {"p1": {"serviceName": "bot"}},
        }

    return {"data": list(map(trace, SPANS)), "total": 0}


FILES = {
    "otlp": json.dumps(request(*SPANS), indent=2),
    "collector": "\n".join(json.dumps(request(each)) for each in SPANS * 2),
    "folder": {f"{number}.json": json.dumps(request(each)) for number, each in enumerate(SPANS)},
    "among others": {"a.json": '{"name": "app"}', "traces.json": json.dumps(request(*SPANS))},
    "logs first": '{"resourceLogs": [{"scopeLogs": []}]}\n' + json.dumps(request(*SPANS)),
    "tempo": json.dumps(tempo()),
    "tempo-2": json.dumps({"trace": {"resourceSpans": tempo()["batches"]}}),
    "jaeger": json.dumps(jaeger()),
}


@pytest.mark.parametrize("name", FILES)
def test_each_gives_the_conversation_once(api, load, name):
    load(FILES[name])
    assert "4 turns already stored" in load(FILES[name])
    assert transcripts(api) == {"t": SAID}
    assert api.items("threads")[0]["user"] == "mei"
    assert "On the Wye." in api.get_memory("t").text


def test_a_chat_log_beside_traces_is_read_too(api, load):
    log = {"id": "c", "messages": [{"role": "user", "content": "Hi."}]}
    load({"chat.json": json.dumps(log), "traces.json": FILES["otlp"]})
    assert transcripts(api) == {"c": ["Hi."], "t": SAID}
