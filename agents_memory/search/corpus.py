"""The passages that a query is ranked among, as SQL, and which of them may be hits."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Any

from django.core.exceptions import EmptyResultSet
from django.db.models import QuerySet

from agents_memory.common import sql
from agents_memory.models import Passage

Values = dict[str, Any]
MOST_READ_WHOLE = 3000
_IS_CURRENT = """(p.fact_id IS NULL OR (
    SELECT closed_at IS NULL AND coalesce(expires_at > now(), true)
    FROM agent_user_memories WHERE id = p.fact_id
))"""


@dataclass(frozen=True)
class Wanted:
    """What may be a hit. The rest of a scope still gives context and word statistics."""

    only_current: bool = True
    kinds: Sequence[str] | None = None
    collection: str | None = None
    role: str | None = None
    since: datetime | None = None
    until: datetime | None = None
    # It must lie in one of them.
    periods: Sequence[tuple[datetime, datetime]] = ()

    @property
    def is_dated(self) -> bool:
        return bool(self.since or self.until or self.periods)

    @cached_property
    def condition(self) -> str:
        """On a passage `p`. It takes `values`."""
        conditions = {
            "only_current": _IS_CURRENT,
            "kinds": "p.kind = ANY(%(kinds)s)",
            "collection": "(SELECT collection FROM agent_summaries WHERE id = p.summary_id)"
            " = %(collection)s",
            "role": "p.role = %(role)s",
            "since": "p.at >= %(since)s",
            "until": "p.at <= %(until)s",
            "periods": " OR ".join(
                f"p.at BETWEEN %(from{n})s AND %(to{n})s" for n in range(len(self.periods))
            ),
        }
        asked = [f"({condition})" for name, condition in conditions.items() if getattr(self, name)]
        return " AND ".join(asked) or "true"

    @property
    def values(self) -> Values:
        names = ("collection", "role", "since", "until")
        values = {"kinds": list(self.kinds or ()), **{name: getattr(self, name) for name in names}}
        for n, (start, end) in enumerate(self.periods):
            values |= {f"from{n}": start, f"to{n}": end}
        return values


EVERYTHING = Wanted(only_current=False)


@dataclass
class Survey:
    # Counted no further than one past MOST_READ_WHOLE, as are the others.
    size: int
    ids: str
    speakers: set[str]

    @property
    def is_whole(self) -> bool:
        return self.size <= MOST_READ_WHOLE


class Scope:
    def __init__(self, passages: QuerySet[Passage], integration: int) -> None:
        self.integration = integration
        try:
            inner, values = passages.values("pk").query.sql_with_params()
        except EmptyResultSet:
            inner, values = "FROM search_passages WHERE false", ()
        self.values: Values = {f"scope{n}": value for n, value in enumerate(values)}
        names = tuple(f"%({name})s" for name in self.values)
        # Postgres folds this into the query around it.
        self.table = f"(SELECT search_passages.* {inner[inner.index('FROM ') :] % names}) p"

    def rows(self, query: str, **values: Any) -> list[Any]:
        """Planned each time: one person's turns and a whole agent's call for different plans."""
        return sql.rows(query, self.values | values, is_prepared=False)

    def survey(self) -> Survey:
        ((size, ids, speakers),) = self.rows(
            f"""
            SELECT count(*), array_agg(id ORDER BY id)::text,
                array_agg(DISTINCT speaker COLLATE "C") FILTER (WHERE speaker IS NOT NULL)
            FROM (SELECT id, speaker FROM {self.table} LIMIT {MOST_READ_WHOLE + 1}) p
            """
        )
        return Survey(size, ids, set(speakers or ()))
