"""The distillation queue's work: turns become statements, and statements are linked."""

import time
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import Future
from functools import partial
from itertools import groupby
from typing import TypeVar

from agents_memory.common import sql
from agents_memory.facts.engines import Engine, load_engine
from agents_memory.facts.exchanges import ExchangeToRead, exchanges_of
from agents_memory.facts.replay import delete_statements, replay
from agents_memory.facts.screening import screen
from agents_memory.facts.statements import distilled_statement
from agents_memory.jobs.batch import Batch
from agents_memory.jobs.enqueue import enqueue_digests
from agents_memory.jobs.runner import WORK_SECONDS
from agents_memory.jobs.wakeup import wake_workers
from agents_memory.models import (
    Agent,
    Distillation,
    Statement,
    StatementLink,
    Thread,
    Tombstone,
    Turn,
    WithheldTurn,
)
from agents_memory.summaries.invalidation import all_days
from agents_memory.tenancy.buckets import lock_buckets
from agents_memory.tenancy.hashes import statement_hash

T = TypeVar("T")
StatementsByTurn = dict[Turn, list[Statement]]

STATEMENTS_AT_ONCE = 10
_COMPARED = (*Statement.FIELDS, "speaker", "quote", "at", "retracts", "traits")
# Through the ORM, a long history would keep the operator's request waiting for many times as long.
# A reply is read with the person's turn before it, and needs no job of its own.
_ENQUEUE_HISTORY = """
    INSERT INTO distillations (turn_id, integration_id, at, queued_at, attempts)
    SELECT turn.id, turn.integration_id, turn.at, now(), 0
    FROM agent_threads thread JOIN agent_turns turn ON turn.thread_id = thread.id
    WHERE thread.agent_id = %s AND thread.erasure_id IS NULL
        AND NOT EXISTS (SELECT FROM forgotten_turns WHERE turn_id = turn.id)
        AND (turn.role = 'user' OR NOT EXISTS (
            SELECT FROM agent_turns
            WHERE thread_id = thread.id AND seq = turn.seq - 1 AND role = 'user'
        ))
    FOR KEY SHARE OF turn SKIP LOCKED
    ON CONFLICT (turn_id) DO UPDATE SET failed_with = NULL, error = NULL
"""


def distil(batch: Batch[Distillation]) -> None:
    engine = load_engine()
    jobs = batch.jobs.select_related(
        "turn__integration", "turn__agent", "turn__bucket", "turn__thread", "statement__bucket"
    ).order_by("at", "turn_id")
    _distil_turns(batch, engine, {job.pk: job.turn for job in jobs if job.turn})
    _link_statements(batch, engine, {job.pk: job.statement for job in jobs if job.statement})


def distil_history_again(agent: Agent) -> None:
    """Has every turn of the agent read again. Facts that come out the same stay."""
    enqueue_history(agent)
    enqueue_digests(all_days(agent))


def enqueue_history(agent: Agent) -> None:
    sql.rows(_ENQUEUE_HISTORY, [agent.pk], is_prepared=False)
    wake_workers(Distillation)


def _results(
    batch: Batch[Distillation], engine: Engine, work: Mapping[int, Callable[[], T]]
) -> Iterator[tuple[int, T]]:
    """Of each job that succeeds, in order. The later ones are worked on while the caller stores.

    What there is no time for is handed back, so that other integrations get their turn.
    """
    deadline = time.monotonic() + WORK_SECONDS
    left = deque(work)
    begun: deque[tuple[int, Future[T]]] = deque()

    def begin(count: int) -> None:
        for _ in range(min(count, len(left))):
            job = left.popleft()
            begun.append((job, engine.threads.submit(work[job])))

    begin(engine.jobs_ahead)
    while begun:
        job, future = begun.popleft()
        results = []
        with batch.attempting(job):
            results.append((job, future.result()))
        if time.monotonic() < deadline:
            begin(1)
        yield from results
    batch.release(*left)


def _distil_turns(batch: Batch[Distillation], engine: Engine, turns: dict[int, Turn]) -> None:
    withheld = set(
        WithheldTurn.objects.filter(turn__in=turns.values()).values_list("turn", flat=True)
    )
    batch.jobs.filter(turn__in=withheld).delete()
    turns = {job: turn for job, turn in turns.items() if turn.pk not in withheld}
    # Fewer, if they are long.
    exchanges = dict(zip(turns, exchanges_of(list(turns.values())), strict=False))
    batch.release(*turns.keys() - exchanges.keys())
    work = {
        job: partial(_statements, engine, exchanges[job])
        for job in sorted(exchanges, key=lambda job: turns[job].bucket_id)
    }
    for bucket_id, by_job in _in_portions(_results(batch, engine, work), turns):
        engine.prepare([new for each in by_job.values() for own in each.values() for new in own])
        with batch.storing(*by_job):
            _store(engine, bucket_id, by_job)


def _in_portions(
    results: Iterable[tuple[int, StatementsByTurn]], turns: Mapping[int, Turn]
) -> Iterator[tuple[int, dict[int, StatementsByTurn]]]:
    """Each is of one bucket, and small enough to be linked while that is locked."""
    for bucket_id, own in groupby(results, lambda result: turns[result[0]].bucket_id):
        portion, count = {}, 0
        for job, by_turn in own:
            portion[job] = by_turn
            count += sum(map(len, by_turn.values()))
            if count >= STATEMENTS_AT_ONCE:
                yield bucket_id, portion
                portion, count = {}, 0
        if portion:
            yield bucket_id, portion


