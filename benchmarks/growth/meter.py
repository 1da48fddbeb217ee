"""Counts the CPU time of this process and of Postgres, which a busy machine changes little."""

import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
from django.db import connection


class Meter:
    def __init__(self) -> None:
        # Steps with the same name add up.
        self.milliseconds: defaultdict[str, float] = defaultdict(float)
        # The routes, pages and jobs that have run.
        self.reached: set[str] = set()

    @contextmanager
    def counting(self, name: str) -> Iterator[None]:
        before, began = _seconds_by_backend(), time.process_time()
        yield
        seconds = time.process_time() - began
        seconds += sum(now - before.get(pid, 0) for pid, now in _seconds_by_backend().items())
        self.milliseconds[name] += 1000 * seconds


def _seconds_by_backend() -> dict[int, float]:
    with connection.cursor() as cursor:
        cursor.execute("SELECT pid FROM pg_stat_get_activity(NULL) WHERE client_port IS NOT NULL")
        pids = [pid for (pid,) in cursor.fetchall()]
    seconds = {}
    for pid in pids:
        with suppress(psutil.NoSuchProcess):
            seconds[pid] = _seconds_of(pid)
    return seconds


def _seconds_of(pid: int) -> float:
    try:
        # On Linux, psutil counts only whole hundredths of a second.
        return int(Path(f"/proc/{pid}/schedstat").read_text().split()[0]) / 1e9
    except OSError:
        times = psutil.Process(pid).cpu_times()
        return times.user + times.system
