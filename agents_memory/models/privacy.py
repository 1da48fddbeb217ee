import uuid

from django.db import models
from django.utils import timezone

from agents_memory.models.conversations import Thread, Turn
from agents_memory.models.jobs import Job
from agents_memory.models.tenancy import Integration


class Erasure(models.Model):
    """A receipt. It holds counts and keyed hashes, never content or ids."""

    LATEST_FIRST = ("-at", "-id")

    class Kind(models.TextChoices):
        THREAD = "thread"
        FACT = "fact"
        PERSON = "person"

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
        indexes = [
            models.Index(fields=["integration", "subject_hash"], name="erasures_of_subject"),
            models.Index(fields=["user_hash", "-at"], name="erasures_of_person"),
            models.Index(fields=["integration", "-at", "-id"], name="erasures_latest"),
        ]


class Tombstone(models.Model):
    """The keyed hash of something that an erasure removed. tenancy.hashes makes them."""

    erasure = models.ForeignKey(Erasure, models.CASCADE, related_name="tombstones")
    subject = models.TextField()

    class Meta:
        db_table = "tombstones"
        indexes = [models.Index(fields=["subject"], name="tombstones_of_subject")]


class Purge(Job):
    """An erasure whose hidden turns are still to be deleted."""

    QUEUE = "erasure"

    erasure = models.OneToOneField(Erasure, models.CASCADE, related_name="+")
    # Those that may be left with nothing in them.
    buckets = models.JSONField()
    # Those that were being imported, and may hold what is erased until that ends.
    uploads = models.JSONField(default=list, db_default=[])

    class Meta:
        db_table = "purges"


class WithheldTurn(models.Model):
    """A turn that holds a forgotten fact's words. It is withheld, and never distilled again."""

    turn = models.ForeignKey(Turn, models.CASCADE, related_name="forgotten")
    # The turn's own, so that recall need not read a person's turns to find the few of these.
    thread = models.ForeignKey(Thread, models.CASCADE, related_name="+")
    # Recognises an agent's late retry of the same fact.
    text_hash = models.TextField()

    class Meta:
        db_table = "forgotten_turns"
