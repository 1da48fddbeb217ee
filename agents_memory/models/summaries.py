from django.db import models
from django.db.models import Q
from django.utils import timezone

from agents_memory.common.models_in_use import language_model
from agents_memory.models.conversations import Thread
from agents_memory.models.facts import Bucket
from agents_memory.models.jobs import Job
from agents_memory.models.tenancy import Agent, AgentOwned


class Summary(AgentOwned):
    """Stands for a thread's turns from the first to `last_seq`. The latest is the one in use."""

    thread = models.ForeignKey(Thread, models.CASCADE, related_name="summaries", db_index=False)
    last_seq = models.PositiveIntegerField()
    # Each draft in turn. The last is the summary.
    passes = models.JSONField()
    text = models.TextField()
    # "local", or the LLM's name.
    model = models.TextField()
    # One in a collection is kept when a later one takes its place.
    collection = models.TextField(null=True)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        db_table = "agent_summaries"
        constraints = [models.UniqueConstraint(fields=["thread", "last_seq"], name="summary_reach")]


class Digest(AgentOwned):
    """One bucket's day. In a bucket of several agents, `agent` is the last that added to it."""

    bucket = models.ForeignKey(Bucket, models.CASCADE, related_name="digests", db_index=False)
    day = models.DateField()
    text = models.TextField()
    # Each is a summaries.digests.DigestSource.
    sources = models.JSONField(default=list)
    # The last seq that was read of each thread, so that no turn is read twice.
    read_to = models.JSONField(default=dict)
    model = models.TextField()
    # Imported from another tool. It stands beside the day's own digest, and is never rewritten.
    is_note = models.BooleanField(default=False)
    updates = models.PositiveIntegerField(default=0)
    updated_at = models.DateTimeField(default=timezone.now)

    class Meta:
        db_table = "agent_digests"
        constraints = [
            models.UniqueConstraint(fields=["bucket", "day", "is_note"], name="digest_of_day")
        ]


class SummaryJob(Job):
    """A thread to fold, or a bucket's day to digest.

    An erasure replaces the row, so a worker that still holds the old one stores nothing.
    """

    QUEUE = "summary"

    agent = models.ForeignKey("Agent", models.PROTECT, related_name="+", db_index=False)
    thread = models.OneToOneField(Thread, models.CASCADE, null=True, related_name="+")
    bucket = models.ForeignKey(Bucket, models.CASCADE, null=True, related_name="+", db_index=False)
    day = models.DateField(null=True)
    # Changes with each write, so that one made during the work is not missed.
    version = models.PositiveIntegerField(default=0)
    # For work that takes several steps: that it has begun, and where a fold is to end.
    is_under_way = models.BooleanField(default=False)
    fold_to = models.PositiveIntegerField(null=True)

    class Meta:
        db_table = "summary_jobs"
        constraints = [
            models.UniqueConstraint(fields=["bucket", "day"], name="one_job_per_day"),
            models.CheckConstraint(
                condition=Q(thread__isnull=False, bucket=None)
                | Q(thread=None, bucket__isnull=False, day__isnull=False),
                name="job_has_one_subject",
            ),
        ]
        indexes = [models.Index(fields=["integration", "-at"], name="summary_jobs_due")]

    @classmethod
    def processed_by(cls) -> str:
        return language_model()

    @classmethod
    def is_undone(cls) -> Q:
        is_wanted_fold = Q(thread__isnull=False, agent__strategy__in=Agent.SUMMARISING)
        is_wanted_digest = Q(thread=None, agent__long_term=True)
        return is_wanted_fold | is_wanted_digest
