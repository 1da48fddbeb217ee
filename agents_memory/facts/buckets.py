"""Decides who shares facts with whom."""

from typing import Any

from agents_memory.models import Agent, Bucket, Thread
from agents_memory.problems import Invalid


def bucket_for(thread: Thread) -> Bucket:
    """The thread must be locked, which also keeps its bucket from being removed as unused."""
    return Bucket.objects.get_or_create(**_identity(thread.agent, thread.user, thread))[0]


def lock_bucket(agent: Agent, *, user: str | None, thread: Thread | None = None) -> Bucket:
    """Whoever changes a bucket's facts holds this lock, and takes it after any thread's."""
    buckets = Bucket.objects.select_for_update(no_key=True)
    return buckets.get_or_create(**_identity(agent, user, thread))[0]


def _identity(agent: Agent, user: str | None, thread: Thread | None) -> dict[str, Any]:
    owner = {"integration_id": agent.integration_id, "agent": agent}
    if user is not None:
        return {**owner, "scope": Bucket.Scope.PERSON, "user": user}
    if thread is not None:
        return {**owner, "scope": Bucket.Scope.THREAD, "thread": thread}
    raise Invalid("is needed, or a thread: a fact must belong to someone.", field="user")


def remove_if_unused(bucket: Bucket) -> None:
    """A person's id goes with the last thing that was held on them. The bucket must be locked."""
    threads = Thread.objects.filter(agent=bucket.agent, user=bucket.user)
    if bucket.scope == Bucket.Scope.PERSON and not threads.exists() and not bucket.facts.exists():
        bucket.delete()
