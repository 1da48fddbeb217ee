from collections.abc import Iterable
from typing import Any, Self, cast

from django.contrib.postgres.indexes import GinIndex
from django.contrib.postgres.search import SearchVectorField
from django.db import models
from django.db.models import Q, Subquery, Value
from pgvector.django import HalfVectorField

from agents_memory.common.models_in_use import embedding_model
from agents_memory.common.sql import array
from agents_memory.models.conversations import Thread, Turn
from agents_memory.models.facts import Bucket, Fact
from agents_memory.models.jobs import Job
from agents_memory.models.summaries import Digest, Summary
from agents_memory.models.tenancy import AgentOwned, Integration

IndexedText = Turn | Fact | Digest | Summary


@SearchVectorField.register_lookup
class Matches(models.Lookup[Any]):
    """`terms__matches` takes a tsquery as it is. SearchQuery would parse its words anew."""

    lookup_name = "matches"
    prepare_rhs = False

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, tuple[Any, ...]]:
        terms, terms_values = self.process_lhs(compiler, connection)
        pattern, pattern_values = self.process_rhs(compiler, connection)
        return f"{terms} @@ {pattern}::tsquery", (*terms_values, *pattern_values)


@models.BigAutoField.register_lookup
class AnyId(models.Lookup[Any]):
    """`id__any` takes the text of an array."""

    lookup_name = "any"
    prepare_rhs = False

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, tuple[Any, ...]]:
        column, values = self.process_lhs(compiler, connection)
        return f"{column} = ANY(%s::bigint[])", (*values, self.rhs)


class PassageQuerySet(models.QuerySet["Passage"]):
    def visible(self) -> Self:
        """Not those of threads that an erasure has hidden."""
        return self.exclude(thread__in=Thread.objects.hidden())

    def among(self, ids: Iterable[int]) -> Self:
        """As `pk__in`, which takes many times as long for thousands of ids."""
        return self.filter(pk__any=array(ids))


def for_each_row(correlated: models.QuerySet[Any]) -> Subquery:
    """Like Exists, for at most one row, but Postgres cannot turn it into a scan of that table."""
    return Subquery(correlated.values(found=Value(True)), output_field=models.BooleanField())


class Passage(AgentOwned):
    """A stretch of a text that is short enough to embed: the unit of search."""

    class Kind(models.TextChoices):
        TURN = "turn"
        FACT = "fact"
        DIGEST = "digest"
        SUMMARY = "summary"

    kind = models.TextField(choices=Kind)
    user = models.TextField(null=True, db_column="user_id")
    bucket = models.ForeignKey(Bucket, models.DO_NOTHING, related_name="+", db_index=False)
    thread = models.ForeignKey(
        Thread, models.CASCADE, null=True, related_name="passages", db_index=False
    )
    turn = models.ForeignKey(Turn, models.CASCADE, null=True, related_name="passages")
    fact = models.ForeignKey(
        Fact, models.CASCADE, null=True, related_name="passages", db_index=False
    )
    digest = models.ForeignKey(
        Digest, models.CASCADE, null=True, related_name="passages", db_index=False
    )
    summary = models.ForeignKey(
        Summary, models.CASCADE, null=True, related_name="passages", db_index=False
    )
    # Copied from its source, so that ranking need not read those.
    at = models.DateTimeField()
    seq = models.PositiveIntegerField(null=True)
    role = models.TextField(null=True)
    speaker = models.TextField(null=True)
    has_question = models.BooleanField()
    # Offsets into the text, in characters.
    start = models.PositiveIntegerField()
    stop = models.PositiveIntegerField()
    # The offsets of each secret in it, which no hit shows. Null if it has none.
    secrets = models.JSONField(null=True)
    # Made by search.words, not by Postgres's parser.
    terms = SearchVectorField()
    word_count = models.PositiveIntegerField()

    objects = PassageQuerySet.as_manager()

    class Meta:
        db_table = "search_passages"
        indexes = [
            models.Index(fields=["agent", "user"], name="passages_of_person"),
            models.Index(fields=["agent", "at"], name="passages_by_time"),
            models.Index(fields=["bucket", "kind"], name="passages_of_bucket"),
            models.Index(fields=["thread", "seq"], name="passages_of_thread"),
            models.Index(fields=["fact"], condition=Q(fact__isnull=False), name="passages_of_fact"),
            models.Index(
                fields=["digest"], condition=Q(digest__isnull=False), name="passages_of_digest"
            ),
            models.Index(
                fields=["summary"], condition=Q(summary__isnull=False), name="passages_of_summary"
            ),
            # Every search reads the whole pending list, so it is kept short.
            GinIndex(fields=["terms"], name="passages_by_term", gin_pending_list_limit=256),
        ]

    @property
    def source(self) -> IndexedText:
        return cast(IndexedText, getattr(self, self.kind))


