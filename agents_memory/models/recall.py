from typing import Self

from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.db.models import Q
from django.utils import timezone

from agents_memory.models.facts import Bucket
from agents_memory.models.tenancy import AgentOwned, Integration


class LoggedRecallQuerySet(models.QuerySet["LoggedRecall"]):
    def expired(self) -> Self:
        return self.filter(expires_at__lte=timezone.now())


class LoggedRecall(models.Model):
    """What one recall gave, as references. Its only text is what the caller sent.

    The agent and the thread go by name, since a first recall comes before either exists.
    """

    LATEST_FIRST = ("-at", "-id")

    integration = models.ForeignKey(
        Integration, models.PROTECT, related_name="+", db_index=False, db_constraint=False
    )
    agent = models.TextField()
    user = models.TextField(null=True, db_column="user_id")
    project = models.TextField(null=True)
    thread_key = models.TextField(null=True)
    # The thread's length at the time, which tells the reply that it was for.
    turn_count = models.PositiveIntegerField()
    at = models.DateTimeField()
    expires_at = models.DateTimeField()

    # Both are null once the turn that it quoted is erased or withheld.
    query = models.TextField(null=True)
    query_fingerprint = models.BigIntegerField(null=True)
    metadata_filter = models.TextField(null=True)
    budget = models.PositiveIntegerField()
    long_term = models.BooleanField()
    buckets = ArrayField(models.BigIntegerField())

    core_versions = ArrayField(models.BigIntegerField())
    # A section of core memory did not fit the budget.
    cut_core = models.BooleanField()
    # Each is a list of recall.log.Reference.
    given = models.JSONField()
    left_out = models.JSONField()
    # Every fact that was current in its buckets is in one of those two lists.
    lists_every_fact = models.BooleanField()
    tokens = models.PositiveIntegerField()
    is_empty = models.BooleanField()
    is_cut = models.BooleanField()
    is_degraded = models.BooleanField()

    objects = LoggedRecallQuerySet.as_manager()

    class Meta:
        db_table = "recall_log"
        indexes = [
            models.Index(fields=["integration", "agent", "-at", "-id"], name="recalls_latest"),
            models.Index(fields=["integration", "user", "-at", "-id"], name="recalls_of_person"),
            models.Index(
                fields=["integration", "agent", "thread_key", "turn_count"],
                name="recalls_of_thread",
            ),
            models.Index(fields=["expires_at"], name="recalls_by_expiry"),
            *(
                models.Index(
                    fields=["integration", "agent", "-at", "-id"],
                    condition=Q(**{f"is_{outcome}": True}),
                    name=f"recalls_{outcome}",
                )
                for outcome in ("empty", "cut", "degraded")
            ),
        ]


class RecallCheck(AgentOwned):
    """A saved Recall test, with how it last came out."""

    bucket = models.ForeignKey(Bucket, models.CASCADE, related_name="recall_checks")
    # Whom it asks as.
    user = models.TextField(null=True, db_column="user_id")
    project = models.TextField(null=True)
    query = models.TextField()
    expected = models.TextField()
    budget = models.PositiveIntegerField()
    metadata_filter = models.TextField(default="")
    created_at = models.DateTimeField(default=timezone.now)
    # A recall.verdicts.Cause. Both are null until it has run.
    cause = models.TextField(null=True)
    ran_at = models.DateTimeField(null=True)

    class Meta:
        db_table = "recall_checks"
        indexes = [models.Index(fields=["agent", "user"], name="checks_of_person")]
