"""A passage that was found, with what is needed to show it or to put it in a prompt."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, datetime
from functools import cache
from typing import Any
from uuid import UUID

from agents_memory.common.problems import NotFound
from agents_memory.common.spans import Span, masked_stretch
from agents_memory.models import Passage
from agents_memory.search import sql
from agents_memory.search.memo import Memo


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
    secrets: list[Span] | None
    word_count: int
    thread_key: str | None
    # The whole text as it is stored, secrets and all. The passage is a stretch of it.
    text: str
    # Of a fact.
    expires_at: datetime | None
    subject: str | None
    relation: str | None
    # Of a digest.
    digest_id: int | None
    day: date | None
    sources: list[dict[str, Any]] | None

    @property
    def score(self) -> float:
        return sum(self.signals.values())

    def stretch(self, text: str | None = None) -> str:
        """The passage with its secrets masked. `text` is the whole with some parts blanked out."""
        return masked_stretch(
            self.text if text is None else text, self.secrets, self.start, self.stop
        )

    @property
    def excerpt(self) -> str:
        before = "… " if self.start > 0 else ""
        after = " …" if self.stop < len(self.text) else ""
        return before + self.stretch() + after

    @property
    def passage(self) -> Passage:
        """With all that it belongs to, for the console. One query serves all of a search's."""
        if self.passage_id not in self._passages():
            raise NotFound("One of the results was erased just now. Search again.")
        return self._passages()[self.passage_id]


def load_hits(scored: dict[int, dict[str, float]], memo: Memo | None = None) -> list[Hit]:
    @cache
    def passages() -> dict[int, Passage]:
        whole = Passage.objects.select_related("agent", "thread", *Passage.Kind.values)
        heavy = ("terms", "turn__metadata", "summary__passes", "digest__read_to")
        return whole.defer(*heavy).in_bulk(scored)

    found = (memo or Memo()).each("hits", scored, sql.hit_fields)
    return [Hit(parts, passages, *found[pk]) for pk, parts in scored.items() if pk in found]
