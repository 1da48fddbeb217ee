import uuid
from datetime import datetime
from typing import Self, TypeVar

from django.contrib.postgres.fields import ArrayField
from django.contrib.postgres.indexes import GinIndex, OpClass
from django.db import models
from django.db.models import F, Q
from django.db.models.functions import Now, Upper
from django.utils import timezone

from agents_memory.common.models_in_use import language_model
from agents_memory.models.conversations import Thread, Turn
from agents_memory.models.jobs import Job
from agents_memory.models.tenancy import Agent, AgentOwned, Integration


class BucketQuerySet(models.QuerySet["Bucket"]):
    def visible(self) -> Self:
        """Not those that an erasure has emptied."""
        return self.exclude(scope=Bucket.ERASED_SCOPE)

    def private(self) -> Self:
        """To one person with one agent."""
        return self.filter(scope__in=Bucket.PRIVATE_SCOPES)

    def shared(self) -> Self:
        """Between people."""
        return self.filter(user=None, thread=None)


class Bucket(models.Model):
    """Who shares facts. The columns that its scope does not use are null."""

    # Beside an agent's five scopes: a thread with no person shares with nobody.
    THREAD_SCOPE = "thread"
    # Emptied, and waiting for its hidden turns to be deleted.
    ERASED_SCOPE = "erased"
    PRIVATE_SCOPES = (Agent.Scope.PERSON, THREAD_SCOPE)

    integration = models.ForeignKey(Integration, models.PROTECT, related_name="+", db_index=False)
    scope = models.TextField()
    agent = models.ForeignKey(
        Agent, models.PROTECT, null=True, related_name="buckets", db_index=False
    )
    user = models.TextField(null=True, db_column="user_id")
    # Finds a person's buckets, and lets the audit log name them while they exist.
    user_hash = models.TextField(null=True)
    project = models.TextField(null=True)
    thread = models.OneToOneField(Thread, models.CASCADE, null=True, related_name="own_bucket")

    objects = BucketQuerySet.as_manager()

    class Meta:
        db_table = "agent_buckets"
        constraints = [
            models.UniqueConstraint(
                fields=["agent", "scope", "user", "project", "thread", "integration"],
                name="bucket_identity",
                nulls_distinct=False,
            )
        ]
        indexes = [
            models.Index(fields=["user_hash"], name="buckets_of_person"),
            models.Index(
                fields=["integration", "scope", "project"],
                condition=Q(user=None, thread=None),
                name="buckets_shared",
            ),
            # For the person picker, which matches any part of an id.
            GinIndex(
                OpClass(Upper("user"), name="gin_trgm_ops"),
                name="buckets_by_part",
                fastupdate=False,
            ),
        ]

    @property
    def is_private(self) -> bool:
        return self.scope in self.PRIVATE_SCOPES

    @property
    def is_shared(self) -> bool:
        return self.user is None and self.thread_id is None


class FactContent(AgentOwned):
    """What a statement says. A fact copies it from the statement that began it."""

    class Origin(models.TextChoices):
        AGENT = "agent"
        DISTILLED = "distilled"

    FIELDS = (
        *("integration_id", "agent_id", "bucket_id", "chain", "user", "project", "origin"),
        *("text", "name", "subject", "relation", "value", "entities", "expires_at"),
        "needs_approval",
    )
    MARKS = ("rejected_at", "kept_at", "reviewed_at", "approved_at")

    bucket = models.ForeignKey(Bucket, models.CASCADE, related_name="%(class)ss", db_index=False)
    # Statements are replayed a chain at a time: one person's, or one name's.
    chain = models.TextField()
    user = models.TextField(null=True, db_column="user_id")
    project = models.TextField(null=True)
    origin = models.TextField(choices=Origin)
    text = models.TextField()
    name = models.TextField(null=True)
    subject = models.TextField(null=True)
    relation = models.TextField(null=True)
    value = models.TextField(null=True)
    entities = ArrayField(models.TextField(), default=list)
    expires_at = models.DateTimeField(null=True)
    # It would direct the assistant in what it tells others. See facts.screening.
    needs_approval = models.BooleanField(default=False, db_default=False)
    # When somebody marked it. See facts.marks.
    rejected_at = models.DateTimeField(null=True)
    kept_at = models.DateTimeField(null=True)
    reviewed_at = models.DateTimeField(null=True)
    approved_at = models.DateTimeField(null=True)

    class Meta:
        abstract = True

    @property
    def is_held(self) -> bool:
        return self.needs_approval and not (self.approved_at or self.rejected_at)


