import uuid

from django.db import models
from django.db.models import Q
from django.utils import timezone

from agents_memory.models.conversations import Thread, Turn
from agents_memory.models.tenancy import Agent, AgentOwned, Integration


class Bucket(models.Model):
    """Who shares facts. The columns that its scope does not use are null."""

    class Scope(models.TextChoices):
        PERSON = "person"
        # A thread with no person shares with nobody.
        THREAD = "thread"

    integration = models.ForeignKey(Integration, models.PROTECT, related_name="+", db_index=False)
    scope = models.TextField(choices=Scope)
    agent = models.ForeignKey(
        Agent, models.PROTECT, null=True, related_name="buckets", db_index=False
    )
    user = models.TextField(null=True, db_column="user_id")
    project = models.TextField(null=True)
    thread = models.OneToOneField(Thread, models.CASCADE, null=True, related_name="own_bucket")

    class Meta:
        db_table = "agent_buckets"
        constraints = [
            models.UniqueConstraint(
                fields=["agent", "scope", "user", "project", "thread", "integration"],
                name="bucket_identity",
                nulls_distinct=False,
            )
        ]


class Fact(AgentOwned):
    class Origin(models.TextChoices):
        AGENT = "agent"
        DISTILLED = "distilled"

    LATEST_FIRST = ("-valid_from", "-id")

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    bucket = models.ForeignKey(Bucket, models.CASCADE, related_name="facts", db_index=False)
    # Whom it is about.
    user = models.TextField(null=True, db_column="user_id")
    project = models.TextField(null=True)
    text = models.TextField()
    name = models.TextField(null=True)
    subject = models.TextField(null=True)
    relation = models.TextField(null=True)
    value = models.TextField(null=True)
    origin = models.TextField(choices=Origin)
    # Two clocks: when it was true, and when we learned it.
    valid_from = models.DateTimeField()
    valid_to = models.DateTimeField(null=True)
    learned_at = models.DateTimeField(default=timezone.now)
    superseded_by = models.ForeignKey("self", models.SET_NULL, null=True, related_name="replaced")

    class Meta:
        db_table = "agent_user_memories"
        constraints = [
            models.UniqueConstraint(
                fields=["bucket", "user", "name"],
                condition=Q(name__isnull=False, valid_to__isnull=True),
                name="one_current_fact_per_name",
                nulls_distinct=False,
            )
        ]
        indexes = [
            models.Index(fields=["bucket", "-valid_from", "-id"], name="facts_of_bucket"),
            models.Index(fields=["agent", "-valid_from", "-id"], name="facts_latest"),
        ]

    @property
    def status(self) -> str:
        if self.superseded_by_id:
            return "superseded"
        return "ended" if self.valid_to else "current"

    @property
    def citations(self) -> list["FactSource"]:
        """Each place in a conversation where it was stated, once."""
        places = {(source.thread_id, source.turn_id): source for source in self.sources.all()}
        return [source for source in places.values() if source.thread_id]


class FactSource(models.Model):
    """One time that a fact was stated. A fact lasts as long as it has one.

    With no thread, the agent stated it outside any conversation.
    """

    fact = models.ForeignKey(Fact, models.CASCADE, related_name="sources")
    thread = models.ForeignKey(Thread, models.CASCADE, null=True, related_name="fact_sources")
    turn = models.ForeignKey(Turn, models.CASCADE, null=True, related_name="fact_sources")
    quote = models.TextField(null=True)
    at = models.DateTimeField()

    class Meta:
        db_table = "agent_fact_sources"
        ordering = ["at", "id"]
