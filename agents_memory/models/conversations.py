from datetime import datetime
from typing import Self, TypeVar

from django.contrib.postgres.indexes import GinIndex, OpClass
from django.db import models
from django.db.models import F, Q
from django.utils import timezone

from agents_memory.common.preconditions import etag
from agents_memory.models.jobs import Job
from agents_memory.models.tenancy import Agent, AgentOwned

# Only these turns are in the index of metadata, so a query must say this to use it.
HAS_METADATA = ~Q(metadata={})


class ThreadQuerySet(models.QuerySet["Thread"]):
    def visible(self) -> Self:
        """Not those that an erasure has hidden, and is still deleting."""
        return self.filter(erasure=None)

    def hidden(self) -> Self:
        return self.filter(erasure__isnull=False)


class Thread(AgentOwned):
    """A trigger refuses to change `user` or `project` once it is set, except to erase it."""

    LATEST_FIRST = ("-last_activity_at", "-id")

    key = models.TextField()
    # Lets the audit log name it while it exists.
    key_hash = models.TextField()
    user = models.TextField(null=True, db_column="user_id")
    project = models.TextField(null=True)
    title = models.TextField(null=True)
    # The start of the person's first turn, shown where there is no title.
    opening = models.TextField(default="")
    turn_count = models.PositiveIntegerField(default=0)
    # Outlives the working memory, so that a deleted version's ETag never matches again.
    checkpoint_count = models.PositiveIntegerField(default=0)
    # The state of conversations.replies, so that lists need not read turns.
    missed_reply = models.BooleanField(default=False)
    waiting_since = models.DateTimeField(null=True)
    # What inspection.review last found in its context.
    first_lost_seq = models.PositiveIntegerField(null=True)
    has_tool_error = models.BooleanField(db_default=False)
    # Its working memory ends on a message that the transcript does not have yet.
    awaits_turns = models.BooleanField(db_default=False)
    # The last version of working memory that search.tool_indexing has read.
    tools_indexed_to = models.PositiveIntegerField(default=0, db_default=0)
    # Set while it is hidden, and its turns are being deleted.
    erasure = models.ForeignKey(
        "Erasure", models.PROTECT, null=True, related_name="+", db_index=False
    )
    # When this key, or this person, was last erased. Older turns are refused.
    erased_at = models.DateTimeField(null=True)
    created_at = models.DateTimeField(default=timezone.now)
    last_activity_at = models.DateTimeField(default=timezone.now)
    # Set by inspection.troubles, for the pages that show them.
    troubles: list[str]

    objects = ThreadQuerySet.as_manager()

    class Meta:
        db_table = "agent_threads"
        constraints = [models.UniqueConstraint(fields=["agent", "key"], name="thread_key")]
        indexes = [
            models.Index(fields=["agent", "-last_activity_at", "-id"], name="threads_latest"),
            models.Index(fields=["key_hash"], name="threads_by_hash"),
            models.Index(
                fields=["erasure"], condition=Q(erasure__isnull=False), name="threads_hidden"
            ),
            models.Index(
                fields=["agent", "user", "-last_activity_at", "-id"], name="threads_of_person"
            ),
        ]

    @property
    def heading(self) -> str:
        return self.title or self.opening or self.key


T = TypeVar("T", bound="Turn")


class TurnQuerySet(models.QuerySet[T]):
    def visible(self) -> Self:
        """Those of visible threads."""
        return self.filter(thread__erasure=None)


class Turn(AgentOwned):
    """A trigger refuses every UPDATE: a turn leaves only by erasure."""

    class Role(models.TextChoices):
        USER = "user"
        ASSISTANT = "assistant"

    thread = models.ForeignKey(Thread, models.CASCADE, related_name="turns", db_index=False)
    # Where its facts may go, fixed when it is written.
    bucket = models.ForeignKey("Bucket", models.DO_NOTHING, related_name="turns", db_index=False)
    seq = models.PositiveIntegerField()
    client_id = models.TextField(null=True)
    role = models.TextField(choices=Role)
    text = models.TextField()
    # Lets a long transcript be aligned with working memory without reading its text.
    fingerprint = models.BigIntegerField()
    speaker = models.TextField(null=True)
    metadata = models.JSONField(default=dict)
    marked_unanswered = models.BooleanField(default=False)
    at = models.DateTimeField()
    # In minutes, as `at` was written. Null for UTC, which says nothing of where the person is.
    utc_offset = models.SmallIntegerField(null=True)
    stored_at = models.DateTimeField(default=timezone.now)

    objects = TurnQuerySet.as_manager()

    class Meta:
        db_table = "agent_turns"
        constraints = [
            models.UniqueConstraint(fields=["thread", "seq"], name="turn_seq"),
            models.UniqueConstraint(
                fields=["thread", "client_id"],
                condition=Q(client_id__isnull=False),
                name="turn_client_id",
            ),
            models.CheckConstraint(condition=Q(role__in=["user", "assistant"]), name="turn_role"),
        ]
        indexes = [
            models.Index(fields=["bucket", "at"], name="turns_of_bucket"),
            GinIndex(
                OpClass("metadata", name="jsonb_path_ops"),
                name="turns_by_metadata",
                condition=HAS_METADATA,
                gin_pending_list_limit=256,
            ),
        ]

    @property
    def local_at(self) -> datetime | None:
        """On the person's own clock, if the turn came with it."""
        if self.utc_offset is None:
            return None
        return self.at.astimezone(timezone.get_fixed_timezone(self.utc_offset))

    @property
    def effective_at(self) -> datetime:
        """A turn that is dated in the future must not outrank all that is said before that day."""
        return min(self.at, self.stored_at)


