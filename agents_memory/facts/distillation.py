"""Queues a person's turns, has the distiller read them, and stores what it finds."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import asdict
from datetime import timedelta
from functools import cache, partial
from zoneinfo import ZoneInfo

from django.conf import settings
from django.db import connection, transaction
from django.db.models import Q, QuerySet
from django.db.models.functions import Right
from django.utils import timezone

from agents_memory.common import sql
from agents_memory.facts.distillers.claim import Claim, Distiller, Exchange
from agents_memory.facts.distillers.secrets import reveals_secret
from agents_memory.facts.replay import chain_key, replay
from agents_memory.jobs.runner import Batch, LanguageQueue
from agents_memory.jobs.wakeup import wake_workers
from agents_memory.models import Agent, Distillation, Forgotten, Statement, Thread, Turn
from agents_memory.search.provider import default_embedder
from agents_memory.summaries.invalidation import all_days, queue_days
from agents_memory.tenancy.buckets import lock_buckets

# How long a last turn waits for its reply before it is read without one.
REPLY_WAIT = timedelta(seconds=8)
CONTEXT_CHARACTERS = 2000
_COMPARED = (*Statement.FIELDS, "quote", "retracts", "traits")
_ANSWERED = """
    UPDATE distillations SET retry_at = NULL WHERE attempts = 0 AND turn_id = ANY(ARRAY(
        SELECT (SELECT id FROM agent_turns WHERE thread_id = reply.thread AND seq = reply.seq - 1)
        FROM unnest(%s::bigint[], %s::int[]) AS reply (thread, seq)
    ))
"""


def queue_turns(turns: Sequence[Turn]) -> None:
    """In order within each thread. The threads must be locked."""
    replies = [turn for turn in turns if turn.role == Turn.Role.ASSISTANT]
    replied = {turn.thread_id: turn.seq for turn in replies}
    sql.rows(
        _ANSWERED, [sql.array(t.thread_id for t in replies), sql.array(t.seq for t in replies)]
    )
    Distillation.objects.bulk_create(
        (
            Distillation(
                integration_id=turn.integration_id,
                turn_id=turn.pk,  # the turn itself would make a cycle, which keeps its text alive
                at=turn.at,
                retry_at=None
                if turn.seq < replied.get(turn.thread_id, 0) or turn.marked_unanswered
                else turn.stored_at + REPLY_WAIT,
            )
            for turn in turns
            if turn.role == Turn.Role.USER
        ),
        ignore_conflicts=True,
    )
    wake_workers(DISTILLATION.name)


def queue_history(agent: Agent) -> int:
    """Has every turn of the agent's people read again. Facts that come out the same stay."""
    with connection.cursor() as cursor:
        cursor.execute(
            """
            INSERT INTO distillations (turn_id, integration_id, at, queued_at, attempts)
            SELECT turn.id, turn.integration_id, turn.at, now(), 0
            FROM agent_threads thread JOIN agent_turns turn ON turn.thread_id = thread.id
            WHERE thread.agent_id = %s AND thread.erasure_id IS NULL AND turn.role = 'user'
                AND NOT EXISTS (SELECT FROM forgotten_turns WHERE turn_id = turn.id)
            FOR KEY SHARE OF turn SKIP LOCKED
            ON CONFLICT (turn_id) DO UPDATE SET failed_with = NULL, error = NULL
            """,
            [agent.pk],
        )
        wake_workers(DISTILLATION.name)
        queue_days(all_days(agent))
        return int(cursor.rowcount)


class DistillationQueue(LanguageQueue[Distillation]):
    name = "distillation"
    table = Distillation
    local_batch_rows = 24

    def undone(self) -> QuerySet[Distillation]:
        return Distillation.objects.filter(turn__agent__long_term=True, turn__thread__erasure=None)

    def in_order(self, due: QuerySet[Distillation]) -> list[QuerySet[Distillation]]:
        # Oldest first means the least replaying, but live turns must not wait for an import.
        oldest = due.order_by("at", "turn_id")
        return [oldest.filter(at__gte=timezone.now() - timedelta(hours=1)), oldest]

    def processor(self) -> Callable[[Batch], None]:
        return partial(self._distil, _distiller())

    def _distil(self, distiller: Distiller, batch: Batch) -> None:
        turns = list(Turn.objects.filter(pk__in=batch).select_related("agent", "bucket"))
        found: dict[int, dict[Turn, list[Claim]]] = defaultdict(dict)
        for turn, exchange in zip(turns, _exchanges(turns), strict=True):
            with self.attempting(turn.pk, batch[turn.pk]):
                claims = distiller.distil(exchange)
                found[turn.bucket_id][turn] = [c for c in claims if not reveals_secret(c, exchange)]
        for bucket, claims_by_turn in found.items():
            _store(bucket, claims_by_turn)


