"""The passages that a query is ranked among, and which of them may be hits."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from typing import Self

import numpy as np
from django.conf import settings
from django.db.models import Q
from django.utils.functional import cached_property

from agents_memory.conversations.metadata import MetadataFilter
from agents_memory.models.search import PassageQuerySet
from agents_memory.search import sql
from agents_memory.search.changes import Owners
from agents_memory.search.columns import list_passages
from agents_memory.search.memo import Memo
from agents_memory.search.postings import Flags
from agents_memory.search.snapshot import Snapshot
from agents_memory.search.snapshots import MOST_READ_ONCE, kept_passages, read_if_small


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
class Corpus:
    """Nothing is read until it is needed."""

    passages: PassageQuerySet
    _read_whole: Callable[[], Snapshot | None]
    integration_id: int
    hit_filter: HitFilter
    # Those that it had when it was last searched.
    former_speakers: frozenset[str] = frozenset()

    @classmethod
    def read(cls, passages: PassageQuerySet, integration_id: int, hit_filter: HitFilter) -> Self:
        """For one query."""
        return cls(passages, partial(read_if_small, passages), integration_id, hit_filter)

    @classmethod
    def kept(
        cls,
        name: Hashable,
        owners: Owners,
        select: Callable[[], PassageQuerySet],
        hit_filter: HitFilter,
    ) -> Self:
        """For one that is likely to be searched again. See `kept_passages`."""
        if not settings.MEMORY_SEARCH_CACHE:
            return cls.read(select(), owners.integration_id, hit_filter)
        kept, read_whole = kept_passages(name, owners, select)
        speakers = frozenset(last.texts.by_speaker if (last := kept.last_snapshot) else ())
        return cls(kept.passages, read_whole, owners.integration_id, hit_filter, speakers)

    @cached_property
    def whole(self) -> Snapshot | None:
        """A small corpus is ranked whole. A large one is first narrowed to its candidates."""
        return self._read_whole()

    @property
    def memo(self) -> Memo:
        return Memo() if self.whole is None else self.whole.memo

    @property
    def is_empty(self) -> bool:
        return self.whole is not None and len(self.whole) == 0

    @property
    def speakers(self) -> set[str]:
        """Of a large corpus, those of its first passages."""
        if self.whole is not None:
            return set(self.whole.texts.by_speaker)
        return sql.speakers_of(self.passages.values("speaker")[:MOST_READ_ONCE])

    def passing(self, snapshot: Snapshot) -> Flags:
        """Which of its texts meet the hit filter's `condition`."""
        texts, kinds = snapshot.texts, self.hit_filter.kinds
        passes = texts.is_kind(*kinds) if kinds else np.ones(len(texts), dtype=bool)
        # The commonest filter, by kind alone, needs no query.
        if condition := replace(self.hit_filter, kinds=None).condition:
            ours = self.passages if self.whole else self.passages.among(snapshot.passages.id)
            found = list_passages(ours.filter(condition)).ids
            passes &= texts.greatest(np.isin(snapshot.passages.id, found))
        return passes
