"""One benchmark's use of a running install, at MEMORY_URL with the key in MEMORY_KEY."""

import json
import os
import time
import uuid
from functools import cached_property
from http.client import HTTPConnection
from typing import Any
from urllib.parse import urlsplit

import httpx

Json = dict[str, Any]


class Run:
    """A new agent, so that runs do not meet."""

    def __init__(self, agent: str | None = None, *, url: str = "", key: str = "") -> None:
        self.url = url or os.environ.get("MEMORY_URL", "http://127.0.0.1:8000")
        self.key = key or os.environ["MEMORY_KEY"]
        self.api = httpx.Client(
            base_url=f"{self.url}/api/v1/",
            headers={"Authorization": f"Bearer {self.key}"},
            timeout=60,
        )
        self.agent = agent or f"benchmark-{uuid.uuid4().hex[:8]}"

    def call(self, method: str, path: str, **request: Any) -> Json:
        response = self.api.request(method, f"agents/{self.agent}/{path}", **request)
        return dict(response.raise_for_status().json())

    def append(self, thread: str, user: str, turns: list[Json]) -> None:
        self.call("POST", f"threads/{thread}/turns", json={"user": user, "turns": turns})

    def pending(self, *queues: str) -> int:
        """In these queues, or in all."""
        pending = self.api.get("status").raise_for_status().json()["pending"]
        return sum(pending[queue] for queue in queues or pending)

    def wait(self, *queues: str) -> None:
        # Asking takes the cores from the work, so it sleeps for as long as that surely takes.
        most_per_second = 1000 if queues == ("embedding",) else 200
        while count := self.pending(*queues):
            time.sleep(min(0.05 + count / most_per_second, 2))

    def timed(self, path: str, body: Json) -> tuple[float, Json]:
        """The seconds that a POST took, by a client light enough to add little to them."""
        began = time.perf_counter()
        answer = self._light_client.send(
            f"/api/v1/agents/{self.agent}/{path}", json.dumps(body).encode()
        )
        return time.perf_counter() - began, json.loads(answer)

    @cached_property
    def _light_client(self) -> "KeptAliveClient":
        return KeptAliveClient(self.url, {"Authorization": f"Bearer {self.key}"})


class KeptAliveClient:
    """One kept-alive connection."""

    def __init__(self, url: str, headers: dict[str, str]) -> None:
        self._connection = HTTPConnection(urlsplit(url).netloc, timeout=300)
        self._headers = headers | {"Content-Type": "application/json"}

    def send(self, path: str, body: bytes | None) -> bytes:
        """With no body, a GET."""
        for is_retry in (False, True):
            try:
                self._connection.request("POST" if body else "GET", path, body, self._headers)
                response = self._connection.getresponse()
                break
            except ConnectionError:  # the server closes a connection that has been idle
                self._connection.close()
                if is_retry:
                    raise
        answer = response.read()
        if response.status >= 300:
            raise RuntimeError(f"{path} answered {response.status}: {answer[:300]!r}")
        return answer
