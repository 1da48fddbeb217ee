"""What links each of some facts to other texts. It is read when it is first needed."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from agents_memory.search import sql
from agents_memory.search.texts import Texts

ABSENT = -1


class StatedFact(NamedTuple):
    text: str
    entities: list[str]
    # Who said it.
    users: set[str | None]
    # Entries: of the turns that said it, and of the fact that replaced it, which may be ABSENT.
    turns: list[int]
    successor: int | None


class StatedFacts:
    def __init__(self, texts: Texts) -> None:
        self._texts = texts
        self._read: dict[int, StatedFact | None] = {}

    def of(self, entries: list[int]) -> dict[int, StatedFact]:
        """Without those that were erased a moment ago."""
        if missing := {self._texts.fact_id(n): n for n in entries if n not in self._read}:
            statements = defaultdict(list)
            for each in sql.statements_of(missing):
                statements[each.fact_id].append(each)
            for fact, entry in missing.items():
                self._read[entry] = self._linked(statements[fact]) if fact in statements else None
        return {entry: read for entry in entries if (read := self._read[entry])}

    def _linked(self, statements: list[sql.FactStatement]) -> StatedFact:
        first, successor = statements[0], None
        if first.superseded_by:
            found = self._texts.find_fact(first.superseded_by)
            successor = ABSENT if found is None else found
        places = [(each.thread_id, each.seq) for each in statements if each.thread_id and each.seq]
        turns = self._texts.find_turns(*np.array(places, dtype=np.intp).reshape(-1, 2).T)
        users = {each.user for each in statements}
        return StatedFact(first.text, first.entities, users, turns[turns >= 0].tolist(), successor)
