"""How workers tell the console, and each other, what state each queue is in."""

from collections.abc import Iterable
from datetime import timedelta

from django.db.models import QuerySet
from django.utils import timezone

from agents_memory.models import Heartbeat

# With no heartbeat for this long, a queue counts as having no worker.
SILENCE = timedelta(seconds=30)


def save_heartbeats(heartbeats: Iterable[Heartbeat]) -> None:
    Heartbeat.objects.bulk_create(
        # In one order, so that two workers never deadlock.
        sorted(heartbeats, key=lambda heartbeat: heartbeat.queue),
        update_conflicts=True,
        unique_fields=["queue"],
        update_fields=["seen_at", "problem", "has_backlog"],
    )


def recent_heartbeats() -> QuerySet[Heartbeat]:
    return Heartbeat.objects.filter(seen_at__gte=timezone.now() - SILENCE)


def reports_backlog(queue: str) -> bool:
    return recent_heartbeats().filter(queue=queue, has_backlog=True).exists()
