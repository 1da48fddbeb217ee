"""Decides which bucket a write goes to. What a reader reaches is in access.py."""

from typing import Any

from django.db.models import Case, Q, When

from agents_memory.access import Access, one
from agents_memory.models import Agent, Bucket, Fact, Thread
from agents_memory.problems import Invalid

Scope = Agent.Scope


def identity(
    access: Access,
    agent: Agent,
    *,
    user: str | None,
    project: str | None,
    thread: Thread | None = None,
) -> dict[str, Any]:
    """The columns that name the bucket. Lacking what its scope needs, a write stays private."""
    found: dict[str, Any]
    if agent.scope == Scope.INTEGRATION:
        found = {"scope": agent.scope}
    elif agent.scope == Scope.AGENT:
        found = {"scope": agent.scope, "agent": agent}
    elif agent.scope == Scope.PROJECT and project and access.reaches_projects:
        found = {"scope": agent.scope, "project": project}
    elif agent.scope == Scope.PERSON_ALL_AGENTS and user:
        found = {"scope": agent.scope, "user": user}
    elif user:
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


def bucket_for(
    access: Access, agent: Agent, *, user: str | None, project: str | None, thread: Thread | None
) -> Bucket:
    columns = identity(access, agent, user=user, project=project, thread=thread)
    buckets = Bucket.objects.all()
    # A locked thread keeps its person's private bucket from being removed, but not this one.
    if columns["scope"] == Scope.PERSON_ALL_AGENTS:
        buckets = buckets.select_for_update(no_key=True)
    return buckets.get_or_create(**columns)[0]


def enrol(agent: Agent, user: str) -> None:
    """Gives the person a private bucket, whatever the scope, and locks it."""
    Bucket.objects.select_for_update(no_key=True).get_or_create(
        integration_id=agent.integration_id, scope=Scope.PERSON, agent=agent, user=user
    )


def lock_buckets(*conditions: Any, **lookup: Any) -> list[Bucket]:
    """Whoever changes a bucket's statements holds this lock, and takes it after any thread's."""
    buckets = Bucket.objects.select_for_update(no_key=True).filter(*conditions, **lookup)
    # Private ones first, as a write takes them.
    return list(buckets.order_by(Case(When(scope=Scope.PERSON, then=0), default=1), "pk"))


def remove_if_unused(bucket: Bucket) -> None:
    """A person's id goes with the last thing that was held on them. The bucket must be locked."""
    if bucket.user is None or bucket.turns.exists() or bucket.statements.exists():
        return
    if bucket.core_versions.exists():
        return
    theirs = {"agent": bucket.agent_id, "user": bucket.user}
    if not (Thread.objects.filter(**theirs).exists() or Fact.objects.filter(**theirs).exists()):
        bucket.delete()
