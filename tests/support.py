"""Drives the product from outside: its command, and its API."""

import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from urllib.parse import quote

import httpx
from django.db import connection

from memory_console.embedded.process import Child, is_alive
from memory_console.home import Home

ROOT = Path(__file__).resolve().parent.parent
PASSWORD = "a long enough password"
CHILDREN = ("postgres", "redis", "web", "worker", "scheduler")


def eventually(check, seconds=60):
    deadline = time.monotonic() + seconds
    while True:
        with suppress(httpx.TransportError):
            if result := check():
                return result
        assert time.monotonic() < deadline, "it never came true"
        time.sleep(0.05)


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def chat(*texts, **fields):
    """Turns that alternate, starting with the person's."""
    roles = ("user", "assistant")
    return [{"role": roles[n % 2], "text": text, **fields} for n, text in enumerate(texts)]


def assert_problem(response, status, *mentions):
    assert response.status_code == status, response.text
    assert response.headers["content-type"] == "application/problem+json"
    assert response.json()["status"] == status
    for words in mentions:
        assert words in response.json()["detail"]


def ok(response, status=200):
    assert response.status_code == status, response.text
    return response.json()


def tables_holding(marker):
    with connection.cursor() as cursor:
        found = set()
        for table in connection.introspection.table_names():
            cursor.execute(
                f'SELECT 1 FROM "{table}" t WHERE t::text ILIKE %s OR t::text LIKE %s LIMIT 1',
                [f"%{marker}%", f"%{marker.encode().hex()}%"],
            )
            found |= {table} if cursor.fetchone() else set()
        return found


class Api(httpx.Client):
    """Paths are relative to the agent `helper`; `../../` leads to the API's root."""

    def thread(self, key):
        return f"threads/{quote(key, safe='')}"

    def post_turns(self, key, turns, **fields):
        return self.post(f"{self.thread(key)}/turns", json={"turns": turns, **fields})

    def append(self, key, turns, **fields):
        return ok(self.post_turns(key, turns, **fields), 201)

    def items(self, path, **params):
        found, cursor = [], {}
        while True:
            page = ok(self.get(path, params={**params, **cursor}))
            found += page["items"]
            if not page["next"]:
                return found
            cursor = {"cursor": page["next"]}

    def turns(self, key, **params):
        return self.items(f"{self.thread(key)}/turns", **params)

    def put_memory(self, key, **request):
        return self.put(f"{self.thread(key)}/working-memory", **request)

    def get_memory(self, key):
        return self.get(f"{self.thread(key)}/working-memory")

    def remember(self, text, **fields):
        return ok(self.post("facts", json={"text": text, **fields}), 201)

    def facts(self, **params):
        return [fact["text"] for fact in self.items("facts", **params)]

    def configure(self, agent="helper", **settings):
        return ok(self.patch(f"../{agent}/settings", json=settings))

    def say(self, key, text, *, at=None, asked=None, **fields):
        """One exchange, which is then distilled."""
        question = [{"role": "assistant", "text": asked, "at": at}] if asked else []
        self.append(key, question + chat(text, "Noted.", at=at), **({"user": "mei"} | fields))
        self.wait_for_facts()

    def wait_for_facts(self):
        eventually(lambda: self.status()["pending"]["distillation"] == 0)

    def search(self, query, **fields):
        return ok(self.post("search", json={"query": query, **fields}))

    def found(self, query, **fields):
        return [hit["text"] for hit in self.search(query, **fields)["hits"]]

    def recall(self, query, **fields):
        return ok(self.post("recall", json={"query": query, "user": "mei", **fields}))

    def context(self, key):
        return ok(self.get(f"{self.thread(key)}/context"))

    def wait_until_idle(self):
        eventually(lambda: not any(self.status()["pending"].values()))

    def status(self):
        return ok(self.get("../../status"))

    def wait_for_vectors(self):
        eventually(lambda: self.status()["pending"]["embedding"] == 0)


class Install(ExitStack):
    def __init__(self, home, program=(sys.executable, "-m", "memory_console")):
        super().__init__()
        self.home, self.program, self.port = home, program, free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.process = None
        self.environment = {
            name: value
            for name, value in os.environ.items()
            if name not in ("DATABASE_URL", "REDIS_URL", "DJANGO_ALLOW_ASYNC_UNSAFE")
        } | {"MEMORY_HOME": str(home)}
        self.callback(self.stop)

    def run(self, *arguments, status=0, **environment):
        result = subprocess.run(
            [*self.program, *map(str, arguments)],
            env=self.environment | environment,
            cwd=self.home.parent,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=240,
        )
        assert result.returncode == status, result.stderr
        assert "Traceback" not in result.stderr
        return result

    def up(self, *arguments, **environment):
        self.home.mkdir(exist_ok=True)
        self.log = self.home / "terminal.log"
        with self.log.open("w") as terminal:
            self.process = subprocess.Popen(
                [*self.program, "up", "--port", str(self.port), *arguments],
                env=self.environment | environment,
                cwd=self.home.parent,
                stdout=terminal,
                stderr=terminal,
            )
        eventually(lambda: "Ctrl-C" in self.output or self.process.poll() is not None, 240)
        assert self.process.poll() is None, self.output
        return self

    @property
    def output(self):
        return self.log.read_text()

    def stop(self, how=signal.SIGTERM):
        if self.process:
            self.process.send_signal(how)
            return self.process.wait(60)
        return None

    def child(self, name):
        return Child(Home(self.home), name).running()

    @contextmanager
    def paused(self, name):
        child = self.child(name)
        child.suspend()
        try:
            yield
        finally:
            child.resume()

    def processes(self):
        children = [self.child(name) for name in CHILDREN]
        return [p for child in children if child for p in (child, *child.children(recursive=True))]

    def client(self, key=None):
        key = (
            key
            or self.run(
                "createkey", "--integration=own", "--scopes=read,write,erase,configure"
            ).stdout
        )
        headers = {"Authorization": f"Bearer {key.strip()}"}
        api = Api(base_url=f"{self.url}/api/v1/agents/helper/", headers=headers, timeout=120)
        self.callback(api.close)
        return api


def survivors(processes):
    return [process for process in processes if is_alive(process)]
