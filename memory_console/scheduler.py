"""The scheduler's Celery app. It names the tasks and never runs them, so it loads no Django."""

from datetime import UTC, datetime

from celery import Celery

from memory_console.broker import redis_url


def _every(seconds: int, *, task: str, queue: str) -> dict[str, object]:
    """A worker of that queue runs it. One that is sent while none is there expires."""
    return {"task": task, "schedule": seconds, "options": {"queue": queue, "expires": seconds}}


app = Celery("memory_console", broker=redis_url(), fixups=[])
app.conf.update(
    broker_connection_max_retries=None,
    beat_schedule={
        # It is also the scheduler's heartbeat, so the first is sent at once.
        "retention": _every(10, task="agents_memory.tasks.apply_retention", queue="erasure")
        | {"last_run_at": datetime.fromtimestamp(0, UTC)},
        "counters": _every(30, task="agents_memory.tasks.merge_counters", queue="review"),
        "recall checks": _every(60, task="agents_memory.tasks.run_daily_checks", queue="embedding"),
        "vector indexes": _every(
            60, task="agents_memory.tasks.build_vector_indexes", queue="embedding"
        ),
    },
)

if __name__ == "__main__":
    # The schedule is fixed, so it needs no file.
    app.Beat(scheduler="celery.beat:Scheduler", loglevel="WARNING", quiet=True).run()