class IndexJob(Job):
    """Turns that are stored, and still to be indexed and queued for the workers."""

    QUEUE = "filing"
    # `size`, for queries.
    SIZE = F("last_seq") - F("first_seq") + 1

    agent = models.ForeignKey(
        Agent, models.PROTECT, related_name="index_jobs", db_index=False, db_constraint=False
    )
    thread = models.ForeignKey(Thread, models.CASCADE, related_name="index_jobs")
    user = models.TextField(null=True, db_column="user_id")
    first_seq = models.PositiveIntegerField()
    last_seq = models.PositiveIntegerField()
    # The agent's setting when they were written, and so how many of them are to be distilled.
    long_term = models.BooleanField()
    to_distil = models.PositiveIntegerField()

    class Meta:
        db_table = "filings"
        indexes = [
            models.Index(fields=["integration", "id"], name="filings_due"),
            models.Index(fields=["agent", "user"], name="filings_of_person"),
        ]

    @property
    def size(self) -> int:
        return self.last_seq - self.first_seq + 1


class Review(Job):
    """A thread whose context has changed since it was last looked through."""

    QUEUE = "review"

    thread = models.OneToOneField(Thread, models.CASCADE, primary_key=True, related_name="+")
    # The earliest version of working memory that may not have been looked through.
    from_version = models.PositiveIntegerField(db_default=0)
    # Set by a migration that changes which turns expect a reply.
    tracks_replies = models.BooleanField(db_default=False)

    class Meta:
        db_table = "reviews"
        indexes = [models.Index(fields=["integration", "-at"], name="reviews_due")]


class WorkingMemoryVersion(AgentOwned):
    """All that is known of one version, but for its bytes."""

    class Origin(models.TextChoices):
        AGENT = "agent"
        IMPORT = "import"

    FIELDS = (
        *("integration_id", "agent_id", "thread_id", "content_type", "size", "origin", "version"),
        *("iteration", "tokens", "turn_count", "summarised_from", "summarised_to", "updated_at"),
    )

    content_type = models.TextField()
    size = models.PositiveIntegerField()
    origin = models.TextField(choices=Origin)
    version = models.PositiveIntegerField()
    iteration = models.PositiveIntegerField(null=True)
    tokens = models.PositiveIntegerField(null=True)
    # The transcript's length when this was saved.
    turn_count = models.PositiveIntegerField()
    # The turns that its summary covers, where the agent said so.
    summarised_from = models.PositiveIntegerField(null=True)
    summarised_to = models.PositiveIntegerField(null=True)
    updated_at = models.DateTimeField()

    class Meta:
        abstract = True

    @property
    def etag(self) -> str:
        return etag(self.version)

    @property
    def summarised(self) -> range | None:
        if self.summarised_from is None or self.summarised_to is None:
            return None
        return range(self.summarised_from, self.summarised_to + 1)


class WorkingMemory(WorkingMemoryVersion):
    thread = models.OneToOneField(
        Thread, models.CASCADE, primary_key=True, related_name="working_memory"
    )
    payload = models.BinaryField()

    class Meta:
        db_table = "agent_working_memory"


class EarlierWorkingMemory(WorkingMemoryVersion):
    thread = models.ForeignKey(
        Thread, models.CASCADE, related_name="earlier_working_memory", db_index=False
    )
    # Its bytes, compressed against those of the next version. See conversations.versions.
    delta = models.BinaryField()

    class Meta:
        db_table = "earlier_working_memory"
        constraints = [
            models.UniqueConstraint(fields=["thread", "version"], name="one_of_a_version")
        ]
