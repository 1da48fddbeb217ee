"""What the workers have yet to do for an integration, and what holds them up."""

from dataclasses import dataclass
from datetime import datetime
from functools import cache
from itertools import compress
from typing import Any

from django.db.models import Exists, Min, OuterRef, QuerySet
from django.utils import timezone
from django.utils.functional import cached_property

from agents_memory.common.disk import DISK_IS_FULL, own_disk_is_full
from agents_memory.common.sql import rows
from agents_memory.jobs.heartbeats import SILENCE
from agents_memory.jobs.queue import Queue
from agents_memory.jobs.wakeup import wake_workers
from agents_memory.models import Heartbeat, IndexJob, Integration
from agents_memory.pipeline.queues import QUEUES
from agents_memory.search.provider import words_only_because


@dataclass
class Stage:
    """One integration's part of one queue."""

    queue: Queue[Any]
    integration: Integration
    _unfinished: "_Unfinished"

    @property
    def model(self) -> str | None:
        """What does the work. None: it is switched off."""
        name: str | None = self.queue.table.processed_by()
        return name

    @property
    def waiting(self) -> QuerySet[Any]:
        jobs: QuerySet[Any] = self.queue.table.objects.waiting()
        return jobs.filter(integration=self.integration)

    @property
    def failures(self) -> QuerySet[Any]:
        jobs: QuerySet[Any] = self.queue.table.objects.failed()
        return jobs.filter(integration=self.integration)

    @cached_property
    def pending(self) -> int:
        if not self._unfinished.names:  # any queue's work may become this one's
            return 0
        # In this order, so that work which moves on meanwhile is not missed by both counts.
        return self._upcoming + self.queue.count(self.waiting)

    @cached_property
    def failed(self) -> int:
        return self.queue.count(self.failures) if self.queue.name in self._unfinished.names else 0

    @cached_property
    def waiting_since(self) -> datetime | None:
        tables = [self.waiting]
        if self._upcoming:
            tables.append(self._index_jobs)
        times = (jobs.aggregate(oldest=Min("queued_at"))["oldest"] for jobs in tables)
        return min(filter(None, times), default=None)

    @cached_property
    def heartbeat(self) -> Heartbeat | None:
        return Heartbeat.objects.filter(queue=self.queue.name).first()

    @property
    def stalled_because(self) -> str | None:
        if not self.pending:
            return None
        if own_disk_is_full():  # then a worker may be unable to write its heartbeat
            return DISK_IS_FULL
        if self.heartbeat is None or timezone.now() - self.heartbeat.seen_at > SILENCE:
            return (
                "No worker is answering. Is one running? `memory-console doctor` checks each part."
            )
        return self.heartbeat.problem

    def retry_failures(self) -> None:
        self.failures.update(failed_with=None, error=None, retry_at=None)
        wake_workers(self.queue.table)

    @property
    def _index_jobs(self) -> QuerySet[IndexJob]:
        return IndexJob.objects.waiting().filter(integration=self.integration)

    @cached_property
    def _upcoming(self) -> int:
        """The work that turns which are not indexed yet will bring."""
        if self.queue.upcoming is None or self.model is None:
            return 0
        return int(self._index_jobs.aggregate(work=self.queue.upcoming)["work"])


@dataclass
class _Unfinished:
    """The queues that hold undone work. Mostly none does, and then nothing has to be counted."""

    integration: Integration

    @cached_property
    def names(self) -> set[str]:
        query, values = _asking_each_queue(tuple(q.table.processed_by() for q in QUEUES.values()))
        (found,) = rows(query, [*values, self.integration.pk], is_prepared=False)
        return set(compress(QUEUES, found[1:]))


@cache
def _asking_each_queue(_models: tuple[str | None, ...]) -> tuple[str, tuple[Any, ...]]:
    """Building it takes longer than running it. What is undone depends only on the models."""
    undone = (queue.table.objects.undone() for queue in QUEUES.values())
    exists = [Exists(jobs.filter(integration=OuterRef("pk"))) for jobs in undone]
    query, values = Integration.objects.values_list("pk", *exists).query.sql_with_params()
    return f"SELECT * FROM ({query}) integration WHERE pk = %s", values


class Pipeline:
    def __init__(self, integration: Integration) -> None:
        unfinished = _Unfinished(integration)
        self.by_name = {name: Stage(each, integration, unfinished) for name, each in QUEUES.items()}
        self.stages = [stage for stage in self.by_name.values() if stage.queue.page == "Pipeline"]
        self.distillation = self.by_name["distillation"]
        self.embedding = self.by_name["embedding"]

    @property
    def pending(self) -> int:
        return sum(stage.pending for stage in self.stages if stage.queue.counts_as_waiting)

    @property
    def failed(self) -> int:
        return sum(stage.failed for stage in self.stages)

    @property
    def is_stalled(self) -> bool:
        return any(stage.stalled_because for stage in self.stages)

    @property
    def words_only_because(self) -> str | None:
        return words_only_because()
