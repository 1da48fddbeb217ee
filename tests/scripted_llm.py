"""A stand-in for the paid LLM services, at their HTTP boundary."""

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


def refusal(message, status=400):
    error = {"message": message, "type": "invalid_request_error", "param": None, "code": None}
    return status, {}, json.dumps({"error": error})


def objects_in(schema):
    if isinstance(schema, dict):
        if schema.get("type") == "object":
            yield schema
        for each in schema.values():
            yield from objects_in(each)


class OpenAi:
    """How a service treats a request. `reply` gives the scripted answer."""

    def chat(self, body, reply):
        wanted = body.get("response_format", {})
        if wanted.get("type") == "json_object" and "json" not in str(body["messages"]).lower():
            return refusal("'messages' must contain the word 'json' to use 'json_object'.")
        for each in objects_in(wanted.get("json_schema")):
            is_closed = each.get("additionalProperties") is False
            if not is_closed or set(each.get("required", ())) != set(each["properties"]):
                return refusal("Invalid schema for response_format 'answer'.")
        return reply()

    def get(self, path):
        return refusal("Not found.", 404)


class Claude(OpenAi):
    def chat(self, body, reply):
        wanted = body.get("response_format", {"type": "json_schema"})
        if wanted["type"] != "json_schema":
            return refusal("response_format.type: Input should be 'json_schema'")
        if "maxItems" in json.dumps(wanted):
            return refusal("For 'array' type, property 'maxItems' is not supported")
        if "temperature" in body:
            return refusal("`temperature` is deprecated for this model.")
        return super().chat(body, reply)


class Terse(OpenAi):
    """Takes only these types of `response_format`, and does not say what it dislikes."""

    def __init__(self, *types):
        self.types = (None, *types)

    def chat(self, body, reply):
        is_known = body.get("response_format", {}).get("type") in self.types
        return super().chat(body, reply) if is_known else refusal("Bad request.")


class Mistral(OpenAi):
    def chat(self, body, reply):
        status, headers, text = super().chat(body, reply)
        answer = json.loads(text)
        message = answer["choices"][0]["message"]
        thinking = {"type": "thinking", "thinking": [{"type": "text", "text": "Maybe {this}."}]}
        message["content"] = [thinking, {"type": "text", "text": message["content"]}]
        return status, headers, json.dumps(answer)


class Ollama(OpenAi):
    """Cuts a long prompt to `cut_to` tokens, and shows that only in its count of them."""

    def __init__(self, context=4096, cut_to=4096):
        self.context, self.cut_to = context, cut_to

    def chat(self, body, reply):
        tokens = sum(len(message["content"]) for message in body["messages"]) // 4
        read = tokens if tokens < self.context else self.cut_to
        status, headers, text = reply()
        usage = {"prompt_tokens": read, "completion_tokens": len(text) // 4}
        more = {"system_fingerprint": "fp_ollama", "usage": usage}
        return status, headers, json.dumps(json.loads(text) | more)

    def get(self, path):
        if path != "/api/ps":
            return 404, {"Content-Type": "text/plain"}, "404 page not found"
        loaded = [("other:latest", 512), ("small:latest", self.context)]
        models = [{"name": name, "model": name, "context_length": size} for name, size in loaded]
        return 200, {}, json.dumps({"models": models})


class FakeLlm(ThreadingHTTPServer):
    """Answers each thing that a person said from its script. The last answer repeats."""

    def handle_error(self, *_):
        """A client that timed out has hung up."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.script, self.requests = {}, defaultdict(list)
        self.service = OpenAi()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send(*self.server.service.get(self.path))

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.path == "/v1/embeddings":
            self.send(*self.server.service.embeddings(body, self.headers))
        elif self.path == "/v1/chat/completions":
            self.send(*self.chat(body))
        else:
            self.send(*refusal("Not found.", 404))

    def chat(self, body):
        data = json.loads(body["messages"][-1]["content"])
        if "new_turns" in data:
            said, usual = f"summary of {data['new_turns'][0]['text']}", "A day."
        elif "new_fact" in data:
            said, usual = f"comparison of {data['new_fact']}", '{"conflicts": [], "same": []}'
        else:
            said, usual = data["person_said"] or data["assistant_reply"], []
        self.server.requests[said].append((time.monotonic(), self.headers, body))

        def reply():
            answers = self.server.script.get(said) or [completion(usual)]
            answer = answers.pop(0) if len(answers) > 1 else answers[0]
            return answer() if callable(answer) else answer

        return self.server.service.chat(body, reply)

    def send(self, status, headers, text):
        self.send_response(status)
        for name, value in {"Content-Type": "application/json", **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_):
        pass
