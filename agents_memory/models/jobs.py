from django.db import models
from django.utils import timezone

from agents_memory.models.tenancy import Integration


class Work(models.Model):
    """A row that a worker has to get to. work.Queue leases, retries and gives up on these."""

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

    class Meta:
        abstract = True


class Heartbeat(models.Model):
    """When a worker last looked at a queue, and what kept it from working."""

    queue = models.TextField(primary_key=True)
    seen_at = models.DateTimeField()
    problem = models.TextField(null=True)

    class Meta:
        db_table = "worker_heartbeats"
