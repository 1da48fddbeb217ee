import secrets
from datetime import date, datetime
from zoneinfo import ZoneInfo

from django.db import models
from django.utils import timezone

RECALL_LOG_DAYS = 30


def new_hash_key() -> str:
    return secrets.token_hex(32)


def usual_profile_fields() -> list[str]:
    return ["name", "location", "occupation", "preferences"]


class Integration(models.Model):
    name = models.TextField(unique=True)
    # Keys the hashes in tombstones. Kept here so that they match wherever the database goes.
    hash_key = models.TextField(default=new_hash_key)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        db_table = "integrations"


class Agent(models.Model):
    class Scope(models.TextChoices):
        PERSON = "person"
        PERSON_ALL_AGENTS = "person-all-agents"
        PROJECT = "project"
        AGENT = "agent"
        INTEGRATION = "integration"

    class Distillation(models.TextChoices):
        GRAPH = "graph"
        FACTS = "facts"

    class Strategy(models.TextChoices):
        NONE = "none"
        SHORT_TERM = "short-term"
        NEURALYZER = "neuralyzer"
        COD = "cod-summarizer"

    class Topic(models.TextChoices):
        HEALTH = "health"
        RELIGION = "religion"
        POLITICS = "politics"
        SEXUALITY = "sexuality"
        FINANCES = "finances"

    SUMMARISING = (Strategy.NEURALYZER, Strategy.COD)

    integration = models.ForeignKey(
        Integration, models.PROTECT, related_name="agents", db_index=False
    )
    name = models.TextField()
    scope = models.TextField(choices=Scope, default=Scope.PERSON)
    long_term = models.BooleanField(default=True)
    distillation = models.TextField(choices=Distillation, default=Distillation.GRAPH)
    # Instructions for an LLM that distils.
    what_to_keep = models.TextField(null=True)
    never_keep = models.TextField(null=True)
    # Of Topic: no fact about these is distilled.
    excluded_topics = models.JSONField(default=list, db_default=[])
    # Of common.redaction.Redacted: these are masked before they are stored.
    redact = models.JSONField(default=list, db_default=[])
    core_memory = models.BooleanField(default=True)
    core_max_tokens = models.PositiveIntegerField(default=600)
    profile_fields = models.JSONField(default=usual_profile_fields)
    strategy = models.TextField(choices=Strategy, default=Strategy.NONE)
    max_tokens = models.PositiveIntegerField(default=40_000)
    max_interactions = models.PositiveIntegerField(default=30)
    metadata_filter = models.JSONField(null=True)
    threshold_interactions = models.IntegerField(default=20)
    threshold_tokens = models.IntegerField(default=20_000)
    keep_interactions = models.PositiveIntegerField(default=4)
    max_loops = models.PositiveIntegerField(default=5)
    collection = models.TextField(null=True)
    retention_days = models.PositiveIntegerField(null=True)
    recall_log_days = models.PositiveIntegerField(default=RECALL_LOG_DAYS)
    # Recalls before this may be missing from the log, which was off or kept fewer days.
    recalls_logged_since = models.DateTimeField(default=timezone.now)
    working_memory_versions = models.PositiveIntegerField(default=20)
    time_zone = models.TextField(default="UTC")
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        db_table = "agents"
        constraints = [models.UniqueConstraint(fields=["integration", "name"], name="agent_name")]

    @property
    def summarises(self) -> bool:
        return self.strategy in self.SUMMARISING

    @property
    def zone(self) -> ZoneInfo:
        return ZoneInfo(self.time_zone)

    def day_of(self, moment: datetime) -> date:
        return moment.astimezone(self.zone).date()


class AgentOwned(models.Model):
    """Keyed on integration and agent. Each table's own indexes lead with the agent.

    Neither is ever deleted, and a constraint would have every write lock the same two rows.
    """

    integration = models.ForeignKey(
        Integration, models.PROTECT, related_name="+", db_index=False, db_constraint=False
    )
    agent = models.ForeignKey(
        Agent, models.PROTECT, related_name="%(class)ss", db_index=False, db_constraint=False
    )

    class Meta:
        abstract = True


class Alias(models.Model):
    """A second id of a person. It rewrites nothing, so it can be undone."""

    integration = models.ForeignKey(Integration, models.PROTECT, related_name="+", db_index=False)
    alias = models.TextField()
    user = models.TextField(db_column="user_id")
    # Where `user` is an alias itself, the id that those links lead to. Otherwise `user`.
    main_id = models.TextField()
    # The pins of the key that made it. A pinned key reaches only those that it could have made.
    agent = models.TextField(null=True)
    project = models.TextField(null=True)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        db_table = "aliases"
        constraints = [
            models.UniqueConstraint(fields=["integration", "alias"], name="one_link_each")
        ]
        indexes = [models.Index(fields=["integration", "main_id"], name="aliases_of_person")]
