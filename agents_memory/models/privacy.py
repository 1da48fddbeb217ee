import uuid

from django.db import models
from django.utils import timezone

from agents_memory.models.conversations import Turn
from agents_memory.models.tenancy import Integration


class Erasure(models.Model):
    """A receipt and a tombstone in one. It holds counts and keyed hashes, never content or ids."""

    class Kind(models.TextChoices):
        THREAD = "thread"
        FACT = "fact"

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    integration = models.ForeignKey(Integration, models.PROTECT, related_name="+", db_index=False)
    kind = models.TextField(choices=Kind)
    subject_hash = models.TextField()
    # Whose it was, so that a pinned key finds its own receipts and no others.
    agent_hash = models.TextField(null=True)
    user_hash = models.TextField(null=True)
    project_hash = models.TextField(null=True)
    at = models.DateTimeField(default=timezone.now)
    done = models.BooleanField()
    removed = models.JSONField()

    class Meta:
        db_table = "erasures"
        indexes = [models.Index(fields=["integration", "subject_hash"], name="erasures_of_subject")]


class Forgotten(models.Model):
    """A turn that holds a forgotten fact's words. It is withheld, and never distilled again."""

    turn = models.ForeignKey(Turn, models.CASCADE, related_name="forgotten")
    # Recognises an agent's late retry of the same fact.
    text_hash = models.TextField()

    class Meta:
        db_table = "forgotten_turns"
