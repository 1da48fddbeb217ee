"""How memory is doing over time: counts that cost the same to read however much is stored."""

from collections import Counter, defaultdict
from datetime import date, datetime
from enum import StrEnum

from django.db import connection
from django.db.models import QuerySet, Sum
from django.utils import timezone

from agents_memory.models import Integration, QualityCount


class Measure(StrEnum):
    # Facts, by when each was said, replaced or rejected.
    MADE = "made"
    REPLACED = "replaced"
    REJECTED = "rejected"
    # Those in the recall log.
    RECALLS = "recalls"
    EMPTY = "empty"
    CUT = "cut"
    DEGRADED = "degraded"
    # By when each was last active.
    CONVERSATIONS = "conversations"
    CONTEXT_LOST = "context-lost"


Counts = Counter[str]

_MERGE = """
    WITH parts AS (DELETE FROM quality_counts WHERE NOT is_merged RETURNING *)
    INSERT INTO quality_counts AS merged (integration_id, agent, at, measure, amount, is_merged)
    SELECT integration_id, agent, at, measure, sum(amount), true FROM parts
    GROUP BY 1, 2, 3, 4 HAVING sum(amount) <> 0 ORDER BY 1, 2, 3, 4
    ON CONFLICT (integration_id, agent, at, measure) WHERE is_merged
    DO UPDATE SET amount = merged.amount + excluded.amount
    RETURNING id, amount
"""


def merge_counts() -> None:
    with connection.cursor() as cursor:
        cursor.execute(_MERGE)
        emptied = [pk for pk, amount in cursor.fetchall() if amount == 0]
    QualityCount.objects.filter(pk__in=emptied, amount=0).delete()


def counts_by_day(
    integration: Integration, agent: str, span: tuple[datetime, datetime]
) -> defaultdict[date, Counts]:
    """By the reader's clock."""
    by_day: defaultdict[date, Counts] = defaultdict(Counter)
    rows = _within(integration, [agent], span).values_list("measure", "at")
    zone = timezone.get_current_timezone()
    for measure, at, amount in rows.annotate(total=Sum("amount")):
        by_day[at.astimezone(zone).date()][measure] += amount
    return by_day


def counts_by_agent(
    integration: Integration, agents: list[str], span: tuple[datetime, datetime]
) -> dict[str, Counts]:
    by_agent: dict[str, Counts] = {agent: Counter() for agent in agents}
    rows = _within(integration, agents, span).values_list("agent", "measure")
    for agent, measure, amount in rows.annotate(total=Sum("amount")):
        by_agent[agent][measure] = amount
    return by_agent


def _within(
    integration: Integration, agents: list[str], span: tuple[datetime, datetime]
) -> QuerySet[QualityCount]:
    return QualityCount.objects.filter(integration=integration, agent__in=agents, at__range=span)
