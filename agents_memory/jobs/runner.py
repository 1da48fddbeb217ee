"""How workers get through a table of work: in batches, each integration in turn.

A worker leases rows instead of locking them, so an erasure never waits for a model, and a row
that kills its worker is counted and set aside.
"""

import logging
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any, ClassVar, Generic, TypeVar

from django.conf import settings
from django.db import transaction
from django.db.models import Exists, F, OuterRef, Q, QuerySet
from django.utils import timezone

from agents_memory.common.problems import ModelUnavailable, WorkFailed
from agents_memory.models import Heartbeat, Integration
from agents_memory.models.jobs import Work

W = TypeVar("W", bound=Work)
# The rows taken, each with the number of this attempt.
Batch = dict[int, int]

WORK_SECONDS = 2
GIVE_WAY_SECONDS = 3
MOST_ATTEMPTS = 4
LONGEST_REST_SECONDS = 15
# What failed in an outage is shown as failed, and gets a new round of tries after each of these.
LATER_ROUNDS = (30, 300, 3600)
logger = logging.getLogger(__name__)


class Queue(ABC, Generic[W]):
    name: ClassVar[str]
    table: type[W]
    batch_rows: int
    lease_seconds: float = 30
    # A queue that wants the same cores, and matters more.
    gives_way_to: "Queue[Any] | None" = None

    def __init__(self) -> None:
        self._busy = threading.Lock()
        self._paused_until = 0.0
        self._problem: str | None = None
        self._pauses_in_a_row = 0
        self._has_backlog = False

    @property
    def model(self) -> str | None:
        """What does the work. None: it is switched off."""
        return "local"

    def undone(self) -> QuerySet[W]:
        return self.table._default_manager.all()

    @abstractmethod
    def in_order(self, due: QuerySet[W]) -> list[QuerySet[W]]:
        """The due rows in order. A later list is read only when those before it are empty."""

    @abstractmethod
    def processor(self) -> Callable[[Batch], None]:
        """Raises ModelUnavailable while the work cannot be done."""

    def count(self, rows: QuerySet[W]) -> int:
        return rows.count()

    def waiting(self) -> QuerySet[W]:
        return self.undone().exclude(failed_with=self.model) if self.model else self._none()

    def failures(self) -> QuerySet[W]:
        return self.undone().filter(failed_with=self.model) if self.model else self._none()

    def work_for_a_while(self) -> bool:
        """Returns whether there may be more. Stops soon, so that the worker can be stopped."""
        self._beat()
        if not self._busy.acquire(blocking=False):
            return False
        try:
            return self._work()
        finally:
            self._busy.release()

    def postpone(self, row: int, attempts: int, error: str, *, pause: float = 0) -> None:
        """With `pause`, the fault is not the row's, and the whole queue rests as well."""
        delay = max(2 ** (attempts - 1), pause)
        if pause:
            delay = max(min(2**self._pauses_in_a_row, LONGEST_REST_SECONDS), pause)
            self._paused_until, self._problem = time.monotonic() + delay, error
            self._pauses_in_a_row += 1
        rows = self.table._default_manager.filter(pk=row)
        if attempts >= MOST_ATTEMPTS:
            rounds = rows.values_list("rounds", flat=True).first() or 0
            rests = LATER_ROUNDS[rounds:] if pause else ()
            again = timezone.now() + timedelta(seconds=max(rests[0], pause)) if rests else None
            rows.update(
                error=error, failed_with=self.model, attempts=0, retry_at=again, rounds=rounds + 1
            )
        else:
            rows.update(error=error, retry_at=timezone.now() + timedelta(seconds=delay))

    @contextmanager
    def attempting(self, row: int, attempts: int) -> Iterator[None]:
        """One row's failure must not stop the rest."""
        try:
            yield
        except WorkFailed as error:
            self.postpone(row, attempts, str(error), pause=error.pause)
        except Exception as error:
            logger.exception("A %s job failed.", self.name)
            self.postpone(row, attempts, f"The worker raised {type(error).__name__}.")
        else:
            self._pauses_in_a_row = 0

    def renew_lease(self, row: int) -> None:
        until = timezone.now() + timedelta(seconds=self.lease_seconds)
        self.table._default_manager.filter(pk=row).update(retry_at=until)

    def _none(self) -> QuerySet[W]:
        return self.table._default_manager.none()

    def _work(self) -> bool:
        self._give_way()
        deadline = time.monotonic() + WORK_SECONDS
        while time.monotonic() < deadline:
            taken = 0
            has_work = Exists(self.waiting().filter(integration=OuterRef("pk")))
            for integration in Integration.objects.filter(has_work).order_by("?"):
                if time.monotonic() < self._paused_until:
                    return False
                try:
                    process, self._problem = self.processor(), None
                except ModelUnavailable as error:
                    self._problem = str(error)
                    return False
                if batch := self._lease(integration):
                    self._has_backlog |= len(batch) == self.batch_rows
                    process(batch)
                taken += len(batch)
            if not taken:
                self._has_backlog = False
                return False
        return True

    def _give_way(self) -> None:
        """Only for a while, so that it is slowed and never stopped."""
        deadline = time.monotonic() + GIVE_WAY_SECONDS
        while self.gives_way_to and self.gives_way_to._has_backlog and time.monotonic() < deadline:
            time.sleep(0.05)

    def _beat(self) -> None:
        Heartbeat.objects.bulk_create(
            [Heartbeat(queue=self.name, seen_at=timezone.now(), problem=self._problem)],
            update_conflicts=True,
            unique_fields=["queue"],
            update_fields=["seen_at", "problem"],
        )

    @transaction.atomic
    def _lease(self, integration: Integration) -> Batch:
        now = timezone.now()
        due = self.waiting().filter(
            Q(retry_at=None) | Q(retry_at__lte=now), integration=integration
        )
        pages = (
            list(rows.values_list("pk", "attempts")[: self.batch_rows])
            for rows in self.in_order(due.select_for_update(skip_locked=True, of=["self"]))
        )
        rows = next(filter(None, pages), [])
        # A row that has been tried goes alone, so that it cannot take others down with it.
        rows = rows[:1] if rows and rows[0][1] else [row for row in rows if not row[1]]
        if rows and rows[0][1] >= MOST_ATTEMPTS:
            self.postpone(
                rows[0][0], MOST_ATTEMPTS, "The worker stopped each time that it tried this."
            )
            return {}
        batch = {row: attempts + 1 for row, attempts in rows}
        self.table._default_manager.filter(pk__in=batch).update(
            attempts=F("attempts") + 1, retry_at=now + timedelta(seconds=self.lease_seconds)
        )
        return batch


class LanguageQueue(Queue[W]):
    """Work that the LLM does if one is set, a row at a time, and that is done locally if not."""

    local_batch_rows: int

    def __init__(self) -> None:
        super().__init__()
        self.batch_rows = 1 if settings.MEMORY_LLM_URL else self.local_batch_rows
        self.lease_seconds += 2 * settings.MEMORY_LLM_TIMEOUT if settings.MEMORY_LLM_URL else 0

    @property
    def model(self) -> str:
        return str(settings.MEMORY_LLM_MODEL) if settings.MEMORY_LLM_URL else "local"

    def _work(self) -> bool:
        if settings.MEMORY_LLM_URL:
            rested = self.failures().filter(retry_at__lte=timezone.now())
            rested.update(failed_with=None, retry_at=None)
        return super()._work()
