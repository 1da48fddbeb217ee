"""The one search box: people, conversations and remarks, across an integration's agents."""

from typing import Any

from django.db.models import Q
from django.http import HttpResponse

from agents_memory.console.forms import ConsoleForm, TextField
from agents_memory.console.pages import Visit, page
from agents_memory.console.people_search import people_named
from agents_memory.console.search import TOOL_HITS_BESIDE, shown_hits, tool_hits
from agents_memory.conversations.threads import matching
from agents_memory.models import Thread
from agents_memory.search.search import search_every_agent

THREADS, REMARKS = 8, 15
# Titles have no index, since every append would pay for it. So many of each agent's are read.
LATEST_THREADS = 2000


class FindForm(ConsoleForm):
    q = TextField()


@page
def find(visit: Visit) -> HttpResponse:
    form = FindForm(visit.request.GET)
    found: dict[str, Any] = {"people": [], "threads": [], "hits": [], "tool_hits": []}
    results = None
    if typed := form.cleaned["q"]:
        results = search_every_agent(visit.access, query=typed, limit=REMARKS)
        every_thread = Thread.objects.visible().filter(agent__in=visit.access.agents())
        found = {
            "people": people_named(visit, typed),
            "threads": _threads(visit, typed),
            "hits": shown_hits(visit, results),
            "tool_hits": tool_hits(visit, every_thread, typed, TOOL_HITS_BESIDE),
        }
    return visit.render(
        "find.html", form=form, results=results, latest_threads=LATEST_THREADS, **found
    )


def _threads(visit: Visit, typed: str) -> list[Thread]:
    found: list[Thread] = []
    for agent in visit.agents:
        threads = visit.access.threads(agent).select_related("agent").order_by(*Thread.LATEST_FIRST)
        latest = Q(pk__in=threads.values("pk")[:LATEST_THREADS])
        found += [*threads.filter(key=typed), *threads.filter(latest, matching(typed))[:THREADS]]
    found.sort(key=lambda thread: (thread.key == typed, thread.last_activity_at), reverse=True)
    return list(dict.fromkeys(found))[:THREADS]
