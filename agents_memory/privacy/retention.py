"""Erases the threads that have been idle for longer than their agent keeps them."""

import time
from contextlib import suppress
from datetime import datetime, timedelta

from django.db.models import QuerySet
from django.utils import timezone

from agents_memory.common.problems import NotFound
from agents_memory.models import Agent, AuditEntry, Thread
from agents_memory.privacy.erase import erase_thread
from agents_memory.tenancy.access import Access

THREADS_AT_ONCE = 20


def cutoff(days: int) -> datetime:
    return timezone.now() - timedelta(days=days)


def expired(access: Access, agent: str, days: int) -> QuerySet[Thread]:
    """Oldest first."""
    idle = access.threads(agent).filter(last_activity_at__lt=cutoff(days))
    return idle.order_by("last_activity_at", "id")


def erase_expired(seconds: float) -> bool:
    """Returns whether there may be more."""
    deadline, has_more = time.monotonic() + seconds, False
    keeping = Agent.objects.filter(retention_days__isnull=False).select_related("integration")
    for agent in keeping.order_by("?"):
        access, days = Access(agent.integration, actor="retention"), agent.retention_days or 0
        for key in expired(access, agent.name, days).values_list("key", flat=True)[
            :THREADS_AT_ONCE
        ]:
            with suppress(NotFound):  # it woke up just now
                erase_thread(
                    access,
                    agent=agent.name,
                    key=key,
                    reason=AuditEntry.Reason.RETENTION,
                    if_idle_since=cutoff(days),
                )
            has_more = True
            if time.monotonic() > deadline:
                return True
    return has_more
