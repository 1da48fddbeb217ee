"""Writes under load while parts of a throwaway install fail, and checks that nothing is lost.

python -m benchmarks.faults [--rounds 8] [--seed 1]
"""

import argparse
import random
import sys
import threading
import time
from collections import Counter
from collections.abc import Sized
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass

import httpx
import psutil
import redis

from benchmarks.fake_llm import FakeLlm, fake_llm
from benchmarks.throwaway import CHILDREN, PATIENCE_SECONDS, Throwaway, throwaway, wait_for
from benchmarks.writers import Writer, broken_promises
from memory_console.embedded.process import is_alive
from memory_console.embedded.servers import Redis
from memory_console.home import Home

KINDS = (*CHILDREN, "flush", "stall")
WRITERS = 4
LLM_TIMEOUT = 2
# The long one outlasts all of a job's tries.
STALL_SECONDS = (4, 4, 30)
# Folds a summary every few exchanges, so that all the queues have work throughout.
SETTINGS = {"strategy": "neuralyzer", "threshold_interactions": 6, "keep_interactions": 2}
SETTINGS |= {"working_memory_versions": 100}
# For each measure that triggers count, how far it is from the rows that it counts.
MISCOUNTED = """
    SELECT sum(abs(rows - (
        SELECT coalesce(sum(amount), 0) FROM quality_counts WHERE measure = counted.measure
    )))::int FROM (
        SELECT 'recalls', count(*) FROM recall_log
        UNION ALL SELECT 'conversations', count(*) FROM agent_threads
    ) counted (measure, rows)
"""


@dataclass(frozen=True)
class Fault:
    kind: str
    round: int
    # After a write is sent, so that the fault lands at varying points inside it.
    delay: float


@dataclass
class Result:
    faults: Counter[str]
    turns: int
    retries: Counter[str]
    seconds_to_drain: float
    broken: dict[str, int]


def plan(rounds: int, seed: int) -> list[Fault]:
    """Each round has every kind of fault once."""
    chance = random.Random(seed)
    return [
        Fault(kind, number, chance.uniform(0, 0.04))
        for number in range(rounds)
        for kind in chance.sample(KINDS, len(KINDS))
    ]


def run(install: Throwaway, faults: list[Fault]) -> Result:
    """Starts the install."""
    with fake_llm() as llm, _start(install, llm) as api:
        api.patch("settings", json=SETTINGS).raise_for_status()
        writers = _write_through(faults, install, llm, api)
        began = time.monotonic()
        _wait_while_draining(api)
        seconds = time.monotonic() - began
        broken = broken_promises(api, writers) | _backlog(api)
        with install.database() as database:
            ((broken["rows miscounted"],),) = database.execute(MISCOUNTED).fetchall()
        return Result(
            faults=Counter(fault.kind for fault in faults),
            turns=sum(len(writer.promises) for writer in writers),
            retries=sum((writer.retries for writer in writers), Counter()),
            seconds_to_drain=seconds,
            broken=broken | {"unclean stops": 0 if install.stops_cleanly() else 1},
        )


def _start(install: Throwaway, llm: FakeLlm) -> httpx.Client:
    install.up(MEMORY_LLM_URL=llm.url, MEMORY_LLM_MODEL="fake", MEMORY_LLM_TIMEOUT=str(LLM_TIMEOUT))
    return httpx.Client(
        base_url=f"{install.url}/api/v1/agents/faults/",
        headers={"Authorization": f"Bearer {install.new_key('faults')}"},
        timeout=30,
    )


def _write_through(
    faults: list[Fault], install: Throwaway, llm: FakeLlm, api: httpx.Client
) -> list[Writer]:
    sending = threading.Event()
    stop = threading.Event()
    writers = [Writer(number, api, sending) for number in range(WRITERS)]

    def wait_for_progress() -> None:
        """So that the next fault meets writers and a worker that are busy, not still starting."""
        logs: list[Sized] = [llm.asked, *(writer.promises for writer in writers)]
        before = [(log, len(log)) for log in logs]
        wait_for(lambda: all(len(log) > size for log, size in before), "the writers and the worker")

    with ThreadPoolExecutor(WRITERS) as pool:
        writing = [pool.submit(writer.write_until, stop) for writer in writers]
        try:
            wait_for_progress()
            for number, fault in enumerate(faults, start=1):
                print(f"{number}/{len(faults)} {fault.kind}", file=sys.stderr)
                sending.clear()
                sending.wait(PATIENCE_SECONDS)
                time.sleep(fault.delay)
                _inflict(fault, install, llm)
                wait_for(install.is_whole, f"recovery from fault {number}, {fault.kind}")
                wait_for_progress()
        finally:
            stop.set()
    for each in writing:
        each.result()
    return writers


def _inflict(fault: Fault, install: Throwaway, llm: FakeLlm) -> None:
    if fault.kind == "flush":
        server = Redis(Home(install.home))
        wait_for(server.ready, "Redis")
        with redis.Redis.from_url(server.url) as broker:
            broker.flushall()
    elif fault.kind == "stall":
        asked = len(llm.asked)
        llm.answering.clear()
        wait_for(lambda: len(llm.asked) > asked, "a request to stall")
        time.sleep(STALL_SECONDS[fault.round % len(STALL_SECONDS)])
        llm.answering.set()
    else:
        # Every other round leaves the part's own children behind, for `up` to clear away.
        victims = install.processes(fault.kind)
        if fault.round % 2 == 0:
            victims = victims[:1]
        for victim in victims:
            with suppress(psutil.NoSuchProcess):
                victim.kill()
        wait_for(lambda: not is_alive(victims[0]), f"{fault.kind} to die")


def _wait_while_draining(api: httpx.Client) -> None:
    """The worker is down for much of a run, so a long one leaves it a long backlog."""

    def left() -> int:
        return sum(_backlog(api).values())

    with suppress(TimeoutError):
        while (before := left()) > 0:
            wait_for(lambda: left() < before, "the backlog to shrink")
            time.sleep(1)


def _backlog(api: httpx.Client) -> dict[str, int]:
    status = api.get("../../status").raise_for_status().json()
    return {"jobs left waiting": sum(status["pending"].values()), "jobs failed": status["failed"]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=8, help=f"of {len(KINDS)} faults each")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    with throwaway(is_started=False) as install:
        result = run(install, plan(options.rounds, options.seed))
    print(f"{result.faults.total()} faults: {dict(result.faults)}")
    print(f"{result.turns:,} turns acknowledged; retries: {dict(result.retries)}")
    print(f"The backlog was watched for {result.seconds_to_drain:.0f} s after the last write.")
    for name, number in result.broken.items():
        print(f"{number:6} {name}")
    if any(result.broken.values()):
        sys.exit(1)


if __name__ == "__main__":
    main()
