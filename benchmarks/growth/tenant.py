"""An integration of one size, whose requests and jobs run in this process and are measured."""

import json
from collections.abc import Iterable
from datetime import timedelta
from typing import Any
from urllib.parse import urljoin

from django.db import connection
from django.test import Client
from django.utils import timezone

from agents_memory.jobs.runner import Runner
from agents_memory.pipeline.queues import QUEUES
from agents_memory.tenancy.credentials import create_key, create_operator
from benchmarks.growth.coverage import NOTHING_GROWS, TASKS, name_of
from benchmarks.growth.meter import Meter

AGENT = "helper"


class Tenant(Meter):
    """A step is named after its address, in which `{name}` stands for one of the `ids`."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.size, self.name = size, f"size-{size}"
        self.ids: dict[str, object] = {"integration": self.name}
        key = create_key(integration=self.name, scopes=["read", "write", "erase", "configure"])
        self._agent = Client(headers={"Host": "localhost", "Authorization": f"Bearer {key}"})
        self._browser = Client(headers={"Host": "localhost"})
        operator = create_operator(name=self.name, password=key, role="admin", integration=None)
        self._browser.force_login(operator, "django.contrib.auth.backends.ModelBackend")

    def api(self, request: str, body: Any = None, note: str = "") -> Any:
        """`request` is a method and an address, from the agent's own."""
        data = "" if body is None else json.dumps(body)
        method, path = request.split(" ", 1)
        address = urljoin(f"/api/v1/agents/{AGENT}/", path.format_map(self.ids))
        with self.counting(f"API: {request}{note and ', '}{note}"):
            response = self._agent.generic(method, address, data, "application/json")
            content = self._read(method, address, response)
        return json.loads(content) if content.startswith(b"{") else None

    def page(self, path: str, form: dict[str, Any] | None = None, note: str = "") -> str:
        """Posts the form, if there is one. Returns where it is sent on to."""
        address = urljoin(f"/memory/{self.name}/{AGENT}/", path.format_map(self.ids))
        method, send = ("GET", self._browser.get) if form is None else ("POST", self._browser.post)
        with self.counting(f"Page: {method} {path}{note and ', '}{note}"):
            response = send(address, form)
            self._read(method, address, response)
        return response.get("Location", "")

    def _read(self, method: str, address: str, response: Any) -> bytes:
        content: bytes = response.getvalue()
        is_signed_out = "/sign-in?" in response.get("Location", "")
        if response.status_code >= 400 or is_signed_out:
            raise RuntimeError(f"{address} answered {response.status_code}: {content[-1500:]!r}")
        self.reached.add(name_of(method, response.resolver_match))
        return content

    def run_queues(self, note: str, *, is_analysed: bool = False) -> None:
        """Until none has work, without waiting for what is due in a moment."""
        soon = timezone.now() + timedelta(hours=1)
        while due := [
            (queue, jobs)
            for queue in QUEUES.values()
            if (jobs := queue.table.objects.waiting().exclude(retry_at__gt=soon)).exists()
        ]:
            queue, jobs = due[0]
            jobs.exclude(retry_at=None).update(retry_at=None)
            if is_analysed:
                _analyse()
            with self.counting(f"Queue: {queue.name}, {note}"):
                runner = Runner(queue)
                while runner.run_for_a_while():
                    pass
            if queue.table.objects.failed().exists() or runner.heartbeat().problem:
                raise RuntimeError(f"The {queue.name} queue failed on {note}.")
            self.reached.add(queue.name)
        if is_analysed:
            _analyse()

    def run_tasks(self, note: str, names: Iterable[str] = ()) -> None:
        """These periodic tasks, or all."""
        for name in names or TASKS.keys() - NOTHING_GROWS:
            with self.counting(f"Task: {name}, {note}"):
                TASKS[name]()
            self.reached.add(name)


def _analyse() -> None:
    """As Postgres would have by itself, had the rows come at their usual pace."""
    with connection.cursor() as cursor:
        cursor.execute("ANALYZE")
