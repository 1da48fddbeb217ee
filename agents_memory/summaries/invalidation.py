"""Says which summaries and digests are to be written, or written anew."""

from collections.abc import Iterable, Sequence
from datetime import UTC, date, timedelta

from django.conf import settings
from django.db import connection
from django.db.models import BooleanField, Max, Min, QuerySet
from django.db.models.expressions import RawSQL
from django.db.models.functions import TruncHour
from django.utils import timezone

from agents_memory.jobs.wakeup import wake_workers
from agents_memory.models import Agent, Bucket, Digest, Fact, SummaryJob, Thread, Turn

QUEUE = "summary"
# A bucket's day, with the agent whose clock sets it.
Day = tuple[int, date, Agent]

_UPSERT = """
    INSERT INTO summary_jobs
        (integration_id, agent_id, thread_id, bucket_id, day, at, retry_at,
            queued_at, attempts, version, is_under_way)
    VALUES (%s, %s, %s, %s, %s, %s, %s, now(), 0, 0, false)
    ON CONFLICT ({subject}) DO UPDATE
    SET version = summary_jobs.version + 1, agent_id = excluded.agent_id, failed_with = NULL
"""


def digest_delay(updates: int = 0) -> timedelta:
    """An LLM is asked ever less often as a day goes on."""
    return timedelta(seconds=min(10 + 5 * updates, 600) if settings.MEMORY_LLM_URL else 1)


def queue_folds(agent: Agent, threads: Iterable[Thread]) -> None:
    if agent.summarises:
        now = timezone.now()
        rows = [(agent.integration_id, agent.pk, t.pk, None, None, now, None) for t in threads]
        with connection.cursor() as cursor:
            cursor.executemany(_UPSERT.format(subject="thread_id"), rows)
        wake_workers(QUEUE)


def queue_days(days: Iterable[Day]) -> None:
    due = timezone.now() + digest_delay()
    # In one order, so that two writers never wait for each other.
    ordered = sorted({(bucket, day): agent for bucket, day, agent in days}.items())
    rows = [(a.integration_id, a.pk, None, bucket, day, day, due) for (bucket, day), a in ordered]
    if rows:
        with connection.cursor() as cursor:
            cursor.executemany(_UPSERT.format(subject="bucket_id, day"), rows)


def discard_days(days: Sequence[Day]) -> None:
    """Removes those digests at once, and has them written from the start."""
    if not days:
        return
    pairs = [[bucket for bucket, _, _ in days], [day for _, day, _ in days]]
    among = "(bucket_id, day) IN (SELECT * FROM unnest(%s::bigint[], %s::date[]))"
    named = RawSQL(among, pairs, BooleanField())
    # The jobs first: that waits for a worker which is storing one of these digests.
    SummaryJob.objects.filter(named).delete()
    Digest.objects.filter(named, is_note=False).delete()
    queue_days(days)


def discard_summaries(thread: Thread, *, from_seq: int) -> None:
    """The thread must be locked."""
    SummaryJob.objects.filter(thread=thread).delete()
    thread.summaries.filter(last_seq__gte=from_seq).delete()
    queue_folds(thread.agent, [thread])


def days_of_turns(agent: Agent, turns: QuerySet[Turn]) -> list[Day]:
    """Those that are digested from turns."""
    private = turns.filter(bucket__scope__in=Bucket.PRIVATE_SCOPES).order_by()
    # The day is worked out here: Postgres reads zones such as CET as having no summer time.
    hours = private.values("bucket", hour=TruncHour("at", tzinfo=UTC))
    spans = hours.annotate(first=Min("at"), last=Max("at")).values_list("bucket", "first", "last")
    return list({(bucket, agent.day_of(at), agent) for bucket, *ends in spans for at in ends})


def days_of_facts(facts: Iterable[Fact]) -> list[Day]:
    """Those that are digested from facts."""
    if not (facts := list(facts)):
        return []
    buckets = Bucket.objects.filter(pk__in={fact.bucket_id for fact in facts})
    shared = set(buckets.exclude(scope__in=Bucket.PRIVATE_SCOPES).values_list("pk", flat=True))
    facts = [fact for fact in facts if fact.bucket_id in shared]
    agents = Agent.objects.in_bulk({fact.agent_id for fact in facts})
    return [
        (fact.bucket_id, agents[fact.agent_id].day_of(fact.valid_from), agents[fact.agent_id])
        for fact in facts
    ]


def all_days(agent: Agent) -> list[Day]:
    shared = Fact.objects.filter(agent=agent).exclude(bucket__scope__in=Bucket.PRIVATE_SCOPES)
    turns = Turn.objects.filter(thread__agent=agent, thread__erasure=None)
    return days_of_turns(agent, turns) + days_of_facts(shared.only("bucket", "agent", "valid_from"))
