"""Saved Recall tests, which run daily and on demand."""

import logging
from collections.abc import Iterable
from datetime import timedelta

from django.db import transaction
from django.db.models import Count, Q, QuerySet
from django.utils import timezone

from agents_memory.common import limits
from agents_memory.common.problems import Invalid, NotFound, Problem, TooLarge
from agents_memory.conversations.metadata import MetadataFilter
from agents_memory.models import Bucket, Integration, RecallCheck
from agents_memory.recall.recall import recall
from agents_memory.recall.verdicts import Cause, judge
from agents_memory.tenancy.access import Access
from agents_memory.tenancy.agents import ensure_agent
from agents_memory.tenancy.audit import Action, record
from agents_memory.tenancy.buckets import add_person, lock_buckets, remove_if_unused

RUN_EVERY = timedelta(days=1)
# Of those that are due, so many run each time that the scheduler asks.
DUE_AT_ONCE = 50
IS_FAILING = Q(cause__isnull=False) & ~Q(cause=Cause.RECALLED)

logger = logging.getLogger(__name__)


def checks_of(access: Access, agent: str) -> QuerySet[RecallCheck]:
    checks = RecallCheck.objects.filter(integration=access.integration, agent__name=agent)
    return checks.select_related("agent", "bucket__thread").order_by("pk")


@transaction.atomic
def save_check(
    access: Access, *, agent: str, bucket: Bucket, **asked: str | int | None
) -> RecallCheck:
    """Takes `query`, `expected`, `budget`, `user`, `project` and `metadata_filter`."""
    owner, user = ensure_agent(access, agent), access.user(asked.get("user"))
    fields = {
        "user": user,
        "project": access.project(asked.get("project")),
        "query": limits.clean_text(asked.get("query") or "", "query", limits.QUERY_BYTES),
        "expected": limits.clean_text(asked["expected"], "expected", limits.QUERY_BYTES).strip(),
        "budget": asked.get("budget") or limits.RECALL_TOKENS,
        "metadata_filter": asked.get("metadata_filter") or "",
    }
    if not fields["expected"]:
        raise Invalid("must say what should come back.", field="expected")
    MetadataFilter.typed(str(fields["metadata_filter"]))  # refuses one that cannot be read
    if user:
        add_person(access, owner, user)
    if not lock_buckets(~Q(scope=Bucket.ERASED_SCOPE), pk=bucket.pk):
        raise NotFound("No such bucket.")
    checks = checks_of(access, agent)
    if same := checks.filter(bucket=bucket, **fields).first():
        return same
    if checks.count() >= limits.CHECKS_OF_AGENT:
        raise TooLarge(
            f"An agent may have {limits.CHECKS_OF_AGENT} saved checks. Delete one first."
        )
    record(access, Action.CHANGE, "recall check: saved", agent=agent, user=user)
    return RecallCheck.objects.create(
        integration=access.integration, agent=owner, bucket=bucket, **fields
    )


@transaction.atomic
def delete_check(access: Access, check: RecallCheck) -> None:
    buckets = lock_buckets(pk=check.bucket_id)
    check.delete()
    record(access, Action.CHANGE, "recall check: deleted", agent=check.agent.name, user=check.user)
    for bucket in buckets:
        remove_if_unused(bucket)


def run_checks(access: Access, checks: Iterable[RecallCheck]) -> None:
    """Sets each one's `cause`. They are not in the recall log."""
    for check in checks:
        recalled = recall(
            access,
            agent=check.agent.name,
            query=check.query,
            user=check.user,
            project=check.project,
            thread=check.bucket.thread.key if check.bucket.thread else None,
            metadata=MetadataFilter.typed(check.metadata_filter),
            max_tokens=check.budget,
        )
        check.cause, check.ran_at = judge(recalled, check.expected).cause, timezone.now()
        RecallCheck.objects.filter(pk=check.pk).update(cause=check.cause, ran_at=check.ran_at)


def run_due_checks() -> None:
    due = RecallCheck.objects.exclude(ran_at__gt=timezone.now() - RUN_EVERY).order_by("?")
    for check in due.select_related("integration", "agent", "bucket__thread")[:DUE_AT_ONCE]:
        try:
            run_checks(Access(check.integration, actor="daily checks"), [check])
        except Problem as problem:  # as when what it found is erased meanwhile
            logger.warning("A recall check could not run: %s.", type(problem).__name__)


def count_failing_checks(integration: Integration) -> dict[str, int]:
    """By agent."""
    failing = RecallCheck.objects.filter(IS_FAILING, agent__integration=integration)
    return dict(failing.values_list("agent__name").annotate(Count("id")))
