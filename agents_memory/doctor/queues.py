"""Each queue's worker, backlog and failures, over all integrations."""

import time
from collections.abc import Iterator
from datetime import timedelta
from typing import Any

from django.db.models import Min
from django.utils import timezone
from django.utils.timesince import timesince

from agents_memory.doctor.finding import Finding, failed, note, ok
from agents_memory.jobs.runner import Queue
from agents_memory.models import Heartbeat
from agents_memory.pipeline.status import QUEUES, SILENCE
from agents_memory.transfer.uploads import IMPORT

# A worker that has only just started has not been heard from yet.
GRACE_SECONDS = 15
LONG_WAIT = timedelta(minutes=15)


def each_queue() -> Iterator[Finding]:
    deadline = time.monotonic() + GRACE_SECONDS
    while len(heard := _recent_heartbeats()) < len(QUEUES) and time.monotonic() < deadline:
        time.sleep(0.25)
    for name, queue in QUEUES.items():
        yield from _examine(queue, heard.get(name))


def _recent_heartbeats() -> dict[str, Heartbeat]:
    return Heartbeat.objects.filter(seen_at__gte=timezone.now() - SILENCE).in_bulk(list(QUEUES))


def _examine(queue: Queue[Any], heartbeat: Heartbeat | None) -> Iterator[Finding]:
    part = f"{queue.name.capitalize()} queue"
    waiting = f"{queue.count(queue.waiting()):,} waiting"
    oldest = queue.waiting().aggregate(oldest=Min("queued_at"))["oldest"]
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
    if failures := queue.count(queue.failures()):
        names = queue.failures().values_list("integration__name", flat=True).order_by().distinct()
        page = "Import" if queue is IMPORT else "Pipeline"
        remedy = f"The console's {page} page gives the causes, and says how to try again."
        yield failed(part, f"{failures:,} failed, in {', '.join(sorted(names))}.", remedy)
