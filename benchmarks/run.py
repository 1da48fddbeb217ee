"""One benchmark's use of a running install, at MEMORY_URL with the key in MEMORY_KEY."""

import os
import time
import uuid
from typing import Any

import httpx

Json = dict[str, Any]


class Run:
    """A new agent, so that runs do not meet."""

    def __init__(self, agent: str | None = None) -> None:
        self.api = httpx.Client(
            base_url=f"{os.environ.get('MEMORY_URL', 'http://127.0.0.1:8000')}/api/v1/",
            headers={"Authorization": f"Bearer {os.environ['MEMORY_KEY']}"},
            timeout=60,
        )
        self.agent = agent or f"benchmark-{uuid.uuid4().hex[:8]}"

    def call(self, method: str, path: str, **request: Any) -> Json:
        response = self.api.request(method, f"agents/{self.agent}/{path}", **request)
        return dict(response.raise_for_status().json())

    def append(self, thread: str, user: str, turns: list[Json]) -> None:
        self.call("POST", f"threads/{thread}/turns", json={"user": user, "turns": turns})

    def wait(self, *queues: str) -> None:
        """For these queues, or for all."""
        while True:
            pending = self.api.get("status").raise_for_status().json()["pending"]
            if not any(pending[queue] for queue in queues or pending):
                return
            time.sleep(0.1)