def _statements(engine: Engine, to_read: ExchangeToRead) -> StatementsByTurn:
    exchange = to_read.exchange
    agent, bucket = to_read.turns[0].agent, to_read.turns[0].bucket
    claims = engine.distil(exchange)
    screened = screen(exchange, claims, agent.excluded_topics, is_shared=bucket.is_shared)
    return {
        turn: [distilled_statement(turn, claim) for claim in own]
        for turn, own in zip(to_read.turns, screened, strict=True)
    }


def _store(engine: Engine, bucket_id: int, by_job: dict[int, StatementsByTurn]) -> None:
    read = [turn for each in by_job.values() for turn in each]
    visible = Thread.objects.visible().filter(pk__in={turn.thread_id for turn in read})
    threads = list(visible.select_for_update(no_key=True).order_by("pk"))
    lock_buckets(pk=bucket_id)
    # Under these locks, a turn that was erased or withheld meanwhile is seen to be.
    jobs = Distillation.objects.filter(pk__in=by_job, turn__thread__in=threads)
    withheld = set(WithheldTurn.objects.filter(turn__in=read).values_list("turn", flat=True))
    due: StatementsByTurn = {}
    for job, turn_id in jobs.values_list("pk", "turn"):
        if turn_id not in withheld:
            due |= {t: new for t, new in by_job[job].items() if t.pk not in withheld}
    forgotten = _forgotten_among([new for own in due.values() for new in own])
    due = {turn: [new for new in own if id(new) not in forgotten] for turn, own in due.items()}
    stored = defaultdict(list)
    for statement in Statement.objects.filter(turn__in=due, origin=Statement.Origin.DISTILLED):
        stored[statement.turn_id].append(statement)

    removed, added = [], []
    for turn, new in due.items():
        old = stored[turn.pk]
        if _contents(old) != _contents(new):
            removed += _hand_over(old, new)
            added += new
    jobs.delete()
    changes = set()
    if removed:
        changes = delete_statements(Statement.objects.filter(pk__in=[each.pk for each in removed]))
    Statement.objects.bulk_create(added)
    replay([*changes, *added, *_save_links(engine.link_new(added))])


def _forgotten_among(statements: list[Statement]) -> set[int]:
    """Their `id()`s. A forgotten fact's turn is usually withheld, but may have been spared."""
    by_hash = {
        statement_hash(turn.integration, turn.thread.key_hash, turn.seq, each.text): (each, turn)
        for each in statements
        if (turn := each.turn)
    }
    found = Tombstone.objects.filter(subject__in=by_hash).values_list("subject", "erasure__at")
    return {id(by_hash[subject][0]) for subject, at in found if by_hash[subject][1].stored_at < at}


def _contents(statements: list[Statement]) -> list[list[object]]:
    return [[getattr(statement, field) for field in _COMPARED] for statement in statements]


def _hand_over(old: list[Statement], new: list[Statement]) -> list[Statement]:
    """Passes facts, pins and marks on to a turn's new statements. Returns the old ones that may go.

    One that is pinned, rejected or kept stays if no new one says the same.
    """
    leaving, old_texts = [], {each.text for each in old}
    for earlier in old:
        same = [each for each in new if each.text == earlier.text]
        reworded = [each for each in new if each.text not in old_texts and _is_alike(each, earlier)]
        for statement in same:
            statement.fact_id, statement.reviewed_at = earlier.fact_id, earlier.reviewed_at
            statement.approved_at = earlier.approved_at
        for statement in same or reworded:
            statement.is_pinned |= earlier.is_pinned
            statement.rejected_at = statement.rejected_at or earlier.rejected_at
            statement.kept_at = statement.kept_at or earlier.kept_at
        if same or reworded or not (earlier.is_pinned or earlier.rejected_at or earlier.kept_at):
            leaving.append(earlier)
    return leaving


def _is_alike(new: Statement, old: Statement) -> bool:
    ours, theirs = new.quote or "", old.quote or ""
    has_same_value = bool(new.value) and (new.relation, new.value) == (old.relation, old.value)
    return not new.traits.get("tentative") and (ours in theirs or theirs in ours or has_same_value)


def _link_statements(
    batch: Batch[Distillation], engine: Engine, statements: dict[int, Statement]
) -> None:
    work, deadline = {}, time.monotonic() + WORK_SECONDS
    job_of = {statement: job for job, statement in statements.items()}
    for statement, compare in engine.comparisons(list(job_of)):
        work[job_of[statement]] = compare
        if time.monotonic() > deadline:
            break
    batch.release(*statements.keys() - work.keys())
    for job, links in _results(batch, engine, work):
        with batch.storing(job):
            lock_buckets(pk=statements[job].bucket_id)
            ends = {end for link in links for end in (link.earlier_id, link.later_id)}
            remaining = set(Statement.objects.filter(pk__in=ends).values_list("pk", flat=True))
            links = [link for link in links if {link.earlier_id, link.later_id} <= remaining]
            replay(_save_links(links))
            Distillation.objects.filter(pk=job).delete()


def _save_links(links: list[StatementLink]) -> list[Statement]:
    """Returns the statements that are then to be replayed."""
    StatementLink.objects.bulk_create(links, ignore_conflicts=True, batch_size=1000)
    return [link.later for link in links if link.later.bucket_id == link.earlier.bucket_id]
