"""Indexes new turns, and queues them for distillation, summaries and embedding.

An append only notes that this is to be done, which keeps it to one statement. A worker follows
within moments, and a search that gets there first does it itself.
"""

import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence

from django.db import transaction
from django.db.models import Count, Exists, F, OuterRef, Q, QuerySet, Sum

from agents_memory.common import sql
from agents_memory.facts.distillation import queue_turns
from agents_memory.jobs.enqueue import queue_reviews
from agents_memory.jobs.runner import Batch, Queue
from agents_memory.models import Agent, Bucket, Filing, Integration, SummaryJob, Thread, Turn
from agents_memory.search.passages import passages_of_turn, store_passages
from agents_memory.summaries.invalidation import queue_days, queue_folds

# In one transaction, during which appends to their threads wait.
TURNS_AT_ONCE = 300
_TURNS = f"""
    SELECT {sql.columns(Turn, "turn")}, filing.id FROM filings filing, LATERAL (
        SELECT * FROM agent_turns WHERE thread_id = filing.thread_id
            AND seq BETWEEN filing.first_seq AND filing.last_seq ORDER BY seq
    ) turn WHERE filing.id = ANY(%s::bigint[]) ORDER BY filing.id, turn.seq
"""
_SIZE = F("last_seq") - F("first_seq") + 1
_NEEDS_A_FOLD = Q(
    ~Exists(SummaryJob.objects.filter(thread=OuterRef("thread"))),
    agent__strategy__in=Agent.SUMMARISING,
)
# How much work each later queue is about to get.
_COMING = {
    "embedding": Sum(_SIZE, default=0),
    "distillation": Sum("to_distil", filter=Q(agent__long_term=True), default=0),
    "summary": Count("thread", distinct=True, filter=Q(long_term=True) | _NEEDS_A_FOLD),
}


def file_now(
    agent: Agent, *, user: str | None, thread: Thread | None = None, seconds: float
) -> bool:
    """What waits of this person and thread or, with neither, of the agent. Newest first.

    Returns whether that was all done in time.
    """
    deadline = time.monotonic() + seconds
    where = "agent_id = %(agent)s"
    if user or thread:
        where = f"({where} AND user_id = %(user)s OR thread_id = %(thread)s)"
    values = {"agent": agent.pk, "user": user, "thread": thread and thread.pk}
    waiting = sql.select(Filing, f"{where} AND failed_with IS NULL", values)
    for filings in _in_portions(sorted(waiting, key=lambda filing: -filing.pk)):
        if time.monotonic() > deadline:
            return False
        _file(filings)
    return True


def file_thread(thread: Thread) -> None:
    _file(sql.select(Filing, "thread_id = %s", [thread.pk]))


def work_in_filing(integration: Integration, queue: str) -> int:
    if queue not in _COMING:
        return 0
    waiting = FILING.waiting().filter(integration=integration)
    return int(waiting.aggregate(coming=_COMING[queue])["coming"])


def _in_portions(filings: Iterable[Filing]) -> Iterator[list[Filing]]:
    portion: list[Filing] = []
    for filing in filings:
        if portion and sum(each.size for each in portion) + filing.size > TURNS_AT_ONCE:
            yield portion
            portion = []
        portion.append(filing)
    if portion:
        yield portion


def _file(filings: Sequence[Filing]) -> None:
    ids = sql.array(filing.pk for filing in filings)
    turns = [(row[-1], *sql.instances(row, Turn)) for row in sql.rows(_TURNS, [ids])]
    passages = {turn.pk: passages_of_turn(turn) for _, turn in turns}
    with transaction.atomic():
        locked = "id = ANY(%s::bigint[]) ORDER BY id FOR NO KEY UPDATE"
        named = [sql.array(filing.thread_id for filing in filings)]
        threads = {thread.pk: thread for thread in sql.select(Thread, locked, named)}
        # Under these locks, what was erased or filed by another meanwhile is no longer there.
        taken = "DELETE FROM filings WHERE id = ANY(%s::bigint[]) RETURNING id, long_term"
        long_term = dict(sql.rows(taken, [ids]))
        ours = [turn for filing, turn in turns if filing in long_term]
        store_passages(
            [
                passage | {"user_id": threads[turn.thread_id].user}
                for turn in ours
                for passage in passages[turn.pk]
            ]
        )
        if ours:
            remembered = [turn for filing, turn in turns if long_term.get(filing)]
            _queue([threads[pk] for pk in sorted({t.thread_id for t in ours})], remembered)


def _queue(threads: list[Thread], remembered: list[Turn]) -> None:
    named = [sql.array(thread.agent_id for thread in threads)]
    agents = {agent.pk: agent for agent in sql.select(Agent, "id = ANY(%s::bigint[])", named)}
    by_agent = defaultdict(list)
    for thread in threads:
        by_agent[thread.agent_id].append(thread)
    for pk, own in by_agent.items():
        queue_folds(agents[pk], own)
        if agents[pk].strategy != Agent.Strategy.NONE:
            queue_reviews(own)
    if not remembered:
        return
    queue_turns(remembered)
    buckets = Bucket.objects.filter(pk__in={turn.bucket_id for turn in remembered})
    private = set(buckets.filter(scope__in=Bucket.PRIVATE_SCOPES).values_list("pk", flat=True))
    queue_days(
        (turn.bucket_id, agents[turn.agent_id].day_of(turn.at), agents[turn.agent_id])
        for turn in remembered
        if turn.bucket_id in private
    )


class FilingQueue(Queue[Filing]):
    name = "filing"
    table = Filing
    batch_rows = 50

    def in_order(self, due: QuerySet[Filing]) -> list[QuerySet[Filing]]:
        return [due.order_by("id")]

    def count(self, rows: QuerySet[Filing]) -> int:
        """In turns."""
        return int(rows.aggregate(turns=Sum(_SIZE, default=0))["turns"])

    def processor(self) -> Callable[[Batch], None]:
        return self._work_through

    def _work_through(self, batch: Batch) -> None:
        portions = _in_portions(Filing.objects.filter(pk__in=batch).order_by("id"))
        first = next(portions, [])
        # The rest are handed back, so that large appends do not keep other integrations waiting.
        rest = [filing.pk for portion in portions for filing in portion]
        Filing.objects.filter(pk__in=rest).update(attempts=0, retry_at=None)
        if first:
            with self.attempting(first[0].pk, batch[first[0].pk]):
                _file(first)


FILING = FilingQueue()