_IS_UNREVIEWED = Q(closed_at=None, kept_at=None, reviewed_at=None)
IS_HELD = Q(needs_approval=True, approved_at=None, rejected_at=None)


class FactQuerySet(models.QuerySet["Fact"]):
    def current(self, as_of: datetime | None = None) -> Self:
        """Neither replaced, retracted, expired, rejected nor held."""
        return self._begun(as_of).filter(_is_current(as_of))

    def outdated(self, as_of: datetime | None = None) -> Self:
        return self._begun(as_of).exclude(_is_current(as_of)).accepted()

    def accepted(self) -> Self:
        """Neither rejected nor held, and so true at some time."""
        return self.filter(rejected_at=None).exclude(IS_HELD)

    def unreviewed(self) -> Self:
        return self.current().filter(_IS_UNREVIEWED, approved_at=None)

    def having_status(self, status: str, as_of: datetime | None = None) -> Self:
        """A status is one that `Fact.status` gives, or "all"."""
        match status:
            case "current":
                return self.current(as_of)
            case "superseded":
                return self.outdated(as_of).exclude(superseded_by=None)
            case "ended":
                return self.outdated(as_of).filter(superseded_by=None)
            case "rejected":
                return self._begun(as_of).filter(rejected_at__isnull=False)
            case "held":
                return self._begun(as_of).filter(IS_HELD)
            case "all":
                return self._begun(as_of)
        raise ValueError(f"{status!r} is not a status.")

    def _begun(self, as_of: datetime | None) -> Self:
        return self.filter(valid_from__lte=as_of) if as_of else self


def _is_current(as_of: datetime | None) -> Q:
    is_open = Q(closed_at=None)
    if as_of:
        is_open |= Q(closed_at__gt=as_of)
    return is_open & (Q(expires_at=None) | Q(expires_at__gt=as_of or Now()))


class Fact(FactContent):
    """Written by facts.replay alone, as a function of the statements."""

    LATEST_FIRST = ("-valid_from", "-id")

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    # Two clocks: when it was true, and when we learned it.
    valid_from = models.DateTimeField()
    # A fact that is rejected or held closes as it begins.
    closed_at = models.DateTimeField(null=True)
    learned_at = models.DateTimeField(default=timezone.now)
    superseded_by = models.ForeignKey("self", models.SET_NULL, null=True, related_name="replaced")
    loaded_sources: list["Statement"]

    objects = FactQuerySet.as_manager()

    class Meta:
        db_table = "agent_user_memories"
        constraints = [
            models.UniqueConstraint(
                fields=["bucket", "chain"],
                condition=Q(origin="agent", closed_at__isnull=True, kept_at__isnull=True),
                name="one_current_fact_per_name",
            )
        ]
        indexes = [
            models.Index(fields=["bucket", "chain"], name="facts_of_chain"),
            models.Index(fields=["bucket", "-valid_from", "-id"], name="facts_of_bucket"),
            models.Index(fields=["agent", "-valid_from", "-id"], name="facts_latest"),
            models.Index(fields=["agent", "user"], name="facts_of_person"),
            models.Index(fields=["bucket", "user"], name="facts_of_person_in_bucket"),
            # For the lists of the Review page.
            models.Index(
                fields=["agent", "relation", "-valid_from", "-id"], name="facts_of_relation"
            ),
            models.Index(
                fields=["agent", "-valid_from", "-id"],
                condition=_IS_UNREVIEWED,
                name="facts_to_review",
            ),
            models.Index(
                fields=["agent", "-valid_from", "-id"], condition=IS_HELD, name="facts_held"
            ),
            models.Index(
                fields=["agent", "-closed_at", "-id"],
                condition=Q(superseded_by__isnull=False),
                name="facts_replaced",
            ),
            models.Index(
                fields=["agent", "-rejected_at", "-id"],
                condition=Q(rejected_at__isnull=False),
                name="facts_rejected",
            ),
            models.Index(
                fields=["agent", "-kept_at", "-id"],
                condition=Q(kept_at__isnull=False),
                name="facts_kept",
            ),
        ]

    @property
    def valid_to(self) -> datetime | None:
        return self.closed_at or self.expires_at

    @property
    def has_expired(self) -> bool:
        return self.expires_at is not None and self.expires_at <= timezone.now()

    @property
    def status(self) -> str:
        """What `FactQuerySet.having_status` would find, for a fact that is already loaded."""
        if self.rejected_at:
            return "rejected"
        if self.is_held:
            return "held"
        if self.superseded_by_id:
            return "superseded"
        return "ended" if self.closed_at or self.has_expired else "current"

    @property
    def is_assistants(self) -> bool:
        """It is of something that the assistant did or promised."""
        return self.subject == "assistant" and self.relation in ("done", "promise")

    @property
    def citations(self) -> list["Statement"]:
        """Each place in a conversation where it was stated, once. It needs `with_sources`."""
        places = {(source.thread_id, source.turn_id): source for source in self.loaded_sources}
        return [source for source in places.values() if source.thread_id]


