"""Gives passages their vectors: in batches, newest first, each integration in turn.

A worker leases rows instead of locking them, so an erasure never waits for the model, and a
row that kills its worker is counted and set aside.
"""

import time
from datetime import timedelta

from django.db import connection, transaction
from django.db.models import Exists, F, OuterRef, Q, QuerySet, TextField
from django.db.models.functions import Coalesce, Substr
from django.utils import timezone
from pgvector import HalfVector

from agents_memory.models import Embedding, Heartbeat, Integration, Passage
from agents_memory.retrieval.embedders import Embedder, ModelUnavailable
from agents_memory.retrieval.provider import embedder, model_in_use

QUEUE = "embedding"
BATCH_ROWS = 64
WORK_SECONDS = 2
LEASE = timedelta(seconds=30)
MOST_ATTEMPTS = 3


def waiting(model: str) -> QuerySet[Embedding]:
    # Two ranges, where `<>` would do, let the index skip all that is done.
    return Embedding.objects.filter(Q(model__lt=model) | Q(model__gt=model)).exclude(
        failed_with=model
    )


def embed_for_a_while() -> bool:
    """Returns whether there may be more. Stops soon, so that the worker can be stopped."""
    model = model_in_use()
    try:
        engine = embedder(wait=WORK_SECONDS)
    except ModelUnavailable as error:
        _beat(problem=str(error) if model else None)
        return False
    assert model
    _beat(problem=None)
    deadline = time.monotonic() + WORK_SECONDS
    while time.monotonic() < deadline:
        behind = Integration.objects.filter(
            Exists(waiting(model).filter(integration=OuterRef("pk")))
        )
        if not sum(_embed_batch(engine, model, integration) for integration in behind):
            return False
    return True


def _beat(problem: str | None) -> None:
    Heartbeat.objects.bulk_create(
        [Heartbeat(queue=QUEUE, seen_at=timezone.now(), problem=problem)],
        update_conflicts=True,
        unique_fields=["queue"],
        update_fields=["seen_at", "problem"],
    )


def _embed_batch(engine: Embedder, model: str, integration: Integration) -> int:
    attempts = _lease(model, integration)
    passages = Passage.objects.filter(pk__in=attempts).annotate(
        text=Substr(
            Coalesce("turn__text", "fact__text", output_field=TextField()),
            F("start") + 1,
            F("stop") - F("start"),
        )
    )
    texts: dict[int, str] = dict(passages.values_list("pk", "text"))
    try:
        _store(engine, model, texts)
    except _Unembeddable:
        for passage, text in texts.items():  # find the culprit, and let the others through
            try:
                _store(engine, model, {passage: text})
            except _Unembeddable as error:
                _postpone(passage, model, attempts[passage], str(error))
    return len(attempts)


@transaction.atomic
def _lease(model: str, integration: Integration) -> dict[int, int]:
    """The passages taken, each with the number of this attempt."""
    now = timezone.now()
    due = (
        waiting(model)
        .filter(Q(retry_at=None) | Q(retry_at__lte=now), integration=integration)
        .select_for_update(skip_locked=True)
        .order_by("-at", "-passage_id")
        .values_list("pk", "attempts")
    )
    # Rows with no vector at all come before those that have another model's.
    rows = list(due.filter(model="")[:BATCH_ROWS]) or list(due[:BATCH_ROWS])
    # A row that has been tried goes alone, so that it cannot take others down with it.
    rows = [row for row in rows if not row[1]] or rows[:1]
    if rows and rows[0][1] >= MOST_ATTEMPTS:
        _postpone(rows[0][0], model, rows[0][1], "The worker stopped each time that it tried this.")
        return {}
    taken = {passage: attempts + 1 for passage, attempts in rows}
    Embedding.objects.filter(pk__in=taken).update(attempts=F("attempts") + 1, retry_at=now + LEASE)
    return taken


class _Unembeddable(Exception):
    pass


def _store(engine: Embedder, model: str, texts: dict[int, str]) -> None:
    if not texts:
        return
    try:
        vectors = engine.embed(list(texts.values()))
    except Exception as error:  # whatever the model's library raises
        raise _Unembeddable(f"{type(error).__name__}: {error}"[:500]) from error
    if not (abs(vectors) <= 1.01).all():
        raise _Unembeddable("The model gave a vector that is not a number.")
    with connection.cursor() as cursor:
        # An UPDATE cannot bring back a row that was erased meanwhile, and skipping the rows
        # that an erasure holds means that the two never deadlock.
        cursor.execute(
            """
            UPDATE search_embeddings
            SET vector = new.vector, model = %(model)s,
                attempts = 0, retry_at = NULL, failed_with = NULL, error = NULL
            FROM unnest(%(ids)s::bigint[], %(vectors)s::halfvec[]) AS new (id, vector)
            WHERE passage_id = new.id AND passage_id IN (
                SELECT passage_id FROM search_embeddings
                WHERE passage_id = ANY(%(ids)s::bigint[]) FOR UPDATE SKIP LOCKED
            )
            """,
            {
                "model": model,
                "ids": list(texts),
                "vectors": [HalfVector(v).to_text() for v in vectors],
            },
        )


def _postpone(passage: int, model: str, attempts: int, error: str) -> None:
    row = Embedding.objects.filter(pk=passage)
    if attempts >= MOST_ATTEMPTS:
        row.update(error=error, failed_with=model, attempts=0, retry_at=None)
    else:
        row.update(error=error, retry_at=timezone.now() + timedelta(seconds=attempts))
