"""Drives the product through its API, in this process or in a real install alike."""

import os
from abc import ABC, abstractmethod
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import quote

import httpx
from django.db import connection

from benchmarks.throwaway import free_port as free_port
from benchmarks.throwaway import wait_for

ROOT = Path(__file__).resolve().parent.parent
EVERY_SCOPE = ("read", "write", "erase", "configure")
PASSWORD = "a long enough password"


def run_folder():
    """A temporary folder that all the processes of this run share."""
    return Path(os.environ["TESTS_RUN_FOLDER"])


def eventually(check, seconds=60):
    return wait_for(check, "it to come true", seconds)


def in_another_thread(action):
    """And so on another connection, outside this one's transaction."""
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(action).result(60)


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

    def __init__(self, *, wait_until, **options):
        super().__init__(**options)
        self.wait_until = wait_until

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
        self.wait_until(lambda: self.status()["pending"]["distillation"] == 0)

    def search(self, query, **fields):
        return ok(self.post("search", json={"query": query, **fields}))

    def found(self, query, **fields):
        return [hit["text"] for hit in self.search(query, **fields)["hits"]]

    def recall(self, query, **fields):
        return ok(self.post("recall", json={"query": query, "user": "mei", **fields}))

    def link(self, user, alias):
        return self.post("../../aliases", json={"user": user, "alias": alias})

    def unlink(self, alias):
        return self.delete("../../aliases", params={"alias": alias})

    def fact(self, text):
        """The latest that has these words, whatever its status."""
        return next(each for each in self.items("facts", status="all") if text in each["text"])

    def mark(self, text, mark, method="POST"):
        return ok(self.request(method, f"facts/{self.fact(text)['id']}/{mark}"))

    def context(self, key):
        return ok(self.get(f"{self.thread(key)}/context"))

    def wait_until_idle(self):
        self.wait_until(lambda: not any(self.status()["pending"].values()))

    def status(self):
        return ok(self.get("../../status"))

    def wait_for_vectors(self):
        self.wait_until(lambda: self.status()["pending"]["embedding"] == 0)


class Site(ABC):
    """The product under test, at the address `url`."""

    @abstractmethod
    def http_client(self, kind=httpx.Client, **options):
        """An httpx client that reaches it."""

    @abstractmethod
    def wait_until(self, check):
        """Returns once background jobs have made `check()` true."""

    def client(self, key):
        return self.http_client(
            Api,
            base_url=f"{self.url}/api/v1/agents/helper/",
            headers={"Authorization": f"Bearer {key.strip()}"},
            wait_until=self.wait_until,
        )
