"""What Celery runs. memory_console.scheduler says how often the periodic tasks are sent."""

from typing import Any

from celery import bootsteps, shared_task
from django.utils import timezone

from agents_memory.common.models_in_use import embedding_model
from agents_memory.inspection.quality import merge_counts
from agents_memory.jobs.heartbeats import save_heartbeats
from agents_memory.jobs.worker import Worker
from agents_memory.models import Heartbeat
from agents_memory.pipeline.queues import QUEUES
from agents_memory.privacy.retention import remove_expired
from agents_memory.recall.checks import run_due_checks
from agents_memory.search.changes import merge_changes
from agents_memory.search.snapshots import refresh_in_background
from agents_memory.search.vector_index import build_indexes


class RunQueues(bootsteps.StartStopStep):  # type: ignore[misc]
    """Starts and stops our Worker with Celery's, for the queues that Celery's was given."""

    requires = ("celery.worker.components:Pool",)

    def create(self, celery_worker: Any) -> Worker:
        refresh_in_background()  # the daily checks make recalls
        app = celery_worker.app
        names = app.amqp.queues.consume_from
        worker = app.queue_worker = Worker(QUEUES[name] for name in names if name in QUEUES)
        return worker


@shared_task(bind=True)  # type: ignore[untyped-decorator]
def work(task: Any, queue: str) -> None:
    """Has the queue's thread look for work now."""
    task.app.queue_worker.wake(queue)


@shared_task  # type: ignore[untyped-decorator]
def apply_retention() -> None:
    save_heartbeats([Heartbeat(queue=Heartbeat.SCHEDULER, seen_at=timezone.now())])
    remove_expired()


@shared_task  # type: ignore[untyped-decorator]
def build_vector_indexes() -> None:
    if model := embedding_model():
        build_indexes(model)


@shared_task  # type: ignore[untyped-decorator]
def merge_counters() -> None:
    merge_counts()
    merge_changes()


@shared_task  # type: ignore[untyped-decorator]
def run_daily_checks() -> None:
    run_due_checks()
