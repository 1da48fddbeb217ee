"""A passage that was found, with what is needed to show it or to put it in a prompt."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, datetime
from functools import cache
from typing import Any
from uuid import UUID

from agents_memory.common import sql
from agents_memory.common.problems import NotFound
from agents_memory.models import Passage

# Sub-selects, where joins would do, leave the planner no choice but each table's key.
_HITS = """
    SELECT id, kind, user_id, at, bucket_id, thread_id, turn_id, fact_id, seq, role, speaker,
        start, stop, word_count,
        (SELECT key FROM agent_threads WHERE id = p.thread_id),
        CASE kind
            WHEN 'turn' THEN (SELECT text FROM agent_turns WHERE id = p.turn_id)
            WHEN 'fact' THEN (SELECT text FROM agent_user_memories WHERE id = p.fact_id)
            WHEN 'digest' THEN (SELECT text FROM agent_digests WHERE id = p.digest_id)
            ELSE (SELECT text FROM agent_summaries WHERE id = p.summary_id)
        END,
        (SELECT expires_at FROM agent_user_memories WHERE id = p.fact_id),
        (SELECT day FROM agent_digests WHERE id = p.digest_id),
        (SELECT sources FROM agent_digests WHERE id = p.digest_id)
    FROM search_passages p WHERE id = ANY(%s::bigint[])
"""


@dataclass(eq=False, slots=True)
class Hit:
    # The parts that add up to its score.
    signals: dict[str, float]
    _passages: Callable[[], dict[int, Passage]]
    passage_id: int
    kind: str
    user: str | None
    at: datetime
    bucket_id: int
    thread_id: int | None
    turn_id: int | None
    fact_id: UUID | None
    seq: int | None
    role: str | None
    speaker: str | None
    start: int
    stop: int
    word_count: int
    thread_key: str | None
    # The whole text, of which the passage is a stretch.
    text: str
    # Of a fact.
    expires_at: datetime | None
    # Of a digest.
    day: date | None
    sources: list[dict[str, Any]] | None

    @property
    def score(self) -> float:
        return sum(self.signals.values())

    @property
    def excerpt(self) -> str:
        before, after = "… " * (self.start > 0), " …" * (self.stop < len(self.text))
        return before + self.text[self.start : self.stop] + after

    @property
    def passage(self) -> Passage:
        """With all that it belongs to, for the console. One query serves all of a search's."""
        if self.passage_id not in self._passages():
            raise NotFound("One of the results was erased just now. Search again.")
        return self._passages()[self.passage_id]


def load_hits(scored: dict[int, dict[str, float]]) -> list[Hit]:
    @cache
    def passages() -> dict[int, Passage]:
        whole = Passage.objects.select_related("agent", "thread", *Passage.Kind.values)
        heavy = ("terms", "turn__metadata", "summary__passes", "digest__read_to")
        return whole.defer(*heavy).in_bulk(scored)

    found = {row[0]: row for row in sql.rows(_HITS, [sql.array(scored)])} if scored else {}
    return [Hit(parts, passages, *found[pk]) for pk, parts in scored.items() if pk in found]
