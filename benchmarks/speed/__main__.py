"""Runs us beside LangGraph's PostgresStore and Mem0, in a throwaway install.

python -m benchmarks.speed [PATH] [--peers FOLDER] [--chart FILE]

PATH is any data set that benchmarks.recall reads. Nothing else should be running.
"""

import argparse
import random
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from statistics import mean, median, quantiles

import psutil
from platformdirs import user_cache_path

from benchmarks.corpora import Person, read_people
from benchmarks.run import Run
from benchmarks.speed import writes
from benchmarks.speed.large_person import large_person_results
from benchmarks.speed.peers import Peer, ensure_peers
from benchmarks.targets import Result, draw_results, print_results
from benchmarks.throwaway import Throwaway, throwaway, wait_for
from memory_console.parts import PARTS

QUESTIONS = 300
AT_A_TIME = 25
COLD, WRITES = 100, 40
STARTS = 3
BACKLOG = 1500
# A person, a query, and the places of its evidence.
Question = tuple[str, str, set[str]]


def questions_of(people: list[Person]) -> list[Question]:
    found = [
        (person.name, query, {f"{thread} {seq}" for thread, seq in evidence})
        for person in people
        for query, evidence in person.questions
    ]
    return random.Random(0).sample(found, min(QUESTIONS, len(found)))


def our_search(run: Run, user: str, query: str) -> tuple[float, list[str]]:
    seconds, answer = run.timed("search", {"query": query, "user": user})
    return seconds, [f"{hit['thread']} {hit['seq']}" for hit in answer["hits"]]


def cold_medians(install: Throwaway, run: Run, questions: list[Question]) -> dict[str, float]:
    """From a second web server, which keeps nothing and so reads a person's passages each time."""
    with install.second_web_server(MEMORY_SEARCH_CACHE="0") as url:
        cold = Run(run.agent, url=url, key=run.key)
        wait_for(lambda: cold.api.get("status").json()["search_mode"] == "hybrid", "its model")
        times = [our_search(cold, user, query)[0] for user, query, _ in questions[:COLD]]
    return {"A cold search": 1000 * median(times)}


def after_a_write(run: Run, questions: list[Question]) -> dict[str, float]:
    """As in a conversation, the person has a new exchange, which the worker has finished with."""
    times = defaultdict(list)
    for number, (user, query, _) in enumerate(questions[:WRITES]):
        path = ("search", "recall")[number % 2]
        run.timed(path, {"query": query, "user": user})
        exchange = [{"role": "user", "text": query}, {"role": "assistant", "text": "Let me see."}]
        run.append(f"later-{user}", user, exchange)
        run.wait("embedding", "distillation")
        times[path].append(run.timed(path, {"query": query, "user": user})[0])
    return {f"A {path} after a write": 1000 * median(each) for path, each in times.items()}


def read_results(
    install: Throwaway, run: Run, peers: list[Peer], questions: list[Question]
) -> Iterator[Result]:
    """They take turns, so that a slow spell of the machine falls on all alike."""
    times = defaultdict(list)
    recalls = defaultdict(list)
    for start in range(0, len(questions), AT_A_TIME):
        some = questions[start : start + AT_A_TIME]
        for peer in peers:
            for user, query, evidence in some:
                seconds, found = peer.call("search", user, query)
                times[peer.name].append(seconds)
                recalls[peer.name].append(len(evidence & set(found)) / len(evidence))
        times["search"] += [our_search(run, user, query)[0] for user, query, _ in some]
        times["recall"] += [run.timed("recall", {"query": q, "user": u})[0] for u, q, _ in some]
        for user, query, evidence in some:
            hits = run.timed("search", {"query": query, "user": user, "kinds": ["turn"]})[1]["hits"]
            found = [f"{hit['thread']} {hit['seq']}" for hit in hits]
            recalls["ours"].append(len(evidence & set(found)) / len(evidence))
    changed = {**cold_medians(install, run, questions), **after_a_write(run, questions)}
    p50 = {name: 1000 * median(each) for name, each in times.items()}
    faster = min((each.name for each in peers), key=p50.__getitem__)
    print(
        "Search p50 of the peers, in ms:", {each.name: round(p50[each.name], 1) for each in peers}
    )
    yield Result("Search p50, against the faster peer", p50["search"], p50[faster], "ms", 0.5)
    yield Result(
        "Recall p50, with its log, against the same", p50["recall"], p50[faster], "ms", 0.8
    )
    for name, median_ms in changed.items():
        yield Result(f"{name}, against the same", median_ms, p50[faster], "ms")
    print("Evidence recall@10:", {name: round(mean(each), 3) for name, each in recalls.items()})


