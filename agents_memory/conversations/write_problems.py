"""Counts the writes that were refused or partly skipped, for the Connect page."""

import re
from datetime import timedelta

from django.db.models import F, QuerySet
from django.utils import timezone

from agents_memory.common import limits
from agents_memory.models import Integration, WriteProblem
from agents_memory.tenancy.access import Access

MOST_CAUSES, LONGEST_CAUSE = 50, 200
SHOWN_FOR = timedelta(days=7)
# Places and sizes, which would make each refusal a cause of its own.
_PARTICULARS = {
    r"^(?:turns|input|output)\[\d+\]\.(?=\w)": "A turn's ",
    r"^turns\[\d+\](?=:)": "A turn",
    r"\[\d+\]": "",
    r"\bturn \d+ has": "another turn has",
    r"\bin turn \d+": "in that turn",
    r"\bis [\d,]+ bytes": "is too large",
    r"\bthread has [\d,]+": "thread has fewer",
    r"\bhas [\d,]+": "has too many",
    r", not \d+": "",
}


def note_refused(
    access: Access, write: str, cause: str, *, agent: str | None = None, count: int = 1
) -> None:
    """`cause` must be words of ours. It may name a field, but never a value."""
    for particular, general in _PARTICULARS.items():
        cause = re.sub(particular, general, cause)
    _note(access, write, cause, agent, count, was_refused=True)


def note_skipped(
    access: Access, write: str, cause: str, *, agent: str | None = None, count: int = 1
) -> None:
    _note(access, write, cause, agent, count, was_refused=False)


def latest_problems(integration: Integration) -> QuerySet[WriteProblem]:
    recent = WriteProblem.objects.filter(last_at__gt=timezone.now() - SHOWN_FOR)
    return recent.filter(integration=integration).order_by("-last_at")


def _note(
    access: Access, write: str, cause: str, agent: str | None, count: int, *, was_refused: bool
) -> None:
    now = timezone.now()
    same = {
        "integration": access.integration,
        "agent": limits.storable(agent or access.agent_pin or "")[: limits.NAME_CHARACTERS],
        "write": write,
        "cause": limits.storable(cause)[:LONGEST_CAUSE],
    }
    rows = WriteProblem.objects.filter(**same)
    if rows.update(count=F("count") + count, last_at=now):
        return
    first = WriteProblem(**same, was_refused=was_refused, count=0, last_at=now)
    WriteProblem.objects.bulk_create([first], ignore_conflicts=True)
    rows.update(count=F("count") + count)
    kept = latest_problems(access.integration)[:MOST_CAUSES]
    WriteProblem.objects.filter(integration=access.integration).exclude(
        pk__in=kept.values("pk")
    ).delete()
