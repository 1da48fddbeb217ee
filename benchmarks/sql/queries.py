"""A query from each module of hand-written SQL, beside what the ORM would need for it."""

import time
from collections.abc import Callable
from statistics import median

import numpy as np
from django.db import transaction
from django.db.models import Count, Max, Min, Q
from django.utils import timezone

from agents_memory.console import sql as console_sql
from agents_memory.conversations import sql as conversations_sql
from agents_memory.conversations.versions import list_versions
from agents_memory.facts.distillation import enqueue_history
from agents_memory.inspection import sql as inspection_sql
from agents_memory.models import (
    Agent,
    ApiKey,
    Bucket,
    Distillation,
    IndexJob,
    Passage,
    Thread,
    Turn,
    WithheldTurn,
)
from agents_memory.recall import sql as recall_sql
from agents_memory.search import sql as search_sql
from agents_memory.search.columns import read_passages
from agents_memory.search.postings import Postings
from agents_memory.tenancy import sql as tenancy_sql
from benchmarks.scale.generate import AGENT
from benchmarks.targets import Result

ROUNDS, SLOW_ROUNDS = 200, 5
PERSON = "ordinary-0@example.com"
Step = Callable[[], object]


def compare() -> list[Result]:
    agent, key = Agent.objects.get(name=AGENT), ApiKey.objects.get()
    thread = Thread.objects.select_related("agent").get(agent=agent, key="ordinary-0-0")
    long = Thread.objects.get(agent=agent, key="long")
    bucket = Bucket.objects.get(agent=agent, user=PERSON)
    ids = list(Passage.objects.filter(user=PERSON).values_list("pk", flat=True))
    whole = Passage.objects.select_related("thread", *Passage.Kind.values).defer("terms")
    return [
        _compare(
            "A key, with its integration and agent",
            lambda: tenancy_sql.find_key(key.digest, agent=AGENT),
            lambda: (
                ApiKey.objects.select_related("integration").get(digest=key.digest),
                Agent.objects.get(integration=key.integration_id, name=AGENT),
            ),
        ),
        _compare(
            "Appending a turn",
            lambda: _append_by_sql(thread, bucket),
            lambda: _append_by_orm(thread, bucket),
        ),
        _compare(
            "A caller's buckets and threads",
            lambda: recall_sql.read_history(agent, [PERSON], thread, project=None),
            lambda: _history_by_orm(agent, thread),
        ),
        _compare(
            "A person's passages, for ranking",
            lambda: read_passages(np.array(ids)),
            lambda: _passages_by_orm(ids),
        ),
        _compare(
            "The text of 40 hits",
            lambda: search_sql.hit_fields(ids[:40]),
            lambda: whole.in_bulk(ids[:40]),
        ),
        _compare(
            "A page of turns, with their secrets",
            lambda: console_sql.clipped_turns(long, range(1, 101), length=8300, focus=0, offset=0),
            lambda: _turns_by_orm(long),
        ),
        _compare(
            "The versions of a working memory",
            lambda: inspection_sql.kept_versions(thread),
            lambda: list_versions(thread),
        ),
        _compare(
            "Queueing a history for distillation",
            lambda: enqueue_history(agent),
            lambda: _enqueue_history_by_orm(agent),
            rounds=SLOW_ROUNDS,
        ),
    ]


def _compare(name: str, by_sql: Step, by_orm: Step, *, rounds: int = ROUNDS) -> Result:
    """The two take turns, so that a slow spell of the machine falls on both."""
    pairs = [(_milliseconds(by_sql), _milliseconds(by_orm)) for _ in range(rounds)]
    sql_times, orm_times = zip(*pairs, strict=True)
    return Result(name, median(sql_times), median(orm_times), "ms", at_most=0.67)


def _milliseconds(step: Step) -> float:
    with transaction.atomic():
        began = time.perf_counter()
        step()
        seconds = time.perf_counter() - began
        transaction.set_rollback(True)
    return 1000 * seconds


def _history_by_orm(agent: Agent, thread: Thread) -> None:
    threads = Thread.objects.filter(Q(agent=agent, user=PERSON) | Q(pk=thread.pk))
    threads.aggregate(Count("pk"), Max("turn_count"), Min("created_at"))
    list(WithheldTurn.objects.filter(thread__in=threads).values_list("turn"))
    list(Bucket.objects.filter(Q(agent=agent, scope="person", user=PERSON) | Q(thread=thread)))


def _passages_by_orm(ids: list[int]) -> None:
    ranked = ("pk", "kind", "turn", "fact", "thread", "seq", "at", "word_count", "role", "terms")
    terms = [row[-1] for row in Passage.objects.filter(pk__in=ids).values_list(*ranked)]
    Postings.parse(" ".join(terms), np.array([each.count("'") // 2 for each in terms]))


def _turns_by_orm(thread: Thread) -> None:
    turns = list(thread.turns.filter(seq__lte=100))
    list(Passage.objects.filter(turn__in=turns).values_list("turn", "stop", "secrets"))
    list(Distillation.objects.failed().filter(turn__in=turns).values_list("turn"))


def _append_by_sql(thread: Thread, bucket: Bucket) -> None:
    thread.turn_count += 1
    turn = {"seq": thread.turn_count, "role": "user", "text": "Hello.", "fingerprint": 0}
    is_stored = conversations_sql.append(
        thread, [turn], bucket_id=bucket.pk, title_before=thread.title, now=timezone.now()
    )
    assert is_stored
    thread.turn_count -= 1


def _append_by_orm(thread: Thread, bucket: Bucket) -> None:
    seq, now = thread.turn_count + 1, timezone.now()
    shared = {"integration_id": thread.integration_id, "agent_id": thread.agent_id, "at": now}
    Thread.objects.filter(pk=thread.pk, turn_count=seq - 1).update(turn_count=seq)
    Turn.objects.create(
        thread=thread, bucket=bucket, seq=seq, role="user", text="Hello.", fingerprint=0, **shared
    )
    IndexJob.objects.create(
        thread=thread, first_seq=seq, last_seq=seq, long_term=True, to_distil=1, **shared
    )


def _enqueue_history_by_orm(agent: Agent) -> None:
    turns = Turn.objects.visible().filter(thread__agent=agent, role="user", forgotten=None)
    jobs = [
        Distillation(turn_id=pk, integration_id=agent.integration_id, at=at)
        for pk, at in turns.values_list("pk", "at")
    ]
    Distillation.objects.bulk_create(jobs, batch_size=2000, ignore_conflicts=True)
