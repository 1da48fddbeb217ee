"""Indexes new turns, and queues them for distillation, summaries and embedding.

An append only notes that this is to be done, which keeps it to one statement. A worker follows
within moments, and a search that gets there first does it itself.
"""

import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from django.db import transaction
from django.db.models import Q, QuerySet, Sum

from agents_memory.conversations.secrets import secrets_in_turns
from agents_memory.jobs.batch import Batch
from agents_memory.jobs.enqueue import (
    DigestDay,
    enqueue_digests,
    enqueue_distillation,
    enqueue_folds,
    enqueue_reviews,
)
from agents_memory.models import Agent, Bucket, IndexJob, Integration, Thread, Turn
from agents_memory.search import sql
from agents_memory.search.passages import passages_of_turn, store_passages

# In one transaction, during which appends to their threads wait.
TURNS_AT_ONCE = 300
# How long an operator's search spends on turns that no worker has got to.
SEARCH_WAIT_SECONDS = 20


def index_turns(batch: Batch[IndexJob]) -> None:
    portions = _in_portions(batch.jobs.order_by("id"))
    first = next(portions, [])
    # The rest are handed back, so that large appends do not keep other integrations waiting.
    batch.release(*(job.pk for portion in portions for job in portion))
    if first:
        with batch.attempting(first[0].pk):
            _index(first)


def index_now(
    agent: Agent, *, users: list[str], thread: Thread | None = None, seconds: float
) -> bool:
    """What waits of these ids and this thread or, with neither, of the agent. Newest first.

    Returns whether that was all done in time.
    """
    deadline = time.monotonic() + seconds
    if users or thread:
        jobs = sql.index_jobs_of_caller(agent, users, thread)
    else:
        jobs = list(agent.index_jobs.waiting().order_by("-id"))
    for portion in _in_portions(jobs):
        if time.monotonic() > deadline:
            return False
        _index(portion)
    return True


def index_every_agent(integration: Integration, *, users: list[str], seconds: float) -> None:
    """`seconds` is for each agent."""
    behind = Agent.objects.filter(integration=integration, index_jobs__isnull=False)
    for agent in behind.distinct():
        index_now(agent, users=users, seconds=seconds)


def index_thread(thread: Thread) -> None:
    if jobs := list(thread.index_jobs.all()):
        _index(jobs)


def count_turns(jobs: QuerySet[IndexJob]) -> int:
    return int(jobs.aggregate(turns=Sum(IndexJob.SIZE, default=0))["turns"])


def _in_portions(jobs: Iterable[IndexJob]) -> Iterator[list[IndexJob]]:
    portion: list[IndexJob] = []
    for job in jobs:
        if portion and sum(each.size for each in portion) + job.size > TURNS_AT_ONCE:
            yield portion
            portion = []
        portion.append(job)
    if portion:
        yield portion


def _index(jobs: Sequence[IndexJob]) -> None:
    # The slow part comes first, before any lock is held.
    turns_of = _read_turns(jobs)
    by_place = {(turn.thread_id, turn.seq): turn for own in turns_of.values() for turn in own}
    secrets = secrets_in_turns({place: turn.text for place, turn in by_place.items()})
    passages_of = {turn: passages_of_turn(turn, secrets[place]) for place, turn in by_place.items()}
    with transaction.atomic():
        named = Thread.objects.filter(pk__in={job.thread_id for job in jobs})
        threads = {t.pk: t for t in named.select_for_update(no_key=True).order_by("pk")}
        # Under these locks, what was erased or indexed by another meanwhile is no longer there.
        remaining = IndexJob.objects.filter(pk__in=[job.pk for job in jobs])
        ours = list(remaining.order_by("pk"))
        if not ours:
            return
        remaining.delete()
        store_passages(
            [
                passage | {"user_id": threads[job.thread_id].user}
                for job in ours
                for turn in turns_of[job]
                for passage in passages_of[turn]
            ]
        )
        agents = Agent.objects.in_bulk({job.agent_id for job in ours})
        changed = sorted({job.thread_id for job in ours})
        _enqueue_context_work(agents, [threads[thread_id] for thread_id in changed])
        remembered = [turn for job in ours if job.long_term for turn in turns_of[job]]
        if remembered:
            _enqueue_long_term_work(agents, remembered)


def _read_turns(jobs: Sequence[IndexJob]) -> dict[IndexJob, list[Turn]]:
    covered = Q()
    job_at: dict[tuple[int, int], IndexJob] = {}
    for job in jobs:
        covered |= Q(thread=job.thread_id, seq__range=(job.first_seq, job.last_seq))
        job_at |= {(job.thread_id, seq): job for seq in range(job.first_seq, job.last_seq + 1)}
    turns_of: dict[IndexJob, list[Turn]] = defaultdict(list)
    for turn in Turn.objects.filter(covered).defer("metadata").order_by("seq"):
        turns_of[job_at[turn.thread_id, turn.seq]].append(turn)
    return turns_of


def _enqueue_context_work(agents: dict[int, Agent], threads: list[Thread]) -> None:
    for agent in agents.values():
        own = [thread for thread in threads if thread.agent_id == agent.pk]
        enqueue_folds(agent, own)
        if agent.strategy != Agent.Strategy.NONE:
            enqueue_reviews(own)


def _enqueue_long_term_work(agents: dict[int, Agent], turns: list[Turn]) -> None:
    enqueue_distillation(turns)
    # A shared bucket's digests are made from its facts instead.
    buckets = Bucket.objects.filter(pk__in={turn.bucket_id for turn in turns})
    private = set(buckets.private().values_list("pk", flat=True))
    days = []
    for turn in turns:
        if turn.bucket_id in private:
            agent = agents[turn.agent_id]
            days.append(DigestDay(turn.bucket_id, agent.day_of(turn.at), agent))
    enqueue_digests(days)
