"""Finds the summaries and digests that a change makes wrong, and has them written anew."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC

from django.db.models import Max, Min, Q, QuerySet
from django.db.models.functions import TruncHour

from agents_memory.jobs.enqueue import DigestDay, enqueue_digests, enqueue_folds
from agents_memory.models import Agent, Bucket, Digest, Fact, Summary, SummaryJob, Thread, Turn

# Bounds the size of one statement.
DAYS_AT_ONCE = 200


def discard_days(days: Sequence[DigestDay]) -> None:
    """Removes those digests at once, and has them written from the start."""
    ordered = sorted({(each.bucket_id, each.day) for each in days})
    for start in range(0, len(ordered), DAYS_AT_ONCE):
        named = Q()
        for bucket_id, day in ordered[start : start + DAYS_AT_ONCE]:
            named |= Q(bucket=bucket_id, day=day)
        # The jobs first: that waits for a worker which is storing one of these digests.
        SummaryJob.objects.filter(named).delete()
        Digest.objects.filter(named, is_note=False).delete()
    enqueue_digests(days)


def discard_summaries(from_seq: Mapping[Thread, int]) -> None:
    """Those that reach as far as each thread's seq. The threads must be locked."""
    SummaryJob.objects.filter(thread__in=from_seq).delete()
    seqs = {thread.pk: seq for thread, seq in from_seq.items()}
    stored = Summary.objects.filter(thread__in=seqs).values_list("pk", "thread", "last_seq")
    reaching = [pk for pk, thread, last_seq in stored if last_seq >= seqs[thread]]
    Summary.objects.filter(pk__in=reaching).delete()
    for agent in {thread.agent for thread in from_seq}:
        enqueue_folds(agent, [thread for thread in from_seq if thread.agent == agent])


def days_of_turns(agent: Agent, turns: QuerySet[Turn]) -> list[DigestDay]:
    """Those that are digested from turns."""
    private = turns.filter(bucket__scope__in=Bucket.PRIVATE_SCOPES).order_by()
    # The day is worked out here: Postgres reads zones such as CET as having no summer time.
    hours = private.values("bucket", hour=TruncHour("at", tzinfo=UTC))
    spans = hours.annotate(first=Min("at"), last=Max("at")).values_list("bucket", "first", "last")
    days = set()
    for bucket_id, first, last in spans:
        days.add(DigestDay(bucket_id, agent.day_of(first), agent))
        days.add(DigestDay(bucket_id, agent.day_of(last), agent))
    return list(days)


def days_of_facts(facts: Iterable[Fact]) -> list[DigestDay]:
    """Those that are digested from facts."""
    facts = list(facts)
    if not facts:
        return []
    buckets = Bucket.objects.filter(pk__in={fact.bucket_id for fact in facts})
    not_private = set(buckets.exclude(scope__in=Bucket.PRIVATE_SCOPES).values_list("pk", flat=True))
    digested = [fact for fact in facts if fact.bucket_id in not_private]
    agents = Agent.objects.in_bulk({fact.agent_id for fact in digested})
    days = []
    for fact in digested:
        agent = agents[fact.agent_id]
        days.append(DigestDay(fact.bucket_id, agent.day_of(fact.valid_from), agent))
    return days


def all_days(agent: Agent) -> list[DigestDay]:
    facts = Fact.objects.filter(agent=agent).exclude(bucket__scope__in=Bucket.PRIVATE_SCOPES)
    turns = Turn.objects.visible().filter(thread__agent=agent)
    return days_of_turns(agent, turns) + days_of_facts(facts.only("bucket", "agent", "valid_from"))