S = TypeVar("S", bound="Statement")


class StatementQuerySet(models.QuerySet[S]):
    def affirming(self) -> Self:
        """Those that begin or repeat their fact."""
        return self.exclude(effect=Statement.Effect.ENDS)

    def ending(self) -> Self:
        return self.filter(effect=Statement.Effect.ENDS)


class Statement(FactContent):
    """One time that something was said. With no thread, an agent said it outside any."""

    class Effect(models.TextChoices):
        BEGINS = "begins"
        REPEATS = "repeats"
        ENDS = "ends"

    thread = models.ForeignKey(Thread, models.CASCADE, null=True, related_name="statements")
    turn = models.ForeignKey(Turn, models.CASCADE, null=True, related_name="statements")
    # Who said it, in a group chat. Empty for the thread's own person, and null if it is not known.
    speaker = models.TextField(null=True)
    quote = models.TextField(null=True)
    at = models.DateTimeField()
    retracts = models.BooleanField(default=False)
    # What it is compared with other statements by.
    traits = models.JSONField(default=dict)
    vector = models.BinaryField(null=True)
    is_pinned = models.BooleanField(default=False)
    # What replay made of it.
    fact = models.ForeignKey(Fact, models.SET_NULL, null=True, related_name="sources")
    effect = models.TextField(choices=Effect, default=Effect.BEGINS)

    objects = StatementQuerySet.as_manager()

    class Meta:
        db_table = "agent_statements"
        ordering = ["at", "turn_id", "id"]
        indexes = [
            models.Index(fields=["bucket", "chain", "at"], name="statements_of_chain"),
            models.Index(fields=["bucket"], condition=Q(is_pinned=True), name="statements_pinned"),
            models.Index(
                fields=["bucket", "user"], condition=Q(origin="agent"), name="statements_written"
            ),
        ]


class StatementLinkQuerySet(models.QuerySet["StatementLink"]):
    def within_a_bucket(self) -> Self:
        """The others join two ids of one person, and only recall reads them."""
        return self.filter(later__bucket=F("earlier__bucket"))


class StatementLink(models.Model):
    """How a statement bears on an earlier one. It is judged once, so a replay needs no model."""

    class Kind(models.TextChoices):
        REPEATS = "repeats"
        REPLACES = "replaces"

    later = models.ForeignKey(Statement, models.CASCADE, related_name="links", db_index=False)
    earlier = models.ForeignKey(Statement, models.CASCADE, related_name="later_links")
    kind = models.TextField(choices=Kind)
    chance = models.FloatField(default=1)

    objects = StatementLinkQuerySet.as_manager()

    class Meta:
        db_table = "statement_links"
        constraints = [models.UniqueConstraint(fields=["later", "earlier"], name="one_link_a_pair")]


class Distillation(Job):
    """A turn that is still to be distilled, or a statement that is still to be linked."""

    QUEUE = "distillation"

    turn = models.OneToOneField(Turn, models.CASCADE, null=True)
    statement = models.OneToOneField(Statement, models.CASCADE, null=True)

    class Meta:
        db_table = "distillations"
        indexes = [models.Index(fields=["integration", "at", "turn"], name="distillations_due")]

    @classmethod
    def processed_by(cls) -> str:
        return language_model()

    @classmethod
    def is_undone(cls) -> Q:
        return Q(turn=None) | Q(turn__agent__long_term=True, turn__thread__erasure=None)
