"""The one search box: people, conversations and remarks, across an integration's agents."""

from typing import Any

from django.db.models import Q
from django.http import HttpResponse

from agents_memory.console.forms import ConsoleForm, TextField
from agents_memory.console.pages import Visit, page
from agents_memory.console.search import shown_hits
from agents_memory.conversations.threads import matching
from agents_memory.models import Agent, Bucket, Thread
from agents_memory.search.search import search_every_agent

PEOPLE, THREADS, REMARKS = 8, 8, 15
# Titles have no index, since every append would pay for it. So many of each agent's are read.
LATEST_THREADS = 2000
# The index of ids needs this many characters to find a part of one.
SHORTEST_PART = 3
MOST_BUCKETS = 200


class FindForm(ConsoleForm):
    q = TextField()


@page
def find(visit: Visit) -> HttpResponse:
    form = FindForm(visit.request.GET)
    found: dict[str, Any] = {}
    if typed := form.cleaned["q"]:
        results = search_every_agent(visit.access, query=typed, limit=REMARKS)
        found = {
            "people": _people(visit, typed),
            "threads": _threads(visit, typed),
            "hits": shown_hits(visit, results),
            "results": results,
        }
    return visit.render(
        "find.html", is_finding=True, form=form, latest_threads=LATEST_THREADS, **found
    )


def _people(visit: Visit, typed: str) -> list[tuple[str, list[str]]]:
    """Each id, with the agents that know it. An exact match comes first."""
    access = visit.access
    people = Bucket.objects.filter(agent__in=access.agents(), scope=Agent.Scope.PERSON)
    rows = people.values_list("user", "agent__name")
    found = list(rows.filter(user__in=access.ids_of(typed)))
    if len(typed) >= SHORTEST_PART:
        found += sorted(rows.filter(user__icontains=typed)[:MOST_BUCKETS])
    agents: dict[str, set[str]] = {}
    for user, agent in found:
        agents.setdefault(user or "", set()).add(agent)
    return [(user, sorted(names)) for user, names in agents.items()][:PEOPLE]


def _threads(visit: Visit, typed: str) -> list[Thread]:
    found: list[Thread] = []
    for agent in visit.agents:
        threads = visit.access.threads(agent).select_related("agent").order_by(*Thread.LATEST_FIRST)
        latest = Q(pk__in=threads.values("pk")[:LATEST_THREADS])
        found += [*threads.filter(key=typed), *threads.filter(latest, matching(typed))[:THREADS]]
    found.sort(key=lambda thread: (thread.key == typed, thread.last_activity_at), reverse=True)
    return list(dict.fromkeys(found))[:THREADS]
