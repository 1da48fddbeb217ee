"""How fast turns are acknowledged, and how fast they become searchable."""

import time
from collections.abc import Iterator
from statistics import median
from typing import Any

from agents_memory.search.background import embed_backlog
from agents_memory.search.embedders import DEFAULT_MODEL, load_embedder
from benchmarks.corpora import Person
from benchmarks.run import Run
from benchmarks.speed.flood import Request, requests_per_second
from benchmarks.targets import Result
from benchmarks.throwaway import Throwaway

ROUNDS = 3
SECONDS = 3
EXCHANGES_PER_THREAD = 20


def texts_of(people: list[Person]) -> list[str]:
    return [turn["text"] for each in people for turns in each.threads.values() for turn in turns]


def send(run: Run, people: list[Person]) -> None:
    for person in people:
        for thread, turns in person.threads.items():
            run.append(thread, person.name, turns)


def turns_per_second(run: Run, people: list[Person]) -> tuple[float, float]:
    """Until all are found by meaning, and until no work at all is left."""
    began = time.perf_counter()
    turns = len(texts_of(people))
    send(run, people)
    run.wait("embedding")
    searchable = time.perf_counter()
    run.wait()
    return turns / (searchable - began), turns / (time.perf_counter() - began)


def bare_embedder_rate(people: list[Person]) -> float:
    embedder = load_embedder(DEFAULT_MODEL, "auto")
    texts = texts_of(people)
    began = time.perf_counter()
    embed_backlog(embedder, texts)
    return len(texts) / (time.perf_counter() - began)


def append_results(install: Throwaway, run: Run, texts: list[str]) -> Iterator[Result]:
    """Each client is a person, who starts a new conversation every twenty requests or so."""
    with install.database() as database:
        database.execute("CREATE TABLE bare_rows (id bigserial PRIMARY KEY, text text)")

    def appending(size: int, prefix: str) -> Request:
        def request(client: int, number: int) -> tuple[str, Any]:
            turns = [
                {
                    "role": ("user", "assistant")[n % 2],
                    "text": texts[(number * size + n) % len(texts)],
                }
                for n in range(size)
            ]
            thread = f"{prefix}-{client}-{number // (16 * EXCHANGES_PER_THREAD)}"
            path = f"/api/v1/agents/{run.agent}/threads/{thread}/turns"
            return path, {"user": f"writer-{client}", "turns": turns}

        return request

    def inserting(client: int, number: int) -> tuple[str, Any]:
        return "/bare/rows", {"text": texts[number % len(texts)]}

    with install.second_web_server("benchmarks.speed.bare") as url, install.paused("worker"):
        rounds = [
            [
                requests_per_second(url, run.key, request, SECONDS)
                for request in (inserting, appending(2, f"one-{n}"), appending(100, f"many-{n}"))
            ]
            for n in range(ROUNDS)
        ]
    bare, single, batched = map(median, zip(*rounds, strict=True))
    yield Result(
        "Appends of one exchange, against a bare insert", single, bare, "/s", at_least=0.55
    )
    yield Result(
        "Turns in batches of 100, against singly", batched * 100, single * 2, "/s", at_least=10
    )
