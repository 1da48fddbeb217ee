"""Whose text, titles or facts an answer holds, for the audit log."""

from collections.abc import Iterable
from typing import Any

from django.db.models import Model, QuerySet

from agents_memory.common.paging import Page
from agents_memory.core_memory.blocks import Block
from agents_memory.models import Digest, Fact, LoggedRecall, RecallCheck, Statement, Thread
from agents_memory.recall.log_reading import ReadRecall
from agents_memory.search.hits import Hit

_OF_ONE_PERSON = (Thread, Fact, Statement, LoggedRecall, RecallCheck, Hit)
_PLAIN = (str, int, type(None))


class People(set[str | None]):
    """For the `shows` of something that was not read as models."""


def people_in(*shown: Any) -> set[str]:
    """Looks through collections, the rows loaded with a row, and any object's `shows`."""
    people: set[str | None] = set()
    quoted_facts: set[Any] = set()
    # The objects are kept, so that no other takes the id of one.
    seen: dict[int, Any] = {}
    waiting = list(shown)
    while waiting:
        each = waiting.pop()
        if isinstance(each, _PLAIN) or id(each) in seen:
            continue
        seen[id(each)] = each
        if isinstance(each, People):
            people |= each
            continue
        if isinstance(each, _OF_ONE_PERSON):
            people.add(each.user)
        if isinstance(each, (Digest, Hit)):  # a shared bucket's digest lists several people's facts
            quoted_facts.update(source.get("fact") for source in each.sources or ())
        waiting.extend(_parts_of(each))
    if facts := quoted_facts - {None}:
        people.update(Fact.objects.filter(pk__in=facts).values_list("user", flat=True))
    return {person for person in people if person}


def _parts_of(shown: Any) -> Iterable[Any]:
    """Only what is loaded already: nothing else can have been shown."""
    match shown:
        case Model():
            lists = [each for each in vars(shown).values() if type(each) is list]
            prefetched = vars(shown).get("_prefetched_objects_cache")
            return *shown._state.fields_cache.values(), prefetched, *lists
        case list() | tuple() | set():
            return shown
        case dict():
            return shown.values()
        case Page():
            return shown.items
        case QuerySet():
            return shown._result_cache or ()
        case Block():
            return shown.pinned
        case ReadRecall():
            hits = (*shown.pinned, *shown.hits, *shown.over_budget)
            return shown.entry, *(hit.source for hit in hits)
    return getattr(shown, "shows", ())