@cache
def _distiller() -> Distiller:
    # Imported here because only workers need them, and they are heavy.
    if settings.MEMORY_LLM_URL:
        from agents_memory.common.llm import configured_llm
        from agents_memory.facts.distillers.llm import LlmDistiller

        return LlmDistiller(configured_llm())
    from agents_memory.facts.distillers.local import LocalDistiller

    return LocalDistiller(default_embedder())


def _exchanges(turns: list[Turn]) -> list[Exchange]:
    beside = Q(pk__in=[])
    for turn in turns:
        # Words from another bucket's turns must not reach this one's facts.
        beside |= Q(thread=turn.thread_id, bucket=turn.bucket_id, seq=turn.seq - 1)
    replies = Turn.objects.filter(beside, role=Turn.Role.ASSISTANT)
    rows = replies.values_list("thread", "seq", Right("text", CONTEXT_CHARACTERS))
    texts = {(thread, seq): text for thread, seq, text in rows}
    return [
        Exchange(
            said=turn.text,
            at=turn.at.astimezone(ZoneInfo(turn.agent.time_zone)),
            asked=texts.get((turn.thread_id, turn.seq - 1), ""),
        )
        for turn in turns
    ]


@transaction.atomic
def _store(bucket: int, claims_by_turn: dict[Turn, list[Claim]]) -> None:
    wanted = Thread.objects.filter(pk__in={turn.thread_id for turn in claims_by_turn})
    wanted = wanted.filter(erasure=None)
    threads = {t.pk: t for t in wanted.select_for_update(no_key=True).order_by("pk")}
    lock_buckets(pk=bucket)
    # Under these locks, a turn that was erased or forgotten meanwhile is seen to be.
    queued = Distillation.objects.filter(
        turn__in=[t for t in claims_by_turn if t.thread_id in threads]
    )
    due = set(queued.values_list("turn", flat=True))
    due -= set(Forgotten.objects.filter(turn__in=due).values_list("turn", flat=True))
    stored = defaultdict(list)
    for statement in Statement.objects.filter(turn__in=due, origin=Statement.Origin.DISTILLED):
        stored[statement.turn_id].append(statement)

    removed, added = [], []
    for turn in (turn for turn in claims_by_turn if turn.pk in due):
        old = stored[turn.pk]
        new = [_statement(threads[turn.thread_id], turn, claim) for claim in claims_by_turn[turn]]
        if list(map(_essence, old)) != list(map(_essence, new)):
            kept = {statement.text: (statement.fact_id, statement.is_pinned) for statement in old}
            for statement in new:
                statement.fact_id, statement.is_pinned = kept.get(statement.text, (None, False))
            removed += old
            added += new
    Statement.objects.filter(pk__in=[statement.pk for statement in removed]).delete()
    replay([*removed, *Statement.objects.bulk_create(added)])
    queued.delete()


def _essence(statement: Statement) -> list[object]:
    return [getattr(statement, field) for field in _COMPARED]


def _statement(thread: Thread, turn: Turn, claim: Claim) -> Statement:
    bucket = turn.bucket
    user = None if bucket.thread_id else thread.user
    # People who share a bucket share "the budget", and a project's people share "we".
    is_common = claim.concerns == "nobody" or (claim.concerns == "group" and bool(bucket.project))
    speaker = (bucket.project if is_common else None) or user or "the person"
    whose = (user or thread.pk) if bucket.is_shared and not is_common else None

    def named(entity: str) -> str:
        return (
            speaker
            if entity == "I"
            else f"{speaker}'s {entity[3:]}"
            if entity.startswith("my ")
            else entity
        )

    wants_entities = turn.agent.distillation == Agent.Distillation.GRAPH
    return Statement(
        integration_id=turn.integration_id,
        agent_id=turn.agent_id,
        bucket_id=bucket.pk,
        chain=chain_key(Statement.Origin.DISTILLED.value, whose),
        user=user,
        project=thread.project,
        origin=Statement.Origin.DISTILLED,
        text=claim.text,
        subject=named(claim.subject),
        relation=claim.relation,
        value=claim.value,
        entities=list(map(named, claim.entities)) if wants_entities else [],
        expires_at=claim.expires_at,
        thread=thread,
        turn=turn,
        quote=claim.quote,
        at=turn.at,
        retracts=claim.retracts,
        traits=asdict(claim.traits),
        vector=claim.vector,
    )


DISTILLATION = DistillationQueue()
