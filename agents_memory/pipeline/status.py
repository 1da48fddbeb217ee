"""What the workers have yet to do for an integration, and what holds them up."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property
from typing import Any

from django.conf import settings
from django.db.models import Min, QuerySet
from django.utils import timezone

from agents_memory.facts.distillation import DISTILLATION
from agents_memory.inspection.review import REVIEW
from agents_memory.jobs.runner import Queue
from agents_memory.jobs.wakeup import wake_workers
from agents_memory.models import Heartbeat, Integration
from agents_memory.privacy.queue import ERASURE
from agents_memory.search.embedding import EMBEDDING
from agents_memory.search.indexing import FILING, work_in_filing
from agents_memory.search.provider import words_only_because
from agents_memory.summaries.writing import SUMMARY
from agents_memory.transfer.uploads import IMPORT

QUEUES: dict[str, Queue[Any]] = {
    queue.name: queue
    for queue in (FILING, DISTILLATION, SUMMARY, EMBEDDING, ERASURE, IMPORT, REVIEW)
}
# To be found at all matters more than to be distilled. An LLM's work takes no cores of ours.
if not settings.MEMORY_LLM_URL:
    DISTILLATION.gives_way_to = SUMMARY.gives_way_to = EMBEDDING
SILENCE = timedelta(seconds=30)


@dataclass
class Stage:
    queue: Queue[Any]
    integration: Integration

    @property
    def waiting(self) -> QuerySet[Any]:
        return self.queue.waiting().filter(integration=self.integration)

    @property
    def failures(self) -> QuerySet[Any]:
        return self.queue.failures().filter(integration=self.integration)

    @cached_property
    def pending(self) -> int:
        # In this order, so that work which moves on meanwhile is not missed by both counts.
        return self._unfiled + self.queue.count(self.waiting)

    @cached_property
    def _unfiled(self) -> int:
        return work_in_filing(self.integration, self.queue.name) if self.queue.model else 0

    @cached_property
    def failed(self) -> int:
        return self.queue.count(self.failures)

    @cached_property
    def waiting_since(self) -> datetime | None:
        tables = [self.waiting, *[Stage(FILING, self.integration).waiting] * bool(self._unfiled)]
        times = (rows.aggregate(oldest=Min("queued_at"))["oldest"] for rows in tables)
        return min(filter(None, times), default=None)

    @cached_property
    def heartbeat(self) -> Heartbeat | None:
        return Heartbeat.objects.filter(queue=self.queue.name).first()

    @property
    def stalled_because(self) -> str | None:
        if not self.pending:
            return None
        if self.heartbeat is None or timezone.now() - self.heartbeat.seen_at > SILENCE:
            return (
                "No worker is answering. Is one running? `memory-console doctor` checks each part."
            )
        return self.heartbeat.problem

    def retry_failures(self) -> None:
        self.failures.update(failed_with=None, error=None, retry_at=None)
        wake_workers(self.queue.name)


class Pipeline:
    def __init__(self, integration: Integration) -> None:
        self.distillation = Stage(DISTILLATION, integration)
        self.embedding = Stage(EMBEDDING, integration)
        self.summary = Stage(SUMMARY, integration)
        self.erasure = Stage(ERASURE, integration)
        self._counted = [self.distillation, self.summary, self.embedding, self.erasure]
        self.stages = [Stage(FILING, integration), *self._counted, Stage(REVIEW, integration)]

    @property
    def pending(self) -> int:
        """Filing is in the later stages' counts, and no agent waits for a review."""
        return sum(stage.pending for stage in self._counted)

    @property
    def failed(self) -> int:
        return sum(stage.failed for stage in self.stages)

    @property
    def is_stalled(self) -> bool:
        return any(stage.stalled_because for stage in self.stages)

    @property
    def words_only_because(self) -> str | None:
        return words_only_because()
