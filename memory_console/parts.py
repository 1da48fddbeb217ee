"""The command line of each long-running part. `up` and the containers both run these."""

import sys
from collections.abc import Sequence

PARTS = ("web", "worker", "scheduler")
# Each connection may have a thread, but only so many requests run at once. See memory_console.web.
WEB_CONNECTIONS, WEB_SLOTS = 1024, 10
# For wake-up messages and periodic tasks. Each queue has a thread of its own besides.
TASK_THREADS = 8


def part_command(part: str, *, host: str, port: int, queues: Sequence[str] = ()) -> list[str]:
    """A worker that is given no queues takes them all."""
    python = [sys.executable, "-P", "-m"]
    celery = [*python, "celery", "--quiet"]
    only_queues = [f"--queues={','.join(queues)}"] if queues else []
    return {
        "web": [
            *python,
            *("granian", "--interface=wsgi", "--no-ws", f"--host={host}", f"--port={port}"),
            *(f"--backpressure={WEB_CONNECTIONS}", f"--blocking-threads={WEB_CONNECTIONS}"),
            *("--blocking-threads-idle-timeout=5", "--workers-kill-timeout=3"),
            "memory_console.wsgi:application",
        ],
        "worker": [
            *celery,
            "--app=memory_console.celery",
            *("worker", "--pool=threads", f"--concurrency={TASK_THREADS}"),
            *only_queues,
            *("--without-gossip", "--without-mingle", "--without-heartbeat"),
        ],
        # The schedule is fixed, so it needs no file.
        "scheduler": [
            *celery,
            "--app=memory_console.scheduler",
            "beat",
            "--scheduler=celery.beat:Scheduler",
        ],
    }[part]
