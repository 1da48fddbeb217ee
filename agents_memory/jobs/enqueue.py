"""Asks for background work by writing its row, so that no caller imports the code that does it."""

import random
from collections.abc import Iterable, Sequence
from datetime import UTC, date, datetime, time, timedelta
from typing import NamedTuple

from django.conf import settings
from django.db.models import Q
from django.utils import timezone

from agents_memory.common.limits import LARGEST_COUNT
from agents_memory.jobs.wakeup import wake_workers
from agents_memory.models import Agent, Distillation, Review, Statement, SummaryJob, Thread, Turn

# How long a last turn waits for its reply before it is distilled without one.
REPLY_WAIT = timedelta(seconds=8)
# Makes one review of a burst of checkpoints.
REVIEW_WAIT = timedelta(seconds=1)
ROWS_PER_INSERT = 1000


class DigestDay(NamedTuple):
    bucket_id: int
    day: date
    # Whose time zone sets the day.
    agent: Agent


def enqueue_distillation(turns: Sequence[Turn]) -> None:
    """The turns are in order, and their threads must be locked.

    The reply to a person's turn is read with it, and has a job only if that turn's has begun.
    """
    persons = {(turn.thread_id, turn.seq) for turn in turns if turn.role == Turn.Role.USER}
    persons |= _stop_waiting_for_replies(turns)
    last_reply = {turn.thread_id: turn.seq for turn in turns if turn.role == Turn.Role.ASSISTANT}
    jobs = []
    for turn in turns:
        if turn.role == Turn.Role.ASSISTANT and (turn.thread_id, turn.seq - 1) in persons:
            continue
        awaits_reply = turn.seq > last_reply.get(turn.thread_id, 0) and not turn.marked_unanswered
        jobs.append(
            Distillation(
                integration_id=turn.integration_id,
                turn_id=turn.pk,  # the turn itself would make a cycle, which keeps its text alive
                at=turn.at,
                retry_at=turn.stored_at + REPLY_WAIT if awaits_reply else None,
            )
        )
    Distillation.objects.bulk_create(jobs, ignore_conflicts=True)
    wake_workers(Distillation)


def _stop_waiting_for_replies(turns: Sequence[Turn]) -> set[tuple[int, int]]:
    """An earlier turn that one of these replies to is due at once. Returns their places."""
    here = {(turn.thread_id, turn.seq) for turn in turns}
    answered = Q(pk__in=[])
    for turn in turns:
        if turn.role == Turn.Role.ASSISTANT and (turn.thread_id, turn.seq - 1) not in here:
            answered |= Q(turn__thread=turn.thread_id, turn__seq=turn.seq - 1)
    jobs = Distillation.objects.filter(answered, turn__role=Turn.Role.USER, attempts=0)
    places = set(jobs.select_for_update(of=["self"]).values_list("turn__thread", "turn__seq"))
    if places:
        jobs.update(retry_at=None)
    return places


def enqueue_comparisons(statements: Sequence[Statement]) -> None:
    """Asks for these to be linked to the statements that they repeat or replace."""
    jobs = [
        Distillation(integration_id=each.integration_id, statement_id=each.pk, at=each.at)
        for each in statements
    ]
    if jobs:
        Distillation.objects.bulk_create(jobs, ignore_conflicts=True)
        wake_workers(Distillation)


def enqueue_folds(agent: Agent, threads: Iterable[Thread]) -> None:
    if not agent.summarises:
        return
    now = timezone.now()
    jobs = [_summary_job(agent, thread_id=thread.pk, at=now) for thread in threads]
    _save_summary_jobs(jobs, unique_fields=["thread"])
    wake_workers(SummaryJob)


def enqueue_digests(days: Iterable[DigestDay]) -> None:
    due = timezone.now() + digest_delay()
    agents = {(bucket_id, day): agent for bucket_id, day, agent in days}
    jobs = [
        _summary_job(
            agents[bucket_id, day],
            bucket_id=bucket_id,
            day=day,
            at=datetime.combine(day, time.min, UTC),
            retry_at=due,
        )
        # In one order, so that two writers never wait for each other.
        for bucket_id, day in sorted(agents)
    ]
    _save_summary_jobs(jobs, unique_fields=["bucket", "day"])


def digest_delay(updates: int = 0) -> timedelta:
    """An LLM is asked ever less often as a day goes on."""
    return timedelta(seconds=min(10 + 5 * updates, 600) if settings.MEMORY_LLM_URL else 1)


def _summary_job(agent: Agent, **fields: object) -> SummaryJob:
    version = random.randrange(LARGEST_COUNT)
    return SummaryJob(
        integration_id=agent.integration_id, agent_id=agent.pk, version=version, **fields
    )


def _save_summary_jobs(jobs: list[SummaryJob], *, unique_fields: list[str]) -> None:
    SummaryJob.objects.bulk_create(
        jobs,
        batch_size=ROWS_PER_INSERT,
        update_conflicts=True,
        unique_fields=unique_fields,
        update_fields=["version", "agent", "failed_with"],
    )


def enqueue_reviews(threads: Iterable[Thread]) -> None:
    now = timezone.now()
    jobs = [
        Review(
            thread_id=thread.pk,
            integration_id=thread.integration_id,
            from_version=thread.checkpoint_count,
            at=now,
            retry_at=now + REVIEW_WAIT,
        )
        for thread in sorted(threads, key=lambda thread: thread.pk)
    ]
    Review.objects.bulk_create(
        jobs,
        batch_size=ROWS_PER_INSERT,
        update_conflicts=True,
        unique_fields=["thread"],
        update_fields=["at", "failed_with"],
    )
