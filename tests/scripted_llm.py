"""A stand-in for the paid LLM service, at its HTTP boundary."""

import json
import time
from collections import defaultdict
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def fact(quote, value, **fields):
    defaults = {"text": f"Vive en {value}.", "subject": "I", "relation": "home", "change": "sets"}
    return {
        "quote": quote,
        "value": value,
        "entities": [value],
        "until": None,
        **defaults,
        **fields,
    }


def completion(content, finish_reason="stop", **message):
    content = content if isinstance(content, str | None) else json.dumps({"facts": content})
    choice = {
        "message": {"role": "assistant", "content": content, **message},
        "finish_reason": finish_reason,
    }
    return 200, {}, json.dumps({"choices": [choice]})


class FakeLlm(ThreadingHTTPServer):
    """Answers each thing that a person said from its script. The last answer repeats."""

    def handle_error(self, *_):
        """A client that timed out has hung up."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.script, self.requests = {}, defaultdict(list)


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        data = json.loads(body["messages"][-1]["content"])
        if "new_turns" in data:
            said, usual = f"summary of {data['new_turns'][0]['text']}", "A day."
        elif "new_fact" in data:
            said, usual = f"comparison of {data['new_fact']}", '{"conflicts": [], "same": []}'
        else:
            said, usual = data["person_said"] or data["assistant_reply"], []
        self.server.requests[said].append((time.monotonic(), self.headers, body))
        answers = self.server.script.get(said) or [completion(usual)]
        answer = answers.pop(0) if len(answers) > 1 else answers[0]
        status, headers, text = answer() if callable(answer) else answer
        self.send_response(status)
        for name, value in {"Content-Type": "application/json", **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_):
        pass
