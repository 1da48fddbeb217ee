"""Indexes new turns, and queues them for distillation, summaries and embedding.

An append only notes that this is to be done, which keeps it to one statement. A worker follows
within moments, and a search that gets there first does it itself.
"""

import math
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from operator import itemgetter

from django.db import OperationalError, connection, transaction
from django.db.models import Q, QuerySet, Sum
from psycopg.errors import DiskFull, LockNotAvailable

from agents_memory.common.sql import rows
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
from agents_memory.search.portions import PORTION_WEIGHT, in_portions, needs_splitting, split, weigh

# How long an operator's search spends on turns that no worker has got to.
SEARCH_WAIT_SECONDS = 20
# What one core surely gets through, of the text that is slowest to index.
WEIGHT_PER_SECOND = 200_000


def index_turns(batch: Batch[IndexJob]) -> None:
    weights = weigh(list(batch.jobs.order_by("id")))
    portions = in_portions(weights.items())
    first = next(portions, [])
    # The rest are handed back, so that large appends do not keep other integrations waiting.
    batch.release(*(job.pk for portion in portions for job in portion))
    if first:
        with batch.attempting(first[0].pk):
            if needs_splitting(first[0], weights[first[0]]):
                split(first[0])
            else:
                _index(first)


def index_now(
    agent: Agent, *, users: list[str], thread: Thread | None = None, seconds: float
) -> bool:
    """What waits of these ids and this thread or, with neither, of the agent. Newest first.

    Returns whether that was all done in time. What would take longer is left to the worker.
    """
    deadline = time.monotonic() + seconds

    def waiting() -> list[IndexJob]:
        if users or thread:
            return sql.index_jobs_of_caller(agent, users, thread)
        return list(agent.index_jobs.waiting().order_by("-id"))

    if not (jobs := waiting()):
        return True
    # The worker may split a job meanwhile, so this goes by the turns and not by the rows.
    last_seqs: dict[int, int] = defaultdict(int)
    for job in jobs:
        last_seqs[job.thread_id] = max(last_seqs[job.thread_id], job.last_seq)
    tried: set[IndexJob] = set()
    while untried := [job for job in jobs if job not in tried]:
        tried.update(untried)
        if _index_what_fits(untried, deadline) and len(untried) == len(jobs):
            return True
        jobs = [job for job in waiting() if job.first_seq <= last_seqs[job.thread_id]]
    return not jobs


def index_every_agent(integration: Integration, *, users: list[str], seconds: float) -> None:
    """`seconds` is for each agent."""
    behind = Agent.objects.filter(integration=integration, index_jobs__isnull=False)
    for agent in behind.distinct():
        index_now(agent, users=users, seconds=seconds)


def index_thread(thread: Thread) -> None:
    # Again, if the worker has split one meanwhile.
    while (jobs := list(thread.index_jobs.all())) and _index(jobs) < len(jobs):
        pass


def count_turns(jobs: QuerySet[IndexJob]) -> int:
    return int(jobs.aggregate(turns=Sum(IndexJob.SIZE, default=0))["turns"])


def _index_what_fits(jobs: list[IndexJob], deadline: float) -> bool:
    """Returns whether it indexed every one of them itself."""
    weights = weigh(jobs)
    done = 0
    # The worker holds a thread for long while it stores a heavy turn, so those threads come last.
    slow = {job.thread_id for job, weight in weights.items() if weight > PORTION_WEIGHT}
    usual = [each for each in weights.items() if each[0].thread_id not in slow]
    others = sorted(
        (each for each in weights.items() if each[0].thread_id in slow), key=itemgetter(1)
    )
    for portion in chain(in_portions(usual), in_portions(others)):
        seconds = deadline - time.monotonic()
        if seconds <= 0:
            break
        with _unless_kept_waiting(deadline):
            if needs_splitting(portion[0], weights[portion[0]]):
                with _waiting_until(deadline):
                    split(portion[0])
            elif fitting := _that_fit(portion, weights, seconds):
                done += _index(fitting, deadline)
    return done == len(jobs)


def _that_fit(jobs: list[IndexJob], weights: dict[IndexJob, int], seconds: float) -> list[IndexJob]:
    room, fitting = seconds * WEIGHT_PER_SECOND, []
    for job in jobs:
        if weights[job] <= room:
            room -= weights[job]
            fitting.append(job)
    return fitting


@contextmanager
def _waiting_until(deadline: float) -> Iterator[None]:
    """A transaction that waits for a lock for half of the time left. The rest is for the work."""
    is_limited, is_nested = deadline < math.inf, connection.in_atomic_block
    with transaction.atomic():
        if is_limited:
            milliseconds = max(int((deadline - time.monotonic()) * 500), 1)
            rows("SELECT set_config('lock_timeout', %s, true)", [str(milliseconds)])
        yield
        if is_limited and is_nested:  # or it would hold for the rest of the outer one
            rows("SELECT set_config('lock_timeout', NULL, true)", [])


@contextmanager
def _unless_kept_waiting(deadline: float) -> Iterator[None]:
    try:
        yield
    except OperationalError as error:
        # With a full disk, reads still answer with what there is. An erasure needs it all.
        if deadline == math.inf or not isinstance(error.__cause__, LockNotAvailable | DiskFull):
            raise


def _index(jobs: Sequence[IndexJob], deadline: float = math.inf) -> int:
    """Returns how many of them were still there."""
    # The slow part comes first, before any lock is held.
    turns_of = _read_turns(jobs)
    by_place = {(turn.thread_id, turn.seq): turn for own in turns_of.values() for turn in own}
    secrets = secrets_in_turns({place: turn.text for place, turn in by_place.items()})
    passages_of = {turn: passages_of_turn(turn, secrets[place]) for place, turn in by_place.items()}
    with _waiting_until(deadline):
        named = Thread.objects.filter(pk__in={job.thread_id for job in jobs})
        threads = {t.pk: t for t in named.select_for_update(no_key=True).order_by("pk")}
        # Under these locks, what was erased or indexed by another meanwhile is no longer there.
        remaining = IndexJob.objects.filter(pk__in=[job.pk for job in jobs])
        ours = list(remaining.order_by("pk"))
        if not ours:
            return 0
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
    return len(ours)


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
        has_strategy = agent.strategy != Agent.Strategy.NONE
        enqueue_reviews(thread for thread in own if has_strategy or thread.awaits_turns)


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
