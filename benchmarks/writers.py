"""Agents that write through faults, and the check of what they were promised."""

import threading
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count, pairwise
from typing import Any

import httpx

from benchmarks.throwaway import PATIENCE_SECONDS

EXCHANGES_IN_A_THREAD = 10
# Every so many exchanges, a writer also recalls, saves a checkpoint and links an id.
EXTRAS_EVERY = 4
# Little enough load for one worker to keep up with between faults.
PAUSE_SECONDS = 1.5


@dataclass(frozen=True)
class Promise:
    """A turn that was acknowledged."""

    thread: str
    seq: int
    role: str
    text: str


class Writer:
    """Sends each exchange again until it is acknowledged. Two writers share each thread."""

    def __init__(self, number: int, api: httpx.Client, sending: threading.Event) -> None:
        self.number = number
        self.api = api
        self.sending = sending
        self.promises: list[Promise] = []
        # A thread and a payload, and the ids that were linked.
        self.checkpoints: set[tuple[str, bytes]] = set()
        self.aliases: set[str] = set()
        self.retries: Counter[str] = Counter()
        self.wrong_answers: list[str] = []

    def write_until(self, stop: threading.Event) -> None:
        for n in count():
            if stop.wait(PAUSE_SECONDS):
                return
            thread = f"t{self.number // 2}-{n // EXCHANGES_IN_A_THREAD}"
            name = f"{self.number}x{n}"
            turns = [
                {"id": f"{name}-1", "role": "user", "text": f"I bought item{name}"},
                {"id": f"{name}-2", "role": "assistant", "text": f"Enjoy item{name}"},
            ]
            sent = self._send("POST", f"threads/{thread}/turns", {"user": thread, "turns": turns})
            self.promises += (
                Promise(thread, seq, turn["role"], turn["text"])
                for seq, turn in zip(sent.json()["seqs"], turns, strict=True)
            )
            if n % EXTRAS_EVERY == 0:
                self._send("POST", "recall", {"user": thread, "query": "What did I buy?"})
                saved = self._send("PUT", f"threads/{thread}/working-memory", turns)
                self.checkpoints.add((thread, saved.request.content))
                self._send("POST", "../../aliases", {"user": thread, "alias": name})
                self.aliases.add(name)

    def _send(self, method: str, path: str, body: object) -> httpx.Response:
        deadline = time.monotonic() + PATIENCE_SECONDS
        while time.monotonic() < deadline:
            self.sending.set()
            try:
                answer = self.api.request(method, path, json=body)
            except httpx.TransportError as error:
                self.retries["refused" if isinstance(error, httpx.ConnectError) else "cut off"] += 1
            else:
                if answer.is_success:
                    return answer
                self.retries[str(answer.status_code)] += 1
                if answer.status_code != 503 or "Retry-After" not in answer.headers:
                    self.wrong_answers.append(f"{answer.status_code} {answer.text}")
            time.sleep(PAUSE_SECONDS)
        raise TimeoutError(f"A write was not acknowledged in {PATIENCE_SECONDS} s.")


def broken_promises(api: httpx.Client, writers: list[Writer]) -> dict[str, int]:
    """Reads everything back. Each count should be 0."""
    promised = {promise for writer in writers for promise in writer.promises}
    threads = [thread["thread"] for thread in _items(api, "threads")]
    stored = [
        Promise(thread, turn["seq"], turn["role"], turn["text"])
        for thread in threads
        for turn in _items(api, f"threads/{thread}/turns")
    ]
    seqs = defaultdict(list)
    for turn in stored:
        seqs[turn.thread].append(turn.seq)
    cited = Counter(
        (source["thread"], source["seq"])
        for fact in _items(api, "facts", status="all")
        for source in fact["sources"]
    )
    return {
        "turns lost or moved": len(promised - set(stored)),
        "turns stored twice": len(stored) - len({turn.text for turn in stored}),
        "turns out of order": sum(
            1
            for writer in writers
            for first, second in pairwise(writer.promises)
            if first.thread == second.thread and first.seq >= second.seq
        ),
        "threads with gaps": sum(
            1 for each in seqs.values() if each != list(range(1, len(each) + 1))
        ),
        "turns not distilled exactly once": sum(
            1 for turn in stored if turn.role == "user" and cited[turn.thread, turn.seq] != 1
        ),
        "threads whose last turn search misses": sum(
            1
            for turn in {turn.thread: turn for turn in stored}.values()
            if not _is_found(api, turn)
        ),
        "checkpoints lost": len(
            {each for w in writers for each in w.checkpoints} - set(_checkpoints(api, threads))
        ),
        "aliases lost": len(
            {each for w in writers for each in w.aliases}
            - {each["alias"] for each in _items(api, "../../aliases")}
        ),
        "refusals other than 503 with Retry-After": sum(len(w.wrong_answers) for w in writers),
    }


def _is_found(api: httpx.Client, turn: Promise) -> bool:
    """By a recall, whose corpus the web server has kept from before that turn."""
    item = turn.text.split()[-1]
    recalled = api.post("recall", json={"user": turn.thread, "query": item}).raise_for_status()
    return any(item in hit["text"] and hit["score"] > 1 for hit in recalled.json()["hits"])


def _checkpoints(api: httpx.Client, threads: list[str]) -> Iterator[tuple[str, bytes]]:
    for thread in threads:
        for each in _items(api, "working-memory-versions", thread=thread):
            path, version = f"threads/{thread}/working-memory", each["version"]
            yield thread, api.get(path, params={"version": version}).raise_for_status().content


def _items(api: httpx.Client, path: str, **query: str) -> Iterator[dict[str, Any]]:
    while True:
        page = api.get(path, params={"limit": 1000, **query}).raise_for_status().json()
        yield from page["items"]
        if not page["next"]:
            return
        query["cursor"] = page["next"]
