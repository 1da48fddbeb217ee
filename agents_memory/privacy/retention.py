"""Removes what has been kept for as long as it may be."""

import time
from collections import deque
from contextlib import suppress
from datetime import datetime, timedelta

from django.db import transaction
from django.db.models import DurationField, ExpressionWrapper, F, OuterRef, QuerySet, Subquery
from django.db.models.functions import Now
from django.utils import timezone

from agents_memory.common.problems import NotFound
from agents_memory.models import Agent, AuditEntry, Thread
from agents_memory.privacy.erase import erase_thread
from agents_memory.privacy.registry import PERSONAL_DATA
from agents_memory.tenancy.access import Access

THREADS_AT_ONCE = 20
# Less than the time between two runs, so that they do not pile up.
RUN_SECONDS = 8


def cutoff(days: int) -> datetime:
    return timezone.now() - timedelta(days=days)


def expired(access: Access, agent: str, days: int) -> QuerySet[Thread]:
    """Oldest first."""
    idle = access.threads(agent).filter(last_activity_at__lt=cutoff(days))
    return idle.order_by("last_activity_at", "id")


def remove_expired() -> None:
    # There is seldom anything, so one transaction looks for it all.
    with transaction.atomic():
        lists = [table.expired() for table in PERSONAL_DATA.values() if table.expired]
        lists = [rows for rows in lists if rows.exists()]
        agents = deque(_agents_with_idle_threads())
    for rows in lists:
        rows.only("pk").delete()
    _erase_idle_threads(agents)


def _agents_with_idle_threads() -> QuerySet[Agent]:
    period = ExpressionWrapper(F("retention_days") * timedelta(days=1), DurationField())
    keeping = Agent.objects.filter(retention_days__isnull=False).alias(cutoff=Now() - period)
    idle = Thread.objects.visible().filter(
        agent=OuterRef("pk"), last_activity_at__lt=OuterRef("cutoff")
    )
    # In the index's order, so that Postgres reads one row for each agent.
    oldest = Subquery(idle.order_by("last_activity_at").values("pk")[:1])
    having = keeping.alias(oldest=oldest).filter(oldest__isnull=False)
    return having.select_related("integration").order_by("?")


def _erase_idle_threads(agents: deque[Agent]) -> None:
    """A few of each agent's in turn, until none is left or the time is up."""
    deadline = time.monotonic() + RUN_SECONDS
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
