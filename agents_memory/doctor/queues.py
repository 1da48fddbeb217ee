"""Each queue's worker, backlog and failures, over all integrations."""

import time
from collections.abc import Iterator
from datetime import timedelta
from typing import Any

from django.db.models import Min
from django.utils import timezone
from django.utils.timesince import timesince

from agents_memory.doctor.finding import Finding, failed, note, ok
from agents_memory.jobs.heartbeats import SILENCE, recent_heartbeats
from agents_memory.jobs.queue import Queue
from agents_memory.models import Heartbeat
from agents_memory.pipeline.queues import QUEUES

# A worker that has only just started has not been heard from yet.
GRACE_SECONDS = 15
LONG_WAIT = timedelta(minutes=15)


def each_queue() -> Iterator[Finding]:
    heard = _wait_for_heartbeats([*QUEUES, Heartbeat.SCHEDULER])
    for name, queue in QUEUES.items():
        yield from _examine(queue, heard.get(name))
    if Heartbeat.SCHEDULER in heard:
        yield ok("Scheduler", "Its tasks reach a worker.")
    else:
        seen = f"None of its tasks has run in the last {SILENCE.seconds} seconds."
        remedy = "Retention waits meanwhile. It needs the scheduler, Redis and an `erasure` worker."
        yield failed("Scheduler", seen, remedy)


def _wait_for_heartbeats(names: list[str]) -> dict[str, Heartbeat]:
    deadline = time.monotonic() + GRACE_SECONDS
    while True:
        heard = recent_heartbeats().in_bulk(names)
        if len(heard) == len(names) or time.monotonic() > deadline:
            return heard
        time.sleep(0.25)


def _examine(queue: Queue[Any], heartbeat: Heartbeat | None) -> Iterator[Finding]:
    part = f"{queue.name.capitalize()} queue"
    jobs = queue.table.objects
    waiting = f"{queue.count(jobs.waiting()):,} waiting"
    oldest = jobs.waiting().aggregate(oldest=Min("queued_at"))["oldest"]
    if heartbeat is None:
        seen = f"{waiting}, and no worker has looked in the last {SILENCE.seconds} seconds."
        yield failed(part, seen, "Start the worker. If it is running, read its log.")
    elif oldest and heartbeat.problem:
        yield failed(part, f"{waiting}. {heartbeat.problem}", "It goes on once that is mended.")
    elif oldest and timezone.now() - oldest > LONG_WAIT:
        remedy = "That is usual after an import. If the number does not fall, add a worker."
        yield note(part, f"{waiting}, the oldest for {timesince(oldest)}.", remedy)
    else:
        yield ok(part, f"{waiting}, and a worker answers.")
    if failures := queue.count(jobs.failed()):
        names = jobs.failed().values_list("integration__name", flat=True).order_by().distinct()
        remedy = f"The console's {queue.page} page gives the causes, and says how to try again."
        yield failed(part, f"{failures:,} failed, in {', '.join(sorted(names))}.", remedy)
