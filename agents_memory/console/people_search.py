"""Finds people by what an operator types of their id."""

from agents_memory.console.pages import Visit
from agents_memory.models import Agent, Bucket
from agents_memory.models.facts import BucketQuerySet

MOST_PEOPLE, MOST_BUCKETS = 8, 200
# The index of ids needs this many characters to find a part of one.
SHORTEST_PART = 3


def people_named(visit: Visit, typed: str, *, agent: str = "") -> list[tuple[str, list[str]]]:
    """Each id, with the agents that know it. An exact match comes first.

    One agent's search is for what was said, so there a plain word must be the whole id.
    """
    people = _people(visit).filter(agent__name=agent) if agent else _people(visit)
    rows = people.values_list("user", "agent__name")
    found = list(rows.filter(user__in=visit.access.ids_of(person_meant(visit, typed))))
    if len(typed) >= SHORTEST_PART and not (agent and typed.isalpha()):
        found += sorted(rows.filter(user__icontains=typed)[:MOST_BUCKETS])
    agents: dict[str, set[str]] = {}
    for user, name in found:
        agents.setdefault(user or "", set()).add(name)
    return [(user, sorted(names)) for user, names in agents.items()][:MOST_PEOPLE]


def person_meant(visit: Visit, typed: str) -> str:
    """Capitals count only where they tell two people apart."""
    if not typed:
        return typed
    ids = set(_people(visit).filter(user__iexact=typed).values_list("user", flat=True))
    if not ids:
        ids = set(
            visit.access.aliases().filter(alias__iexact=typed).values_list("alias", flat=True)
        )
    return (ids.pop() or typed) if len(ids) == 1 else typed


def _people(visit: Visit) -> BucketQuerySet:
    return Bucket.objects.filter(agent__in=visit.access.agents(), scope=Agent.Scope.PERSON)
