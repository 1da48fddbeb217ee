"""Every queue, in the order in which a turn meets them."""

from datetime import timedelta
from typing import Any

from django.conf import settings
from django.db.models import Count, Exists, OuterRef, Q, QuerySet, Sum
from django.utils import timezone

from agents_memory.facts.distillation import distil
from agents_memory.facts.engines import load_engine
from agents_memory.inspection.review import review_threads
from agents_memory.jobs.queue import LEASE_SECONDS, Queue
from agents_memory.models import (
    Agent,
    Distillation,
    Embedding,
    IndexJob,
    Purge,
    Review,
    SummaryJob,
    Upload,
    WaitingSpan,
)
from agents_memory.privacy.purge import continue_purges
from agents_memory.search.embedding import count_texts, embed_passages
from agents_memory.search.indexing import count_turns, index_turns
from agents_memory.search.provider import embedder
from agents_memory.summaries.writing import write_summaries
from agents_memory.traces.receiving import settle_waiting_spans
from agents_memory.transfer.uploads import import_uploads


def _language_work(*, local_batch_size: int, llm_batch_size: int = 1) -> dict[str, Any]:
    """For work that the LLM does if one is set, and that takes our own cores if not."""
    if settings.MEMORY_LLM_URL:
        # A request may be made twice, and a batch may hold a round of turns and one of statements.
        lease_seconds = LEASE_SECONDS + 4 * settings.MEMORY_LLM_TIMEOUT
        return {"batch_size": llm_batch_size, "lease_seconds": lease_seconds}
    # To be found at all matters more than to be distilled.
    return {"batch_size": local_batch_size, "gives_way_to": Embedding}


def _last_hour_then_oldest(due: QuerySet[Distillation]) -> list[QuerySet[Distillation]]:
    # Oldest first means the least replaying, but live turns must not wait for an import.
    oldest = due.order_by("at", "turn_id")
    return [oldest.filter(at__gte=timezone.now() - timedelta(hours=1)), oldest]


def _missing_vectors_then_outdated(due: QuerySet[Embedding]) -> list[QuerySet[Embedding]]:
    newest = due.order_by("-at", "-passage_id")
    return [newest.filter(model=""), newest]


_NEEDS_A_FOLD = Q(
    ~Exists(SummaryJob.objects.filter(thread=OuterRef("thread"))),
    agent__strategy__in=Agent.SUMMARISING,
)

_DECLARED: list[Queue[Any]] = [
    Queue(table=WaitingSpan, process=settle_waiting_spans, batch_size=20, counts_as_waiting=False),
    Queue(
        table=IndexJob,
        process=index_turns,
        order=lambda due: [due.order_by("id")],
        batch_size=50,
        count=count_turns,
        counts_as_waiting=False,  # it is in the later queues' `upcoming`
    ),
    Queue(
        table=Distillation,
        process=distil,
        order=_last_hour_then_oldest,
        prepare=load_engine,
        upcoming=Sum("to_distil", filter=Q(agent__long_term=True), default=0),
        **_language_work(local_batch_size=96, llm_batch_size=settings.MEMORY_LLM_CONCURRENCY),
    ),
    Queue(
        table=SummaryJob,
        process=write_summaries,
        # A fold's time is now and a digest's is its day, so live conversations come first.
        order=lambda due: [due.order_by("-at", "-id")],
        upcoming=Count("thread", distinct=True, filter=Q(long_term=True) | _NEEDS_A_FOLD),
        **_language_work(local_batch_size=16),
    ),
    Queue(
        table=Embedding,
        process=embed_passages,
        order=_missing_vectors_then_outdated,
        # The cores idle between batches, but an endpoint's must end within its lease.
        batch_size=96 if settings.MEMORY_EMBEDDING_URL else 256,
        prepare=embedder,
        count=count_texts,
        upcoming=Sum(IndexJob.SIZE, default=0),
    ),
    Queue(table=Purge, process=continue_purges, lease_seconds=10),
    Queue(
        table=Review,
        process=review_threads,
        order=lambda due: [due.order_by("-at")],
        batch_size=8,
        counts_as_waiting=False,  # no agent waits for one
    ),
    Queue(
        table=Upload,
        process=import_uploads,
        order=lambda due: [due.order_by("queued_at")],
        counts_as_waiting=False,
        page="Import",
    ),
]
QUEUES = {queue.name: queue for queue in _DECLARED}
