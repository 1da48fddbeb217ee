"""The real SDK and real instrumentations, with a fake provider."""

import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest


class Provider(BaseHTTPRequestHandler):
    """OpenAI's chat completions. It calls a tool once, and gives a title when asked."""

    def do_POST(self):
        last = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["messages"][-1]
        message = {
            "content": {"18:30": "At half past six. Book it?", "yes": "Sure?"}.get(
                last["content"], "Ferries"
            )
        }
        if last["content"].startswith("When"):
            function = {"name": "timetable", "arguments": "{}"}
            message = {
                "content": None,
                "tool_calls": [{"id": "1", "type": "function", "function": function}],
            }
        choice = {"index": 0, "finish_reason": "stop", "message": {"role": "assistant", **message}}
        usage = {"prompt_tokens": 21, "completion_tokens": 4, "total_tokens": 25}
        answer = {
            "id": "c",
            "object": "chat.completion",
            "created": 1,
            "model": "any",
            "usage": usage,
        }
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(answer | {"choices": [choice]}).encode())

    def log_message(self, *_):
        pass


@pytest.mark.parametrize(
    ("name", "compression"), [("openinference", "gzip"), ("openllmetry", "none")]
)
def test_an_endpoint_and_a_header_are_enough(install, api, name, compression):
    environment = os.environ | {
        "OTEL_SERVICE_NAME": "helper",
        "OTEL_EXPORTER_OTLP_ENDPOINT": f"{install.url}/api/v1/otel",
        "OTEL_EXPORTER_OTLP_HEADERS": "Authorization="
        + api.headers["Authorization"].replace(" ", "%20"),
        "OTEL_EXPORTER_OTLP_COMPRESSION": compression,
    }
    with ThreadingHTTPServer(("127.0.0.1", 0), Provider) as provider:
        threading.Thread(target=provider.serve_forever, daemon=True).start()
        agent = [sys.executable, Path(__file__).with_name("traced_agent.py")]
        address = f"http://127.0.0.1:{provider.server_port}/v1"
        subprocess.run([*agent, name, address], env=environment, check=True)
        provider.shutdown()
    api.wait_for_facts()
    assert [turn["text"] for turn in api.turns(name)] == [
        *("When is the last boat?", "At half past six. Book it?", "yes", "Sure?", "yes", "Sure?")
    ]
    assert [thread["user"] for thread in api.items("threads")] == ["mei"]
    versions = api.items("working-memory-versions", thread=name)
    assert [version["tokens"] for version in versions] == [21] * 4
    assert all(
        words in api.get_memory(name).text for words in ("ferry tickets", "timetable", "18:30")
    )
