"""Works through one queue: in batches, and each integration in turn.

It leases rows instead of locking them, so an erasure never waits for a model, and a row that kills
its worker is counted and set aside.
"""

import logging
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from datetime import timedelta
from functools import reduce
from operator import or_
from typing import Generic

from django.db import Error, transaction
from django.db.models import Exists, F, OuterRef, Q, QuerySet
from django.utils import timezone

from agents_memory.common.disk import DISK_IS_FULL, is_from_full_disk
from agents_memory.common.problems import ModelUnavailable
from agents_memory.jobs.batch import MOST_ATTEMPTS, Backoff, Batch
from agents_memory.jobs.heartbeats import reports_backlog
from agents_memory.jobs.queue import Queue
from agents_memory.models import Heartbeat, Integration
from agents_memory.models.jobs import J

WORK_SECONDS = 2
# A batch that takes longer holds its queue up, and other integrations' work goes round it.
HELD_UP_SECONDS = 1
GIVE_WAY_SECONDS, GIVE_WAY_POLL_SECONDS = 3, 0.25

logger = logging.getLogger(__name__)


class Runner(Generic[J]):
    def __init__(self, queue: Queue[J], on_change: Callable[[], None] = lambda: None) -> None:
        """`on_change` is called when the heartbeat has news that other workers need at once."""
        self.queue = queue
        self._on_change = on_change
        self._backoff = Backoff()
        self._model_problem: str | None = None
        self._has_backlog = False
        # Kept after a full disk has cut it short, until there is room to hand it back.
        self._in_hand: Batch[J] | None = None
        # Whose batch is being worked on, and since when.
        self._serving: tuple[Integration, float] | None = None

    @property
    def held_up_by(self) -> Integration | None:
        integration, since = self._serving or (None, 0)
        return integration if time.monotonic() - since >= HELD_UP_SECONDS else None

    def heartbeat(self) -> Heartbeat:
        return Heartbeat(
            queue=self.queue.name,
            seen_at=timezone.now(),
            problem=self._model_problem or self._backoff.cause,
            has_backlog=self._has_backlog,
        )

    def run_for_a_while(self) -> bool:
        """Returns whether there may be more. Stops soon, so that the worker can be stopped."""
        try:
            return self._run_for_a_while()
        except Exception as error:
            if not is_from_full_disk(error):
                self._in_hand = None
                raise
            logger.warning("The %s queue waits, since the disk is full.", self.queue.name)
            self._backoff.pause(DISK_IS_FULL, at_least=0)
            self._on_change()
            with suppress(Error):
                self._hand_back()
            return False
        finally:
            self._serving = None

    def has_work(self) -> Q:
        """Of an integration: whether this queue has anything to do for it now."""
        jobs = self.queue.table.objects
        lists = [jobs.due(), self._rested()]
        if batch := self._in_hand:
            lists.append(batch.jobs)
        return reduce(or_, (Q(Exists(each.filter(integration=OuterRef("pk")))) for each in lists))

    def _run_for_a_while(self) -> bool:
        self._hand_back()
        self._rested().update(failed_with=None, retry_at=None)
        self._give_way()
        deadline = time.monotonic() + WORK_SECONDS
        while time.monotonic() < deadline:
            if not self._run_one_batch_each():
                self._set_backlog(False)
                return False
        return True

    def _hand_back(self) -> None:
        if self._in_hand:
            self._in_hand.release(*self._in_hand.ids)
            self._in_hand = None

    def _rested(self) -> QuerySet[J]:
        """Jobs that failed in an outage are tried again, once they have waited their time."""
        return self.queue.table.objects.failed().filter(retry_at__lte=timezone.now())

    def _give_way(self) -> None:
        """Only for a while, so that this queue is slowed and never stopped."""
        other = self.queue.gives_way_to
        deadline = time.monotonic() + GIVE_WAY_SECONDS
        while other and reports_backlog(other.QUEUE) and time.monotonic() < deadline:
            time.sleep(GIVE_WAY_POLL_SECONDS)

    def _run_one_batch_each(self) -> bool:
        """For each integration that has work. Returns whether it is worth going round again."""
        waiting = self.queue.table.objects.waiting().filter(integration=OuterRef("pk"))
        took_any = False
        for integration in Integration.objects.filter(Exists(waiting)).order_by("?"):
            if not self._is_able_to_work():
                return False
            if self._may_serve(integration) and (batch := self._lease(integration)):
                took_any = True
                if len(batch.ids) == self.queue.batch_size > 1:
                    self._set_backlog(True)
                self._in_hand, self._serving = batch, (integration, time.monotonic())
                self.queue.process(batch)
                self._in_hand = self._serving = None
        return took_any

    def _may_serve(self, integration: Integration) -> bool:
        return True

    def _is_able_to_work(self) -> bool:
        if self._backoff.is_paused:
            return False
        self._backoff.cause = None
        try:
            self.queue.prepare()
        except ModelUnavailable as error:
            self._model_problem = str(error)
            return False
        self._model_problem = None
        return True

    def _set_backlog(self, has_backlog: bool) -> None:
        if has_backlog != self._has_backlog:
            self._has_backlog = has_backlog
            self._on_change()

    @transaction.atomic
    def _lease(self, integration: Integration) -> Batch[J] | None:
        tried = self._lock_next_jobs(integration)
        if not tried:
            return None
        first = next(iter(tried))
        if tried[first] >= MOST_ATTEMPTS:
            self._batch(tried).fail(first, "The worker stopped each time that it tried this.")
            return None
        batch = self._batch({job: attempts + 1 for job, attempts in tried.items()})
        lease_ends = timezone.now() + timedelta(seconds=batch.lease_seconds)
        batch.jobs.update(attempts=F("attempts") + 1, retry_at=lease_ends)
        return batch

    def _lock_next_jobs(self, integration: Integration) -> dict[int, int]:
        """Each job's id, with how often it has been tried."""
        due = self.queue.table.objects.due().filter(integration=integration)
        for ordered in self.queue.order(due.select_for_update(skip_locked=True, of=["self"])):
            jobs = list(ordered.values_list("pk", "attempts")[: self.queue.batch_size])
            if not jobs:
                continue
            # A job that has been tried goes alone, so that it cannot take others down with it.
            first, first_attempts = jobs[0]
            if first_attempts:
                return {first: first_attempts}
            return {job: 0 for job, attempts in jobs if attempts == 0}
        return {}

    def _batch(self, attempts: dict[int, int]) -> Batch[J]:
        return Batch(self.queue.table, attempts, self.queue.lease_seconds, self._backoff)


class Bypass(Runner[J]):
    """Serves the other integrations, while a long batch of one holds the queue's runner up."""

    def __init__(self, runner: Runner[J]) -> None:
        super().__init__(replace(runner.queue, gives_way_to=None))
        self._runner, self._backoff = runner, runner._backoff

    def _may_serve(self, integration: Integration) -> bool:
        return self._runner.held_up_by not in (None, integration)
