"""The scheduler's Celery app. It names the task and never runs it, so it loads no Django."""

import os

from celery import Celery

from memory_console.parts import QUEUES

SWEEP_SECONDS = 3

app = Celery("memory_console", broker=os.environ.get("REDIS_URL"), fixups=[])
app.conf.update(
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