def undistilled(install: Throwaway, key: str) -> Run:
    run = Run(url=install.url, key=key)
    run.call("PATCH", "settings", json={"long_term": False})
    return run


def backfill_result(
    install: Throwaway, run: Run, people: list[Person], asked: list[Question]
) -> Result:
    idle = [our_search(run, user, query)[0] for user, query, _ in asked]
    busy = []
    for start in range(0, len(asked), AT_A_TIME):
        with install.paused("worker"):
            while run.pending("embedding") < BACKLOG:
                writes.send(undistilled(install, run.key), people)
        busy += [our_search(run, u, q)[0] for u, q, _ in asked[start : start + AT_A_TIME]]
        assert run.pending("embedding"), "The backfill ended too soon. Raise BACKLOG."
    run.wait()
    busy_p95, idle_p95 = (1000 * quantiles(each, n=20)[-1] for each in (busy, idle))
    return Result("Search p95 in a backfill, against idle", busy_p95, idle_p95, "ms", at_most=3)


def start_result(install: Throwaway, run: Run, python: Path, asked: Question) -> Result:
    ours = []
    theirs = []
    for _ in range(STARTS):
        began = time.perf_counter()
        with Peer("Mem0", python, install) as peer:
            peer.call("search", *asked[:2])
            theirs.append(time.perf_counter() - began)
        install.stop()
        began = time.perf_counter()
        install.up()
        assert run.timed("search", {"user": asked[0], "query": asked[1]})[1]["mode"] == "hybrid"
        ours.append(time.perf_counter() - began)
        time.sleep(5)  # the worker is still starting
    return Result("Start until first search, against Mem0", median(ours), median(theirs), "s", 0.7)


def megabytes(processes: list[psutil.Process]) -> float:
    return float(sum(each.memory_full_info().pss for each in processes) / 1e6)


def seconds_to_add(peer: Peer, people: list[Person]) -> float:
    total = 0.0
    for person in people:
        for thread, turns in person.threads.items():
            seconds, _ = peer.call("add", person.name, thread, turns)
            total += seconds
    return total


def measure(install: Throwaway, python: Path, people: list[Person]) -> Iterator[Result]:
    key = install.new_key("speed")
    questions = questions_of(people)
    texts = writes.texts_of(people)
    run = Run(url=install.url, key=key)
    plain = undistilled(install, key)

    with ExitStack() as stack:
        peers = [stack.enter_context(Peer(name, python, install)) for name in ("LangGraph", "Mem0")]
        rates = {peer.name: len(texts) / seconds_to_add(peer, people) for peer in reversed(peers)}
        bare = writes.bare_embedder_rate(people)
        off, _ = writes.turns_per_second(plain, people)
        on, finished = writes.turns_per_second(run, people)
        with install.database() as database:
            database.execute("ANALYZE")
        yield from read_results(install, run, peers, questions)
        name = "Turns until searchable, against"
        yield Result(f"{name} LangGraph", off, rates["LangGraph"], "/s", at_least=1.7)
        yield Result(f"{name} the bare embedder", off, bare, "/s", at_least=0.85)
        yield Result(
            "The same while distilling, against LangGraph", on, rates["LangGraph"], "/s", at_least=1
        )
        name = "Turns until all work is done, against Mem0"
        yield Result(name, finished, rates["Mem0"], "/s", at_least=2.5)
        yield backfill_result(install, run, people, questions)
        peers[0].close()  # the two share their libraries' pages, which would halve Mem0's share
        theirs = megabytes([psutil.Process(peers[1].process.pid)])
        yield Result(
            "Memory (PSS), against Mem0", megabytes(install.processes(*PARTS)), theirs, "MB", 0.7
        )
    yield start_result(install, run, python, questions[0])
    yield from writes.append_results(install, Run(url=install.url, key=key), texts)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path", nargs="?", type=Path, default=Path(__file__).parent.parent / "data")
    parser.add_argument("--peers", type=Path, default=user_cache_path("memory-console") / "peers")
    parser.add_argument("--chart", type=Path, help="an SVG file to draw the results in")
    options = parser.parse_args()
    python = ensure_peers(options.peers)
    with throwaway() as install:
        results = list(measure(install, python, read_people(options.path)))
    results += large_person_results()
    print_results(results, "Ours", "Other")
    if options.chart:
        draw_results(results, options.chart)


if __name__ == "__main__":
    main()
