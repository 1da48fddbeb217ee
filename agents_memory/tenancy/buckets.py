"""Decides which bucket a write goes to. What a reader reaches is in access.py."""

from datetime import datetime
from typing import Any

from django.db.models import Case, Q, When

from agents_memory.common.problems import Invalid
from agents_memory.models import Agent, Bucket, Fact, Thread
from agents_memory.tenancy import sql
from agents_memory.tenancy.access import Access, one
from agents_memory.tenancy.hashes import user_hash
from agents_memory.tenancy.tombstones import lock_person, refuse_if_just_erased

Scope = Agent.Scope


def identity(
    access: Access,
    agent: Agent,
    *,
    user: str | None,
    project: str | None,
    thread: Thread | None = None,
    scope: str | None = None,
) -> dict[str, Any]:
    """The columns that name the bucket. Lacking what its scope needs, a write stays private."""
    found: dict[str, Any]
    scope = scope or agent.scope
    if scope == Scope.INTEGRATION:
        found = {"scope": scope}
    elif scope == Scope.AGENT:
        found = {"scope": scope, "agent": agent}
    elif scope == Scope.PROJECT and project and access.reaches_projects:
        found = {"scope": scope, "project": project}
    elif scope == Scope.PERSON_ALL_AGENTS and user:
        found = {"scope": scope, "user": user}
    elif user and scope != Bucket.THREAD_SCOPE:
        found = {"scope": Scope.PERSON, "agent": agent, "user": user}
    elif thread:
        found = {"scope": Bucket.THREAD_SCOPE, "agent": agent, "thread": thread}
    else:
        raise Invalid(f"is needed: this agent's scope is '{agent.scope}'.", field="user")
    return {"integration_id": agent.integration_id, "agent": None, **found}


def find_bucket(access: Access, agent: Agent, *, user: str | None, project: str | None) -> Q:
    """Matches the bucket that such a write would go to, if there is one."""
    try:
        return Q(**identity(access, agent, user=user, project=project))
    except Invalid:
        return Q(pk__in=[])


def named_bucket(
    access: Access, agent: Agent, *, bucket: str | None, user: Any, project: Any
) -> Bucket | None:
    """The one that a request names by its id, or by person and project. It may be unsaved."""
    person, named_project = access.user(user), access.project(project)
    if bucket is not None:
        return one(access.buckets(agent.name), "bucket", pk=bucket)
    if person is None and named_project is None:
        return None
    columns = identity(access, agent, user=person, project=named_project)
    stored = Bucket.objects.filter(**columns).first() if agent.pk else None
    return stored or Bucket(**columns)


def with_linked_buckets(bucket: Bucket) -> list[int]:
    """Its id if it is stored, and those of the same person's buckets under their other ids."""
    others = sql.ids_of_person(bucket.integration_id, bucket.user)[1:] if bucket.user else []
    alike = Bucket.objects.filter(
        integration=bucket.integration_id, scope=bucket.scope, agent=bucket.agent_id
    )
    stored = [bucket.pk] if bucket.pk else []
    return [*stored, *alike.filter(user__in=others).values_list("pk", flat=True)]


def buckets_beside(bucket: Bucket, user: str | None) -> list[int]:
    """Those of other scopes that hold facts of this person's, and that a recall may read with it.

    A recall reads a private bucket beside a wider one, and never two wider ones.
    """
    if user is None:
        return []
    return sql.buckets_beside(bucket, sql.ids_of_person(bucket.integration_id, user))


def bucket_for(
    access: Access,
    agent: Agent,
    *,
    user: str | None,
    project: str | None,
    thread: Thread | None,
    scope: str | None = None,
) -> Bucket:
    """`scope` stands in for the agent's, for what was written under another."""
    columns = identity(access, agent, user=user, project=project, thread=thread, scope=scope)
    # A locked thread keeps its person's private bucket from being removed, but not this one.
    return _stored(access, columns, lock=columns["scope"] == Scope.PERSON_ALL_AGENTS)


def _stored(access: Access, columns: dict[str, Any], *, lock: bool) -> Bucket:
    """Creates it if it is new."""
    unsaved = Bucket(**columns)
    if unsaved.user:
        unsaved.user_hash = user_hash(access.integration, unsaved.user)
    # Another write may make it first, and it may be removed before we can read it.
    while not (found := sql.find_stored_bucket(unsaved, lock=lock)):
        sql.create_bucket_if_new(unsaved)
    return found


def add_person(access: Access, agent: Agent, user: str) -> datetime | None:
    """Gives the person a private bucket, whatever the scope, and locks it.

    Refuses one who was just erased. Returns when they were erased, if that is longer ago.
    """
    lock_person(access.integration, user)
    erased_at = refuse_if_just_erased(access.integration, agent=agent.name, user=user)
    private = identity(access, agent, user=user, project=None, scope=Scope.PERSON)
    _stored(access, private, lock=True)
    return erased_at


def lock_buckets(*conditions: Any, **lookup: Any) -> list[Bucket]:
    """Whoever changes a bucket's statements holds this lock, and takes it after any thread's."""
    buckets = Bucket.objects.select_for_update(no_key=True).filter(*conditions, **lookup)
    # Private ones first, as a write takes them.
    return list(buckets.order_by(Case(When(scope=Scope.PERSON, then=0), default=1), "pk"))


def remove_if_unused(bucket: Bucket) -> None:
    """A person's id goes with the last thing that was held on them. The bucket must be locked."""
    is_erased = bucket.scope == Bucket.ERASED_SCOPE
    if not (is_erased or bucket.user) or bucket.turns.exists() or bucket.statements.exists():
        return
    theirs = {"agent": bucket.agent_id, "user": bucket.user}
    held: list[Any] = [bucket.core_versions, bucket.recall_checks]
    held += [Thread.objects.filter(**theirs), Fact.objects.filter(**theirs)]
    if is_erased or not any(rows.exists() for rows in held):
        bucket.delete()
