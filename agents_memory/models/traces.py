from django.db import models
from django.db.models import Q

from agents_memory.models.conversations import Thread
from agents_memory.models.jobs import Job


class WaitingSpan(Job):
    """A span that is held until more of its trace has arrived. See traces.held_spans."""

    QUEUE = "trace"

    # Those of the key that sent it.
    pins = models.JSONField()
    trace_id = models.TextField()
    span_id = models.TextField()
    # As far as its trace has told.
    agent = models.TextField(null=True)
    thread_key = models.TextField(null=True)
    user = models.TextField(null=True, db_column="user_id")
    # A traces.conventions.Step, as JSON.
    step = models.BinaryField()
    # A shorter one, set once it has been read. It is then no job, and is deleted at `retry_at`.
    outline = models.BinaryField(null=True)
    was_aside = models.BooleanField(db_default=False)
    # Another trace of its thread may change how it is read.
    bears_on_thread = models.BooleanField(db_default=True)

    class Meta:
        db_table = "waiting_spans"
        constraints = [
            models.UniqueConstraint(
                fields=["integration", "trace_id", "span_id", "pins"], name="span_waits_once"
            )
        ]
        indexes = [
            models.Index(fields=["integration", "thread_key"], name="spans_of_thread"),
            models.Index(fields=["integration"], condition=Q(outline=None), name="spans_unread"),
            models.Index(fields=["retry_at"], name="spans_by_time"),
        ]

    @classmethod
    def is_undone(cls) -> Q:
        return Q(outline=None)


class TracedCall(models.Model):
    """A model call that has been read into its thread, so that it is not read twice."""

    thread = models.ForeignKey(Thread, models.CASCADE, related_name="traced_calls", db_index=False)
    trace_id = models.TextField()
    span_id = models.TextField()
    started_at = models.DateTimeField()
    # A hash of its system prompt's start. Null if it was no part of the conversation.
    prompt_mark = models.BigIntegerField(null=True)
    # As traces.transcript.Transcript has them.
    resends = models.BooleanField(db_default=False)
    opening = models.JSONField(db_default=[])

    class Meta:
        db_table = "traced_calls"
        constraints = [
            models.UniqueConstraint(fields=["thread", "span_id", "trace_id"], name="call_read_once")
        ]
        indexes = [models.Index(fields=["thread", "-started_at"], name="calls_latest")]
