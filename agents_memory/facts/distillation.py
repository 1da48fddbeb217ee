"""Has the distiller read a person's turns, and stores what it finds as statements."""

from collections import defaultdict
from dataclasses import asdict
from functools import cache
from zoneinfo import ZoneInfo

from django.conf import settings
from django.db import transaction
from django.db.models import Q
from django.db.models.functions import Right

from agents_memory.common import sql
from agents_memory.facts.distillers.claim import Claim, Distiller, Exchange
from agents_memory.facts.distillers.secrets import reveals_secret
from agents_memory.facts.replay import chain_key, replay
from agents_memory.jobs.batch import Batch
from agents_memory.jobs.enqueue import enqueue_digests
from agents_memory.jobs.wakeup import wake_workers
from agents_memory.models import Agent, Distillation, Statement, Thread, Turn, WithheldTurn
from agents_memory.search.provider import default_embedder
from agents_memory.summaries.invalidation import all_days
from agents_memory.tenancy.buckets import lock_buckets

CONTEXT_CHARACTERS = 2000
_COMPARED = (*Statement.FIELDS, "quote", "retracts", "traits")
# Through the ORM, a long history would keep the operator's request waiting for many times as long.
_ENQUEUE_HISTORY = """
    INSERT INTO distillations (turn_id, integration_id, at, queued_at, attempts)
    SELECT turn.id, turn.integration_id, turn.at, now(), 0
    FROM agent_threads thread JOIN agent_turns turn ON turn.thread_id = thread.id
    WHERE thread.agent_id = %s AND thread.erasure_id IS NULL AND turn.role = 'user'
        AND NOT EXISTS (SELECT FROM forgotten_turns WHERE turn_id = turn.id)
    FOR KEY SHARE OF turn SKIP LOCKED
    ON CONFLICT (turn_id) DO UPDATE SET failed_with = NULL, error = NULL
"""


def distil_turns(batch: Batch[Distillation]) -> None:
    distiller = load_distiller()
    turns = list(Turn.objects.filter(pk__in=batch.ids).select_related("agent", "bucket"))
    by_bucket: dict[int, dict[Turn, list[Claim]]] = defaultdict(dict)
    for turn, exchange in zip(turns, _exchanges(turns), strict=True):
        with batch.attempting(turn.pk):
            claims = distiller.distil(exchange)
            by_bucket[turn.bucket_id][turn] = [c for c in claims if not reveals_secret(c, exchange)]
    for bucket_id, claims_by_turn in by_bucket.items():
        _store(bucket_id, claims_by_turn)


def distil_history_again(agent: Agent) -> None:
    """Has every turn of the agent's people read again. Facts that come out the same stay."""
    enqueue_history(agent)
    enqueue_digests(all_days(agent))


def enqueue_history(agent: Agent) -> None:
    sql.rows(_ENQUEUE_HISTORY, [agent.pk], is_prepared=False)
    wake_workers(Distillation)


@cache
def load_distiller() -> Distiller:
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
def _store(bucket_id: int, claims_by_turn: dict[Turn, list[Claim]]) -> None:
    visible = Thread.objects.visible().filter(pk__in={turn.thread_id for turn in claims_by_turn})
    threads = {t.pk: t for t in visible.select_for_update(no_key=True).order_by("pk")}
    lock_buckets(pk=bucket_id)
    # Under these locks, a turn that was erased or withheld meanwhile is seen to be.
    jobs = Distillation.objects.filter(
        turn__in=[turn for turn in claims_by_turn if turn.thread_id in threads]
    )
    due = set(jobs.values_list("turn", flat=True))
    due -= set(WithheldTurn.objects.filter(turn__in=due).values_list("turn", flat=True))
    stored = defaultdict(list)
    for statement in Statement.objects.filter(turn__in=due, origin=Statement.Origin.DISTILLED):
        stored[statement.turn_id].append(statement)

    removed, added = [], []
    for turn, claims in claims_by_turn.items():
        if turn.pk not in due:
            continue
        old = stored[turn.pk]
        new = [_statement(threads[turn.thread_id], turn, claim) for claim in claims]
        if _contents(old) != _contents(new):
            _keep_facts_and_pins(old, new)
            removed += old
            added += new
    Statement.objects.filter(pk__in=[statement.pk for statement in removed]).delete()
    replay([*removed, *Statement.objects.bulk_create(added)])
    jobs.delete()


def _contents(statements: list[Statement]) -> list[list[object]]:
    return [[getattr(statement, field) for field in _COMPARED] for statement in statements]


def _keep_facts_and_pins(old: list[Statement], new: list[Statement]) -> None:
    """Of the statements whose text is the same as before."""
    old_by_text = {statement.text: statement for statement in old}
    for statement in new:
        if earlier := old_by_text.get(statement.text):
            statement.fact_id, statement.is_pinned = earlier.fact_id, earlier.is_pinned


def _statement(thread: Thread, turn: Turn, claim: Claim) -> Statement:
    bucket = turn.bucket
    user = None if bucket.thread_id else thread.user
    # People who share a bucket share "the budget", and a project's people share "we".
    is_common = claim.concerns == "nobody" or (claim.concerns == "group" and bool(bucket.project))
    speaker = user or "the person"
    if is_common and bucket.project:
        speaker = bucket.project
    whose = None
    if bucket.is_shared and not is_common:
        whose = user or thread.pk

    def named(entity: str) -> str:
        if entity == "I":
            return speaker
        if entity.startswith("my "):
            return f"{speaker}'s {entity.removeprefix('my ')}"
        return entity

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
