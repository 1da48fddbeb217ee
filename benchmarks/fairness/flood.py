"""The flooded tenant. Each kind of input is sent over and over, by a client of its own."""

import itertools
import json
import os
import socket
import time
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack, suppress
from datetime import UTC, datetime, timedelta
from threading import Thread
from urllib.parse import urlsplit

import httpx

from benchmarks.run import Json, Run

MIB = 2**20
AGENT = "flooded"
CHECKPOINT = os.urandom(32 * MIB)
CHINESE = "".join(chr(0x4E00 + n * n % 3001) if n % 20 else "。" for n in range(MIB // 3))
VERSIONS, CONVERSATIONS = 1000, 50
SLOW_OF_EACH_KIND, APPENDERS = 12, 4
# The console's page for each of these conversations.
VIEWS = {"brackets": "transcript", "continue": "side-by-side", "tiny": "working-memory"}


def _turns(*texts: str, at: datetime | None = None) -> list[Json]:
    when = {"at": at.isoformat()} if at else {}
    return [{"role": "user", "text": text, **when} for text in texts]


def _days_ago(days: float) -> datetime:
    return datetime.now(UTC) - timedelta(days=days)


class Flood:
    def __init__(self, url: str, key: str) -> None:
        self.run = Run(AGENT, url=url, key=key)
        self.run.api.timeout = httpx.Timeout(300)
        self.done: Counter[str] = Counter()
        self.failed: Counter[str] = Counter()
        self._long_history = ""

    def prepare(self) -> None:
        """What there is to view, forget and erase."""
        run = self.run
        run.append("brackets", "viewed", _turns("[" * 8000, f"a{' ' * 8000}b"))
        run.append("continue", "viewed", _turns(*["continue"] * 300))
        run.call("PUT", "threads/continue/working-memory", json=self._messages("continue", 200))
        run.call("PUT", "threads/tiny/working-memory", json=self._messages("a", 2 * MIB // 34))
        run.call("PUT", "threads/large/working-memory", content=CHECKPOINT[: 8 * MIB])
        for n in range(CONVERSATIONS):
            run.append(f"old-{n}", "old", _turns(f"I now live in town {n}.", at=_days_ago(99 - n)))
        for n in range(VERSIONS):
            fact = {"user": "old", "name": "balance", "text": f"The balance is {n} euros."}
            self._long_history = run.call("POST", "facts", json=fact)["id"]

    def start(self, pages: dict[str, str], browser: dict[str, str]) -> None:
        """It goes on until the process ends."""
        console = httpx.Client(base_url=self.run.url, headers=browser, timeout=300)
        kinds: list[tuple[str, Callable[[int], object]]] = [
            ("rounds of slow clients", self._slow_clients),
            ("1 MiB turns, each with a recall", self._huge_turn),
            ("32 MiB checkpoints", self._huge_checkpoint),
            ("erasures", self._erase),
            ("turns with far dates", self._far_dates),
            *[("appends", self._append)] * APPENDERS,
        ]
        for name, path in pages.items():
            kinds.append((f"views of {name}", lambda _, p=path: console.get(p).raise_for_status()))  # type: ignore[misc]
        for kind in kinds:
            Thread(target=self._repeat, args=kind, daemon=True).start()

    def _repeat(self, name: str, send: Callable[[int], object]) -> None:
        for n in itertools.count():
            try:
                send(n)
            except (httpx.HTTPError, OSError) as error:
                self.failed[f"{name}: {str(error).splitlines()[0]}"] += 1
                time.sleep(1)
            else:
                self.done[name] += 1

    def _messages(self, text: str, count: int) -> list[Json]:
        return [{"role": "user", "content": text}] * count

    def _slow_clients(self, _: int) -> None:
        """They hold on until the server has given up on the uploads."""
        address = urlsplit(self.run.url)
        path = f"/api/v1/agents/{AGENT}/threads/large/working-memory HTTP/1.1\r\nHost: localhost"
        key = f"Authorization: Bearer {self.run.key}"
        openings = [
            f"GET {path}\r\n{key}\r\n\r\n",
            f"PUT {path}\r\nAuthor",
            f"PUT {path}\r\nContent-Length: 1000\r\n\r\nx",
            f"PUT {path}\r\n{key}\r\nContent-Length: {MIB}\r\n\r\nx",
        ]
        with ExitStack() as stack:
            for opening in openings * SLOW_OF_EACH_KIND:
                client = socket.create_connection((address.hostname, address.port or 80))
                stack.enter_context(client).sendall(opening.encode())
            with suppress(ConnectionError):
                client.recv(1)

    def _huge_turn(self, n: int) -> None:
        body = json.dumps({"user": f"long-{n}", "turns": _turns(CHINESE)}, ensure_ascii=False)
        self.run.call("POST", f"threads/long-{n}/turns", content=body.encode())
        self.run.call("POST", "recall", json={"user": f"long-{n}", "query": CHINESE[1:9]})

    def _huge_checkpoint(self, n: int) -> None:
        self.run.call("PUT", f"threads/huge-{n % 8}/working-memory", content=CHECKPOINT)

    def _erase(self, n: int) -> None:
        if n == 1:
            self.run.call("DELETE", f"facts/{self._long_history}")
        else:
            self.run.call("DELETE", f"threads/old-{n % CONVERSATIONS}")

    def _far_dates(self, n: int) -> None:
        backdated = _turns(f"I work for firm number {n}.", at=_days_ago(100 + n))
        self.run.append(f"backdated-{n}", "old", backdated)
        late = {
            "user": "late",
            "turns": _turns("I move today.", at=datetime(9000, 1, 1, tzinfo=UTC)),
        }
        answer = self.run.api.post(f"agents/{AGENT}/threads/late/turns", json=late)
        if answer.status_code != 422:
            answer.raise_for_status()

    def _append(self, n: int) -> None:
        self.run.append(f"busy-{n % 100}", f"busy-{n % 100}", _turns(f"I have {n} cats."))
