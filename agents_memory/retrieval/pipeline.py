"""What the workers have yet to do for an integration, and what holds them up."""

from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property

from django.db.models import Count, QuerySet
from django.utils import timezone

from agents_memory.models import Embedding, Heartbeat, Integration
from agents_memory.retrieval.backfill import QUEUE, waiting
from agents_memory.retrieval.embedders import ModelUnavailable
from agents_memory.retrieval.provider import embedder, model_in_use
from agents_memory.wakeup import wake_workers

SILENCE = timedelta(seconds=30)
MODEL_WAIT_SECONDS = 4


def awaiting_vector() -> QuerySet[Embedding]:
    model = model_in_use()
    return waiting(model) if model else Embedding.objects.none()


def count_texts(rows: QuerySet[Embedding]) -> int:
    """In turns and facts, however many passages each was cut into."""
    counts = rows.aggregate(
        turns=Count("passage__turn", distinct=True), facts=Count("passage__fact", distinct=True)
    )
    return sum(counts.values())


@dataclass
class Pipeline:
    integration: Integration

    @property
    def model(self) -> str | None:
        return model_in_use()

    @cached_property
    def pending(self) -> int:
        return count_texts(awaiting_vector().filter(integration=self.integration))

    @property
    def failures(self) -> QuerySet[Embedding]:
        if self.model is None:
            return Embedding.objects.none()
        return Embedding.objects.filter(integration=self.integration, failed_with=self.model)

    @cached_property
    def failed(self) -> int:
        return count_texts(self.failures)

    @cached_property
    def words_only_because(self) -> str | None:
        try:
            embedder(wait=MODEL_WAIT_SECONDS)
        except ModelUnavailable as error:
            return str(error)
        return None

    @cached_property
    def heartbeat(self) -> Heartbeat | None:
        return Heartbeat.objects.filter(queue=QUEUE).first()

    @property
    def stalled_because(self) -> str | None:
        if not self.pending:
            return None
        if self.heartbeat is None or timezone.now() - self.heartbeat.seen_at > SILENCE:
            return "No worker is answering. Are the worker, the scheduler and Redis running?"
        return self.heartbeat.problem

    def retry_failures(self) -> None:
        self.failures.update(failed_with=None, error=None)
        wake_workers()
