"""The declaration of a queue."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic

from django.db.models import Aggregate, QuerySet

from agents_memory.jobs.batch import Batch
from agents_memory.models.jobs import J, Job

LEASE_SECONDS = 30


@dataclass(frozen=True, kw_only=True)
class Queue(Generic[J]):
    table: type[J]
    # Does the work, and deletes or updates each row so that it is no longer waiting.
    process: Callable[[Batch[J]], None]
    # Puts the due rows in order. A later list is read only when those before it are empty.
    order: Callable[[QuerySet[J]], list[QuerySet[J]]] = lambda due: [due.order_by("at")]
    batch_size: int = 1
    # How long other workers leave a batch alone.
    lease_seconds: float = LEASE_SECONDS
    # Called before each batch. While it raises ModelUnavailable, no row is charged an attempt.
    prepare: Callable[[], object] = lambda: None
    # The table of a queue that wants the same cores, and matters more.
    gives_way_to: type[Job] | None = None

    # How operators are told of it. `count` is for a queue whose unit of work is not one row.
    count: Callable[[QuerySet[Any]], int] = QuerySet.count
    # Over the waiting index jobs: how much work they will bring this queue.
    upcoming: Aggregate | None = None
    # Whether its work is part of the "N waiting" in the console's header.
    counts_as_waiting: bool = True
    # The console's page that shows its backlog and its failures.
    page: str = "Pipeline"

    @property
    def name(self) -> str:
        return self.table.QUEUE
