"""Facts as a list shows them: each with its sources, its successor and what it replaced."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from uuid import UUID

from agents_memory.console import sql
from agents_memory.console.sql import Citation, Neighbour
from agents_memory.models import Bucket, Fact
from agents_memory.people.shown import People


@dataclass
class FactRow:
    fact: Fact
    bucket: Bucket
    # Each place once.
    citations: list[Citation]
    earlier: list[Neighbour]
    successor: Neighbour | None

    @property
    def shows(self) -> list[People]:
        people = People([self.fact.user, self.successor.user if self.successor else None])
        people.update(each.user for each in self.earlier)
        for each in self.citations:
            people.update((each.user, each.thread_user))
        return [people]


def fact_rows(facts: Collection[Fact]) -> list[FactRow]:
    if not facts:
        return []
    places: dict[UUID, dict[tuple[int, int | None], Citation]] = defaultdict(dict)
    for citation in sql.citations_of(facts):
        places[citation.fact_id][citation.thread_id, citation.seq] = citation
    by_id: dict[UUID | None, Neighbour] = {}
    replaced_by = defaultdict(list)
    for neighbour in sql.neighbours_of(facts):
        by_id[neighbour.pk] = neighbour
        replaced_by[neighbour.superseded_by_id].append(neighbour)
    buckets = sql.buckets_of(facts)
    return [
        FactRow(
            fact,
            bucket=buckets[fact.bucket_id],
            citations=list(places[fact.pk].values()),
            earlier=replaced_by[fact.pk],
            successor=by_id.get(fact.superseded_by_id),
        )
        for fact in facts
        if fact.bucket_id in buckets  # or it has been erased meanwhile
    ]
