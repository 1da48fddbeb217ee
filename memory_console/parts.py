"""The command line of each long-running part. `up` and the containers both run these."""

import sys
from collections.abc import Sequence

PARTS = ("web", "worker", "scheduler")
# Each connection may have a thread, but only so many requests run at once. See memory_console.web.
WEB_CONNECTIONS, WEB_SLOTS = 1024, 10


def part_command(part: str, *, host: str, port: int, queues: Sequence[str] = ()) -> list[str]:
    """A worker that is given no queues takes them all."""
    python = [sys.executable, "-P", "-m"]
    return {
        "web": [
            *python,
            *("granian", "--interface=wsgi", "--no-ws", f"--host={host}", f"--port={port}"),
            *(f"--backpressure={WEB_CONNECTIONS}", f"--blocking-threads={WEB_CONNECTIONS}"),
            *("--blocking-threads-idle-timeout=5", "--workers-kill-timeout=3"),
            "memory_console.wsgi:application",
        ],
        # Not through Celery's command, which would load an interactive shell into each.
        "worker": [*python, "memory_console.celery", *queues],
        "scheduler": [*python, "memory_console.scheduler"],
    }[part]