class Embedding(Job):
    """A passage's vector. While `model` is not the one in use, the row is work to do."""

    QUEUE = "embedding"

    passage = models.OneToOneField(Passage, models.CASCADE, primary_key=True)
    model = models.TextField(default="")
    # No fixed dimension, so that the model can change.
    vector = HalfVectorField(null=True)

    class Meta:
        db_table = "search_embeddings"
        indexes = [
            models.Index(fields=["integration", "model", "-at", "-passage"], name="embeddings_due"),
            models.Index(
                fields=["integration", "failed_with"],
                condition=Q(failed_with__isnull=False),
                name="embeddings_failed",
            ),
        ]

    @classmethod
    def processed_by(cls) -> str | None:
        return embedding_model()

    @classmethod
    def is_undone(cls) -> Q:
        # Two ranges, where `<>` would do, let the index skip all that is done.
        return Q(model__lt=embedding_model()) | Q(model__gt=embedding_model())


class ToolText(AgentOwned):
    """A stretch of a tool's call or result in working memory, for operators to search."""

    thread = models.ForeignKey(Thread, models.CASCADE, related_name="tool_texts", db_index=False)
    # Of the whole call or result. See conversations.tool_parts.
    fingerprint = models.BigIntegerField()
    start = models.PositiveIntegerField()
    # The last version that holds it. Null while the latest that was indexed does.
    last_version = models.PositiveIntegerField(null=True)
    kind = models.TextField()
    name = models.TextField()
    # With its secrets masked, so they cannot be found either.
    text = models.TextField()
    terms = SearchVectorField()

    class Meta:
        db_table = "tool_texts"
        indexes = [
            GinIndex(fields=["terms"], name="tool_texts_by_term", gin_pending_list_limit=256)
        ]
        constraints = [
            models.UniqueConstraint(
                fields=["thread", "fingerprint", "start"], name="one_of_a_tool_text"
            )
        ]


class PassageChange(models.Model):
    """Only the sum of a slot's marks means anything: it is the version of that slot's passages.

    Whenever passages, facts or statements change, triggers add a random mark for their person,
    for their bucket and for everybody. So writers never wait for each other, and a version never
    comes back, even after a restore. Many people share each slot. search.changes merges the rows.
    """

    EVERYBODY = 0

    integration = models.ForeignKey(
        Integration, models.DO_NOTHING, related_name="+", db_index=False, db_constraint=False
    )
    slot = models.IntegerField()
    mark = models.BigIntegerField()
    is_merged = models.BooleanField(db_default=False)

    class Meta:
        db_table = "passage_changes"
        indexes = [
            models.Index(fields=["integration", "slot"], name="changes_of_slot"),
            models.Index(fields=["id"], condition=Q(is_merged=False), name="changes_to_merge"),
        ]
        constraints = [
            models.UniqueConstraint(
                fields=["integration", "slot"],
                condition=Q(is_merged=True),
                name="one_merged_change",
            )
        ]
