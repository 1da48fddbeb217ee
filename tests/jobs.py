"""Background jobs, run in the tests' own process. Only this file knows how queues work."""

from contextlib import suppress
from datetime import timedelta

from django.db import DatabaseError, connection
from django.utils import timezone

from agents_memory import tasks
from agents_memory.common.sql import rows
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
    tasks.apply_retention()
    for _ in range(MOST_PASSES):
        was_idle = True
        for runner in runners:
            if _has_rows(runner.queue) and _make_due(runner.queue):
                runner.run_for_a_while()
                was_idle = False
        if was_idle:
            save_heartbeats(runner.heartbeat() for runner in runners)
            connection.close()  # back to the pool, in case this thread or event loop ends
            return
    left = [name for name, queue in QUEUES.items() if _make_due(queue)]
    raise AssertionError(f"These queues never ran out of work: {left}")


def abandon_pending_jobs(integration):
    """Keeps a real worker from the work that this integration has left."""
    for queue in QUEUES.values():
        with suppress(DatabaseError):  # a deadlock with the worker
            left = queue.table.objects.waiting().filter(integration__name=integration)
            queue.table.objects.filter(pk__in=left).update(failed_with=queue.table.processed_by())


def _has_rows(queue):
    """Most have none, and this is many times quicker than asking the ORM."""
    return rows(f"SELECT 1 FROM {queue.table._meta.db_table} LIMIT 1")


def _make_due(queue):
    """Returns whether there is work, or a failure that is to be tried again."""
    jobs, now = queue.table.objects, timezone.now()
    soon = jobs.waiting().exclude(retry_at__gt=now + SKIPPED_DELAY)
    return soon.update(retry_at=None) or jobs.failed().filter(retry_at__lte=now).exists()
