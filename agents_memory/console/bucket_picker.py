"""The Facts tab's list of people and shared buckets."""

from dataclasses import dataclass
from typing import Any

from agents_memory.common.limits import PAGE_DEFAULT
from agents_memory.common.paging import page_of
from agents_memory.console import sql
from agents_memory.console.pages import Visit
from agents_memory.facts.history import current_counts
from agents_memory.models import Bucket


@dataclass
class BucketChoice:
    bucket: Bucket
    fact_count: int


def bucket_picker(visit: Visit, *, typed: str, cursor: str) -> dict[str, Any]:
    everyone = visit.access.people(visit.agent)
    matching = everyone.filter(user__icontains=typed) if typed else everyone
    people = page_of(matching, order=["user"], cursor=cursor)
    shared = [] if cursor else _shared_buckets(visit, typed)  # only on the first page
    facts = visit.access.facts(visit.agent)
    by_person = current_counts(facts, "user", [bucket.user for bucket in people.items])
    by_bucket = current_counts(facts, "bucket", shared) if shared else {}
    return {
        "shared": [BucketChoice(bucket, by_bucket.get(bucket.pk, 0)) for bucket in shared],
        "people": [BucketChoice(bucket, by_person.get(bucket.user, 0)) for bucket in people.items],
        "more_people": people.next,
    }


def _shared_buckets(visit: Visit, typed: str) -> list[Bucket]:
    if not sql.has_shared_bucket(visit.access.integration):
        return []
    buckets = visit.access.buckets(visit.agent).shared()
    if typed:
        buckets = buckets.filter(project__icontains=typed)
    return list(buckets.order_by("scope", "project")[:PAGE_DEFAULT])
