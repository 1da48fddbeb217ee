"""The jobs that a worker has leased, and what happens to one that fails."""

import logging
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Generic

from django.db import OperationalError, transaction
from django.db.models import QuerySet
from django.utils import timezone
from psycopg.errors import LockNotAvailable

from agents_memory.common import sql
from agents_memory.common.disk import is_from_full_disk
from agents_memory.common.problems import WorkFailed
from agents_memory.models.jobs import J

MOST_ATTEMPTS = 4
LONGEST_BACKOFF_SECONDS = 15
# What failed in an outage is shown as failed, and gets a new round of tries after each of these.
LATER_ROUNDS = (30, 300, 3600)
LOCK_WAIT_SECONDS, PUT_OFF_SECONDS = 2, 5

logger = logging.getLogger(__name__)


@dataclass
class Backoff:
    """Pauses a whole queue while a service that it needs is down, for longer each time."""

    until: float = 0
    cause: str | None = None
    failures_in_a_row: int = 0

    @property
    def is_paused(self) -> bool:
        return time.monotonic() < self.until

    def pause(self, cause: str, *, at_least: float) -> float:
        """Returns for how many seconds."""
        seconds: float = max(min(2**self.failures_in_a_row, LONGEST_BACKOFF_SECONDS), at_least)
        self.until = time.monotonic() + seconds
        self.cause = cause
        self.failures_in_a_row += 1
        return seconds


@dataclass
class Batch(Generic[J]):
    table: type[J]
    # Each job's id, with the number of this attempt.
    attempts: dict[int, int]
    lease_seconds: float
    backoff: Backoff = field(default_factory=Backoff)

    @property
    def ids(self) -> list[int]:
        return list(self.attempts)

    @property
    def jobs(self) -> QuerySet[J]:
        """Without any that an erasure has removed since they were leased."""
        return self.table.objects.filter(pk__in=self.ids)

    @contextmanager
    def attempting(self, job_id: int) -> Iterator[None]:
        """Records an exception as this job's failure, so that it does not stop the rest."""
        try:
            yield
        except WorkFailed as error:
            self.fail(job_id, str(error), pause=error.pause)
        except Exception as error:
            if is_from_full_disk(error):
                raise  # no fault of the job's: the runner hands the batch back
            logger.exception("A %s job failed.", self.table.QUEUE)
            self.fail(job_id, f"The worker raised {type(error).__name__}.")
        else:
            self.backoff.failures_in_a_row = 0

    @contextmanager
    def storing(self, *job_ids: int) -> Iterator[None]:
        """A transaction for these jobs' results. If a lock is long in coming, they are put off.

        A queue has one thread, so every integration would wait for one's long erasure.
        """
        try:
            with transaction.atomic():
                sql.rows(f"SET LOCAL lock_timeout = '{LOCK_WAIT_SECONDS}s'", is_prepared=False)
                yield
        except OperationalError as error:
            if not isinstance(error.__cause__, LockNotAvailable):
                raise
            self._leave_for(PUT_OFF_SECONDS, job_ids, attempts=0)

    def renew_lease(self, job_id: int) -> None:
        self._leave_for(self.lease_seconds, [job_id])

    @transaction.atomic
    def _leave_for(self, seconds: float, job_ids: Iterable[int], **fields: int) -> None:
        """It skips those that an erasure is deleting."""
        free = self.table.objects.select_for_update(skip_locked=True).filter(pk__in=job_ids)
        until = timezone.now() + timedelta(seconds=seconds)
        self.table.objects.filter(pk__in=free).update(retry_at=until, **fields)

    def release(self, *job_ids: int) -> None:
        """Hands jobs back to the queue, due at once, as if they had not been tried."""
        self.table.objects.filter(pk__in=job_ids).update(attempts=0, retry_at=None, error=None)

    def fail(self, job_id: int, error: str, *, pause: float = 0) -> None:
        """With `pause`, the fault is an outage and not the job's, so the whole queue waits too."""
        attempts = self.attempts[job_id]
        delay = self.backoff.pause(error, at_least=pause) if pause else 2 ** (attempts - 1)
        job = self.table.objects.filter(pk=job_id)
        if attempts < MOST_ATTEMPTS:
            job.update(error=error, retry_at=timezone.now() + timedelta(seconds=delay))
            return
        rounds = job.values_list("rounds", flat=True).first() or 0
        next_round_at = None
        if pause and rounds < len(LATER_ROUNDS):
            next_round_at = timezone.now() + timedelta(seconds=max(LATER_ROUNDS[rounds], pause))
        job.update(
            error=error,
            failed_with=self.table.processed_by(),
            attempts=0,
            retry_at=next_round_at,
            rounds=rounds + 1,
        )
