"""The worker's and the scheduler's Celery app."""

import os

from celery import Celery
from celery.signals import setup_logging

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "memory_console.settings")
os.environ.setdefault("CELERY_SKIP_CHECKS", "1")

from django.conf import settings

from memory_console.parts import QUEUES

SWEEP_SECONDS = 3

app = Celery("memory_console", broker=settings.REDIS_URL, include=["agents_memory.tasks"])
app.conf.update(
    task_ignore_result=True,
    worker_enable_remote_control=False,
    worker_prefetch_multiplier=1,
    broker_connection_retry_on_startup=True,
    broker_connection_max_retries=None,
    # Work is state in Postgres, and the sweep finds what no message announced.
    beat_schedule={
        queue: {
            "task": "agents_memory.tasks.work",
            "args": [queue],
            "schedule": SWEEP_SECONDS,
            "options": {"queue": queue, "expires": SWEEP_SECONDS * 5},
        }
        for queue in QUEUES
    },
)
app.set_default()


def _keep_djangos_logging(**_: object) -> None:
    """Celery leaves logging alone when this signal has a receiver."""


setup_logging.connect(_keep_djangos_logging)
