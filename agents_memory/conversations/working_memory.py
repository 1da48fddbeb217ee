"""Stores what an agent carries into its next turn, byte for byte."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.db import transaction
from django.utils import timezone

from agents_memory.common import limits
from agents_memory.common.preconditions import Preconditions
from agents_memory.common.problems import NotFound, TooLarge
from agents_memory.conversations.threads import lock_thread
from agents_memory.conversations.tool_errors import note_unreviewed_tool_errors
from agents_memory.conversations.versions import replace_working_memory
from agents_memory.jobs.enqueue import enqueue_reviews
from agents_memory.models import Thread, WorkingMemory
from agents_memory.tenancy.access import Access


@dataclass
class Checkpoint:
    payload: bytes
    content_type: str = "application/json"
    iteration: int | None = None
    tokens: int | None = None
    summarised: range | None = None
    at: datetime | None = None


def _check(preconditions: Preconditions | None, thread: Thread) -> None:
    if preconditions:
        stored = WorkingMemory.objects.filter(thread=thread).values_list("version", flat=True)
        preconditions.check("working memory", stored.first() or 0)


@transaction.atomic
def save_working_memory(
    access: Access,
    *,
    agent: str,
    key: str,
    checkpoint: Checkpoint,
    user: Any = None,
    preconditions: Preconditions | None = None,
) -> WorkingMemory:
    thread = lock_thread(access, agent=agent, key=key, user=user)
    _check(preconditions, thread)
    thread.last_activity_at = max(thread.last_activity_at, checkpoint.at or timezone.now())
    return store_checkpoint(thread, checkpoint, origin=WorkingMemory.Origin.AGENT)


def store_checkpoint(thread: Thread, checkpoint: Checkpoint, *, origin: str) -> WorkingMemory:
    """The thread must be locked."""
    if len(checkpoint.payload) > limits.WORKING_MEMORY_BYTES:
        limit = limits.describe_size(limits.WORKING_MEMORY_BYTES)
        raise TooLarge(f"is over the limit of {limit}.", field="working memory")
    thread.checkpoint_count += 1
    thread.save(update_fields=["checkpoint_count", "last_activity_at"])
    memory = WorkingMemory(
        integration_id=thread.integration_id,
        agent_id=thread.agent_id,
        thread_id=thread.pk,  # the thread itself would make a cycle, which keeps the payload alive
        payload=checkpoint.payload,
        content_type=checkpoint.content_type,
        size=len(checkpoint.payload),
        origin=origin,
        version=thread.checkpoint_count,
        iteration=checkpoint.iteration,
        tokens=checkpoint.tokens,
        turn_count=thread.turn_count,
        summarised_from=checkpoint.summarised[0] if checkpoint.summarised else None,
        summarised_to=checkpoint.summarised[-1] if checkpoint.summarised else None,
        updated_at=checkpoint.at or timezone.now(),
    )
    if thread.agent.working_memory_versions <= 1:
        note_unreviewed_tool_errors(thread)
    replace_working_memory(thread, memory)
    enqueue_reviews([thread])
    return memory


@transaction.atomic
def clear_working_memory(
    access: Access, *, agent: str, key: str, preconditions: Preconditions
) -> None:
    threads = access.threads(agent).select_for_update(no_key=True)
    thread = threads.filter(key=limits.clean_thread_key(key)).first()
    if thread is None:
        raise NotFound("No such thread.")
    _check(preconditions, thread)
    note_unreviewed_tool_errors(thread)
    WorkingMemory.objects.filter(thread=thread).delete()
    thread.earlier_working_memory.all().delete()
    thread.tool_texts.all().delete()
    Thread.objects.filter(pk=thread.pk).update(first_lost_seq=None)
    enqueue_reviews([thread])  # a strategy's context may take its place
