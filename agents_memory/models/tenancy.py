import secrets

from django.db import models
from django.utils import timezone


def new_hash_key() -> str:
    return secrets.token_hex(32)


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

    integration = models.ForeignKey(
        Integration, models.PROTECT, related_name="agents", db_index=False
    )
    name = models.TextField()
    scope = models.TextField(choices=Scope, default=Scope.PERSON)
    long_term = models.BooleanField(default=True)
    distillation = models.TextField(choices=Distillation, default=Distillation.GRAPH)
    time_zone = models.TextField(default="UTC")
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        db_table = "agents"
        constraints = [models.UniqueConstraint(fields=["integration", "name"], name="agent_name")]


class AgentOwned(models.Model):
    """Keyed on integration and agent. Each table's own indexes lead with the agent."""

    integration = models.ForeignKey(Integration, models.PROTECT, related_name="+", db_index=False)
    agent = models.ForeignKey(Agent, models.PROTECT, related_name="%(class)ss", db_index=False)

    class Meta:
        abstract = True
