"""What links a fact to other texts: the turns that said it, its successor, and its names."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np
from django.utils.functional import cached_property

from agents_memory.search import sql
from agents_memory.search.english import FUNCTION_WORDS
from agents_memory.search.texts import Texts
from agents_memory.search.words import Word, words

ABSENT = -1
Name = list[Word]


@dataclass
class StatedFact:
    text: str
    entities: list[str]
    # Who said it.
    users: set[str | None]
    # Entries: of the turns that said it, and of the fact that replaced it, which may be ABSENT.
    turns: list[int]
    successor: int | None

    @cached_property
    def names(self) -> list[list[Name]]:
        """For each who said it, without their own."""
        return [self._names(user) for user in self.users]

    def _names(self, user: str | None) -> list[Name]:
        """A fact that an agent wrote has no entities, so capitals stand in for them."""
        things = [
            list(words(each)) for each in self.entities if not (user and each.startswith(user))
        ]
        in_things = {word.folded for thing in things for word in thing}
        capitalised = [
            [word]
            for word in words(self.text)
            if self.text[word.start].isupper()
            and word.folded not in FUNCTION_WORDS
            and (word.start or not self.entities or word.folded in in_things)
        ]
        return [*capitalised, *things]


def read_stated_facts(texts: Texts, entries: list[int]) -> dict[int, StatedFact]:
    """Without those that were erased a moment ago."""
    entry_of = {texts.fact_id(entry): entry for entry in entries}
    statements = sql.statements_of(entry_of)
    places = [(each.thread_id or 0, each.seq or 0) for each in statements]
    turns = texts.find_turns(*np.array(places, dtype=np.intp).reshape(-1, 2).T).tolist()
    by_fact = defaultdict(list)
    for statement, turn in zip(statements, turns, strict=True):
        by_fact[statement.fact_id].append((statement, turn))
    return {entry_of[fact]: _linked(texts, said) for fact, said in by_fact.items()}


def _linked(texts: Texts, said: list[tuple[sql.FactStatement, int]]) -> StatedFact:
    (first, _), successor = said[0], None
    if first.superseded_by:
        found = texts.find_fact(first.superseded_by)
        successor = ABSENT if found is None else found
    users = {statement.user for statement, _ in said}
    turns = [turn for _, turn in said if turn >= 0]
    return StatedFact(first.text, first.entities, users, turns, successor)
