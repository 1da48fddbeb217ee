"""What every table of background work shares."""

from typing import ClassVar, Self, TypeVar

from django.db import models
from django.db.models import Q
from django.utils import timezone

from agents_memory.common.models_in_use import LOCAL
from agents_memory.models.tenancy import Integration

J = TypeVar("J", bound="Job")


class JobQuerySet(models.QuerySet[J]):
    def waiting(self) -> Self:
        """Still to be done, whether or not they are due yet."""
        return self.undone().exclude(failed_with=self.model.processed_by())

    def failed(self) -> Self:
        """Given up on by the model that is in use."""
        return self.undone().filter(failed_with=self.model.processed_by())

    def due(self) -> Self:
        return self.waiting().filter(Q(retry_at=None) | Q(retry_at__lte=timezone.now()))

    def undone(self) -> Self:
        """Waiting or failed."""
        if self.model.processed_by() is None:
            return self.none()
        return self.filter(self.model.is_undone())


class Job(models.Model):
    """A row that a worker has to get to. jobs.runner leases, retries and gives up on these."""

    # The name of its queue, as `serve --queues` and the metrics give it.
    QUEUE: ClassVar[str]

    integration = models.ForeignKey(
        Integration, models.PROTECT, related_name="+", db_index=False, db_constraint=False
    )
    # When its text was said, which sets the order, and when it came to us.
    at = models.DateTimeField()
    queued_at = models.DateTimeField(default=timezone.now)
    attempts = models.PositiveSmallIntegerField(default=0)
    # How many times it has used them all up.
    rounds = models.PositiveSmallIntegerField(db_default=0)
    # No worker takes it before this: it is not due, another has it, or it failed a moment ago.
    retry_at = models.DateTimeField(null=True)
    # The model that gave up on it, and why. Another model gets its own tries.
    failed_with = models.TextField(null=True)
    error = models.TextField(null=True)

    objects: ClassVar[JobQuerySet[Self]] = JobQuerySet.as_manager()  # type: ignore[assignment]

    class Meta:
        abstract = True

    @classmethod
    def processed_by(cls) -> str | None:
        """The name of the model that does this work. None: the work is switched off."""
        return LOCAL

    @classmethod
    def is_undone(cls) -> Q:
        """Which rows are work to do. Most tables hold nothing else."""
        return Q()


class Heartbeat(models.Model):
    """What a worker last reported of a queue."""

    # The row that periodic tasks write, to show that the scheduler reaches a worker.
    SCHEDULER = "scheduler"

    queue = models.TextField(primary_key=True)
    seen_at = models.DateTimeField()
    # What keeps it from working.
    problem = models.TextField(null=True)
    # It is taking full batches, so queues that give way to it should wait.
    has_backlog = models.BooleanField(db_default=False)

    class Meta:
        db_table = "worker_heartbeats"
