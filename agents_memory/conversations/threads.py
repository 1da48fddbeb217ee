"""The one door through which every write reaches a thread."""

from typing import Any

from django.db.models import Q

from agents_memory.common import limits
from agents_memory.common.problems import Conflict, NotFound
from agents_memory.conversations import sql
from agents_memory.models import Agent, Thread
from agents_memory.tenancy.access import Access
from agents_memory.tenancy.agents import ensure_agent
from agents_memory.tenancy.buckets import add_person
from agents_memory.tenancy.hashes import thread_hash
from agents_memory.tenancy.tombstones import refuse_if_just_erased


def _find_or_create(
    access: Access, agent: Agent, key: str, user: str | None, project: str | None
) -> tuple[Thread, bool]:
    # Another write may make it first, and it may be erased before we can read it.
    while True:
        if found := sql.find_and_lock_thread(agent, key):
            return found, False
        hashed = thread_hash(access.integration, agent.name, key)
        if created := sql.create_thread(agent, key, key_hash=hashed, user=user, project=project):
            return created, True


def find_for_quick_append(
    access: Access, *, agent: str, key: Any, user: Any, project: Any
) -> tuple[Thread, int] | None:
    """The thread, unlocked, and its private bucket, if this write would change neither's owner."""
    key = limits.clean_thread_key(key)
    user, project, owner = access.user(user), access.project(project), access.agent(agent)
    found = access.named_threads.pop((agent, key), None)
    if found is None or owner is None or owner.scope != Agent.Scope.PERSON:
        return None
    thread, bucket_id = found
    if thread.erased_at:  # its key or its person was erased before, so old turns are refused
        return None
    if user not in (None, thread.user) or project not in (None, thread.project):
        return None
    thread.agent = owner
    return thread, bucket_id


def lock_thread(
    access: Access, *, agent: str, key: Any, user: Any = None, project: Any = None
) -> Thread:
    """Creates the thread if it is new, and holds it until the caller's transaction ends."""
    key = limits.clean_thread_key(key)
    named = {"user": access.user(user), "project": access.project(project)}
    owner = ensure_agent(access, agent)
    thread, created = _find_or_create(access, owner, key, **named)
    thread.agent = owner
    erased = []
    if created:
        # Checked after the insert, which waits for an erasure that is still under way.
        erased.append(refuse_if_just_erased(access.integration, agent=agent, key=key))
    if not access.reaches(thread):
        raise NotFound("No such thread.")

    new_person = named["user"] if created or thread.user is None else None
    for field, value in named.items():
        if value is None or value == getattr(thread, field):
            continue
        if field == "user" and access.is_same_person(value, thread.user):
            continue
        if getattr(thread, field) is not None:
            remedy = " If both ids are one person's, link them first." if field == "user" else ""
            raise Conflict(
                f"this thread belongs to another {field}, which never changes.{remedy}", field=field
            )
        setattr(thread, field, value)
        thread.save(update_fields=[field])
    if new_person:
        erased.append(add_person(access, owner, new_person))
        if not created:
            thread.passages.update(user=thread.user)
            thread.index_jobs.update(user=thread.user)
    if any(erased):
        thread.erased_at = max(filter(None, [*erased, thread.erased_at]))
        thread.save(update_fields=["erased_at"])
    return thread


def matching(text: str) -> Q:
    """Threads whose person, title or key has every word of the text."""
    found = Q()
    for word in limits.storable(text).split()[:8]:
        found &= Q(
            *((f"{field}__icontains", word) for field in ("user", "title", "opening", "key")),
            _connector=Q.OR,
        )
    return found
