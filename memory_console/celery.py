"""The worker's Celery app. Run as a program, it takes the names of its queues, or else all."""

import os
import sys

import django
from celery import Celery
from celery.signals import setup_logging, worker_ready

from memory_console.tuning import tune_process

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "memory_console.settings")
os.environ.setdefault("CELERY_SKIP_CHECKS", "1")
tune_process()
django.setup()

from django.conf import settings  # noqa: E402 - these need Django to be set up

from agents_memory.pipeline.queues import QUEUES  # noqa: E402
from agents_memory.tasks import RunQueues  # noqa: E402
from memory_console.tidying import keep_tidy  # noqa: E402

# For wake-up messages and periodic tasks. Each queue has a thread of its own besides.
TASK_THREADS = 8

app = Celery("memory_console", broker=settings.REDIS_URL, include=["agents_memory.tasks"])
app.conf.update(
    task_queues={name: {"exchange": name, "routing_key": name} for name in QUEUES},
    task_ignore_result=True,
    worker_enable_remote_control=False,
    worker_prefetch_multiplier=1,
    broker_connection_retry_on_startup=True,
    broker_connection_max_retries=None,
)
app.steps["worker"].add(RunQueues)
app.set_default()


def _keep_djangos_logging(**_: object) -> None:
    """Celery leaves logging alone when this signal has a receiver."""


def _start_tidying(**_: object) -> None:
    keep_tidy()


setup_logging.connect(_keep_djangos_logging)
worker_ready.connect(_start_tidying)

if __name__ == "__main__":
    worker = app.Worker(
        pool_cls="threads",
        concurrency=TASK_THREADS,
        queues=sys.argv[1:],
        without_gossip=True,
        without_mingle=True,
        without_heartbeat=True,
        quiet=True,
    )
    worker.start()
    sys.exit(worker.exitcode)
