"""Stores what an agent carries into its next turn, byte for byte."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.db import transaction
from django.utils import timezone

from agents_memory import limits
from agents_memory.access import Access
from agents_memory.conversations.threads import lock_thread
from agents_memory.models import Thread, WorkingMemory
from agents_memory.problems import NotFound, Stale, TooLarge


@dataclass
class Checkpoint:
    payload: bytes
    content_type: str = "application/json"
    iteration: int | None = None
    tokens: int | None = None
    summarised: range | None = None
    at: datetime | None = None


@dataclass
class Preconditions:
    """The ETags of If-Match and If-None-Match. None: the header was not sent."""

    match: list[str] | None = None
    none_match: list[str] | None = None

    def check(self, thread: Thread) -> None:
        if self.match is None and self.none_match is None:
            return
        stored = without_payload(thread)
        tags = {"*", stored.etag} if stored else set()
        state = f"is at version {stored.version}" if stored else "does not exist"
        if self.match is not None and not tags.intersection(self.match):
            raise Stale(f"the working memory {state}.", field="If-Match")
        if tags.intersection(self.none_match or ()):
            raise Stale(f"the working memory exists, and {state}.", field="If-None-Match")


def without_payload(thread: Thread) -> WorkingMemory | None:
    return WorkingMemory.objects.defer("payload").filter(thread=thread).first()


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
    if preconditions:
        preconditions.check(thread)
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
        thread=thread,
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
    memory.save(force_insert=thread.checkpoint_count == 1)
    return memory


@transaction.atomic
def clear_working_memory(
    access: Access, *, agent: str, key: str, preconditions: Preconditions
) -> None:
    threads = access.threads(agent).select_for_update(no_key=True)
    thread = threads.filter(key=limits.clean_thread_key(key)).first()
    if thread is None:
        raise NotFound("No such thread.")
    preconditions.check(thread)
    WorkingMemory.objects.filter(thread=thread).delete()
