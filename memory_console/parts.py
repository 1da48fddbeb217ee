"""The command line of each long-running part. `up` and the containers both run these."""

import sys
from collections.abc import Sequence

PARTS = ("web", "worker", "scheduler")
# The names of `agents_memory.pipeline.QUEUES`, for processes that load no Django.
QUEUES = ("filing", "embedding", "distillation", "summary", "erasure", "import", "review")
WEB_THREADS = 8


def part_command(part: str, *, host: str, port: int, queues: Sequence[str] = QUEUES) -> list[str]:
    python = [sys.executable, "-P", "-m"]
    celery = [*python, "celery", "--quiet"]
    return {
        "web": [
            *python,
            *("granian", "--interface=wsgi", "--no-ws", f"--host={host}", f"--port={port}"),
            *(f"--blocking-threads={WEB_THREADS}", "--workers-kill-timeout=3"),
            "memory_console.wsgi:application",
        ],
        # A thread for each queue, so that a slow LLM holds up no embedding. For more, add workers.
        "worker": [
            *celery,
            "--app=memory_console.celery",
            *("worker", "--pool=threads", f"--concurrency={len(queues) + 1}"),
            f"--queues={','.join(queues)}",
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
