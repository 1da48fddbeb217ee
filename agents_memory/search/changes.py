"""Tells whether some passages have changed, in one short query. See models.PassageChange."""

from dataclasses import dataclass

from agents_memory.common.sql import array, rows
from agents_memory.models import PassageChange

_VERSION = """
    SELECT sum(mark) FROM passage_changes WHERE integration_id = %s AND slot = ANY(
        ARRAY(SELECT slot_of_person(each) FROM unnest(%s::text[]) each
            UNION ALL SELECT slot_of_bucket(each) FROM unnest(%s::bigint[]) each) || %s::int
    )
"""
_MERGE = """
    WITH parts AS (DELETE FROM passage_changes WHERE NOT is_merged RETURNING *)
    INSERT INTO passage_changes AS merged (integration_id, slot, mark, is_merged)
    SELECT integration_id, slot, sum(mark), true FROM parts GROUP BY 1, 2 ORDER BY 1, 2
    ON CONFLICT (integration_id, slot) WHERE is_merged
    DO UPDATE SET mark = merged.mark + excluded.mark
"""


@dataclass(frozen=True)
class Owners:
    """People and buckets, one of which owns each passage of a corpus. With none, anybody may."""

    integration_id: int
    # None stands for all who are not named.
    users: tuple[str | None, ...] = ()
    buckets: tuple[int, ...] = ()

    def version(self) -> int | None:
        """It differs after any change to their passages, facts or statements. None: not known."""
        everybody = None if self.users or self.buckets else PassageChange.EVERYBODY
        values = [self.integration_id, list(self.users), array(self.buckets), everybody]
        ((version,),) = rows(_VERSION, values)
        return None if version is None else int(version)


def merge_changes() -> None:
    rows(_MERGE, is_prepared=False)
