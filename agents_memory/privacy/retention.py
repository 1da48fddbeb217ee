"""Removes what has been kept for as long as it may be."""

import time
from collections import deque
from contextlib import suppress
from datetime import datetime, timedelta

from django.db.models import QuerySet
from django.utils import timezone

from agents_memory.common.problems import NotFound
from agents_memory.models import Agent, AuditEntry, Thread
from agents_memory.privacy.erase import erase_thread
from agents_memory.privacy.registry import PERSONAL_DATA
from agents_memory.tenancy.access import Access

THREADS_AT_ONCE = 20
# Less than the time between two runs, so that they do not pile up.
RUN_SECONDS = 2.5


def cutoff(days: int) -> datetime:
    return timezone.now() - timedelta(days=days)


def expired(access: Access, agent: str, days: int) -> QuerySet[Thread]:
    """Oldest first."""
    idle = access.threads(agent).filter(last_activity_at__lt=cutoff(days))
    return idle.order_by("last_activity_at", "id")


def remove_expired() -> None:
    for table in PERSONAL_DATA.values():
        if table.expired:
            table.expired().only("pk").delete()
    _erase_idle_threads()


def _erase_idle_threads() -> None:
    """A few of each agent's in turn, until none is left or the time is up."""
    deadline = time.monotonic() + RUN_SECONDS
    keeping = Agent.objects.filter(retention_days__isnull=False).select_related("integration")
    agents = deque(keeping.order_by("?"))
    while agents:
        agent = agents.popleft()
        access, days = Access(agent.integration, actor="retention"), agent.retention_days or 0
        keys = list(
            expired(access, agent.name, days).values_list("key", flat=True)[:THREADS_AT_ONCE]
        )
        for key in keys:
            with suppress(NotFound):  # it was written to just now
                erase_thread(
                    access,
                    agent=agent.name,
                    key=key,
                    reason=AuditEntry.Reason.RETENTION,
                    if_idle_since=cutoff(days),
                )
            if time.monotonic() > deadline:
                return
        if len(keys) == THREADS_AT_ONCE:
            agents.append(agent)
