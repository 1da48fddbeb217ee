"""A local OpenAI-compatible endpoint that distils and summarises, and can be stalled."""

import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any


class FakeLlm(ThreadingHTTPServer):
    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.answering = threading.Event()
        self.answering.set()
        self.asked: list[str] = []

    def handle_error(self, *_: Any) -> None:
        """A client that timed out, or was killed, has hung up."""


@contextmanager
def fake_llm() -> Iterator[FakeLlm]:
    with FakeLlm() as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server
        finally:
            server.answering.set()
            server.shutdown()


class _Handler(BaseHTTPRequestHandler):
    server: FakeLlm

    def do_POST(self) -> None:
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        data = body["messages"][-1]["content"]
        self.server.asked.append(data)
        self.server.answering.wait()
        content = _facts(json.loads(data)) if "response_format" in body else "They bought things."
        choice = {"message": {"role": "assistant", "content": content}, "finish_reason": "stop"}
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps({"choices": [choice]}).encode())

    def log_message(self, *_: Any) -> None:
        pass


def _facts(data: dict[str, str]) -> str:
    """One fact for each turn, so that a turn distilled twice or never shows."""
    said = data.get("person_said")
    if not said:  # it is asked to compare facts, or about a reply alone
        return json.dumps({"facts": [], "conflicts": [], "same": []})
    value = said.split()[-1]
    fact = {"quote": said, "text": f"Owns {value}", "subject": "I", "relation": "owns"}
    return json.dumps({"facts": [fact | {"value": value}]})
