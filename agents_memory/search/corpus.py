"""The passages that a query is ranked among, and which of them may be hits."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from django.db.models import Q, Value

from agents_memory.conversations.metadata import MetadataFilter
from agents_memory.models.search import PassageQuerySet
from agents_memory.search import sql

MOST_READ_WHOLE = 3000


@dataclass(frozen=True)
class HitFilter:
    """What may be a hit. The rest of a corpus still gives context and word statistics."""

    only_current: bool = True
    kinds: Sequence[str] | None = None
    collection: str | None = None
    role: str | None = None
    since: datetime | None = None
    until: datetime | None = None
    metadata: MetadataFilter | None = None
    # It must lie in one of them.
    periods: Sequence[tuple[datetime, datetime]] = ()

    def apply(self, passages: PassageQuerySet) -> PassageQuerySet:
        passages = passages.filter(self.condition)
        return passages.filter(sql.IS_CURRENT) if self.only_current else passages

    @property
    def condition(self) -> Q:
        """All but `only_current`."""
        condition = self.dates
        if self.kinds:
            condition &= Q(kind__in=self.kinds)
        if self.collection:
            condition &= Q(summary__collection=self.collection)
        if self.role:
            condition &= Q(role=self.role)
        if self.metadata:
            condition &= self.metadata.passages
        return condition

    @property
    def dates(self) -> Q:
        condition = Q()
        for period in self.periods:
            condition |= Q(at__range=period)
        if self.since:
            condition &= Q(at__gte=self.since)
        if self.until:
            condition &= Q(at__lte=self.until)
        return condition


EVERYTHING = HitFilter(only_current=False)


@dataclass
class PassageList:
    """Some of a corpus's passages."""

    ids: list[int]
    # Those that do not meet the hit filter's `condition`.
    filtered_out: list[int]
    speakers: set[str]


def list_passages(
    passages: PassageQuerySet, hit_filter: HitFilter, *, most: int | None = None
) -> PassageList:
    condition = hit_filter.condition
    marked = passages.annotate(passes=condition or Value(True)).values("id", "speaker", "passes")
    ids, filtered_out, speakers = sql.summarise_passages(marked[:most])
    return PassageList(ids, filtered_out, set(speakers))


class Corpus:
    def __init__(
        self, passages: PassageQuerySet, integration_id: int, hit_filter: HitFilter
    ) -> None:
        self.passages = passages
        self.integration_id = integration_id
        self.hit_filter = hit_filter
        # Of a large corpus, only the first.
        self.listing = list_passages(passages, hit_filter, most=MOST_READ_WHOLE + 1)

    @property
    def is_small(self) -> bool:
        """A small corpus is ranked whole. A large one is first narrowed to its candidates."""
        return len(self.listing.ids) <= MOST_READ_WHOLE
