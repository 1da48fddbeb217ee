"""Background jobs, run in the tests' own process. Only this file knows how queues work."""

from contextlib import suppress
from datetime import timedelta

from django.db import DatabaseError, connection
from django.utils import timezone

from agents_memory import tasks
from agents_memory.jobs.heartbeats import save_heartbeats
from agents_memory.jobs.runner import Runner
from agents_memory.pipeline.queues import QUEUES

QUEUE_NAMES = list(QUEUES)
# Work that is due within this time is run at once. Any later, a test would not wait for it.
SKIPPED_DELAY = timedelta(minutes=1)
MOST_PASSES = 100


def run_pending_jobs():
    """Does what a worker would, and what that leads to, until nothing is left."""
    runners = [Runner(queue) for queue in QUEUES.values()]
    for _ in range(MOST_PASSES):
        tasks.apply_retention()
        has_more = False
        for runner in runners:
            _due_soon(runner.queue).exclude(retry_at=None).update(retry_at=None)
            has_more |= runner.run_for_a_while()
        save_heartbeats(runner.heartbeat() for runner in runners)
        left = [name for name, queue in QUEUES.items() if _due_soon(queue).exists()]
        if not (has_more or left):
            connection.close()  # back to the pool, in case this thread or event loop ends
            return
    raise AssertionError(f"These queues never ran out of work: {left}")


def abandon_pending_jobs(integration):
    """Keeps a real worker from the work that this integration has left."""
    for queue in QUEUES.values():
        with suppress(DatabaseError):  # a deadlock with the worker
            left = queue.table.objects.waiting().filter(integration__name=integration)
            queue.table.objects.filter(pk__in=left).update(failed_with=queue.table.processed_by())


def _due_soon(queue):
    return queue.table.objects.waiting().exclude(retry_at__gt=timezone.now() + SKIPPED_DELAY)
