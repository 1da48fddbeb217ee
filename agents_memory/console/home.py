"""The way in, which compares an integration's agents, and the page that creates an integration."""

from django.db.models import Count, OuterRef, Subquery
from django.http import HttpResponse
from django.shortcuts import redirect

from agents_memory.common.problems import Forbidden, Invalid
from agents_memory.console.forms import ConsoleForm, TextField
from agents_memory.console.pages import Visit, page
from agents_memory.console.quality import DaysForm, figures_of
from agents_memory.inspection.quality import Measure, counts_by_agent
from agents_memory.inspection.troubles import Troubles
from agents_memory.models import Integration, Thread
from agents_memory.recall.checks import count_failing_checks
from agents_memory.tenancy.access import Access
from agents_memory.tenancy.audit import Action, record
from agents_memory.tenancy.credentials import ensure_integration

LATEST_THREADS = 8
COMPARED = {
    Measure.CONVERSATIONS: "Conversations",
    Measure.CONTEXT_LOST: "Lost context",
    Measure.MADE: "Facts made",
    Measure.REJECTED: "Marked wrong",
    Measure.RECALLS: "Recalls",
    Measure.EMPTY: "Empty",
    Measure.CUT: "Cut",
    Measure.DEGRADED: "Degraded",
}


class NewIntegrationForm(ConsoleForm):
    name = TextField()


@page
def home(visit: Visit) -> HttpResponse:
    if visit.integration and len(visit.agents) > 1:
        return _compare_agents(visit)
    if visit.integration and visit.agents:
        return redirect("conversations", visit.integration, visit.agents[0])
    if visit.integration:
        return redirect("connect", visit.integration)
    if visit.accesses:
        return redirect("integration", _default_integration(visit.accesses).name)
    return redirect("new-integration")


@page
def agent_home(visit: Visit) -> HttpResponse:
    return redirect(visit.url("conversations"))


def _compare_agents(visit: Visit) -> HttpResponse:
    integration, days = visit.access.integration, DaysForm(visit.request.GET)
    counts = counts_by_agent(integration, visit.agents, days.span)
    failing = count_failing_checks(integration)
    latest = Thread.objects.visible().filter(agent=OuterRef("pk")).order_by(*Thread.LATEST_FIRST)
    agents = visit.access.agents().annotate(
        last_activity_at=Subquery(latest.values("last_activity_at")[:1]),
        checks=Count("recallchecks"),
    )
    rows = [
        (
            agent,
            figures_of(visit, agent.name, counts[agent.name], COMPARED, days),
            failing.get(agent.name),
        )
        for agent in agents.filter(name__in=visit.agents).order_by("name")
    ]
    return visit.render(
        "home.html", days=days, columns=COMPARED.values(), rows=rows, threads=_latest_threads(visit)
    )


def _latest_threads(visit: Visit) -> list[Thread]:
    found: list[Thread] = []
    for agent in visit.agents:  # one at a time, so that each reads its index in order
        threads = visit.access.threads(agent).select_related("agent")
        found += list(threads.order_by(*Thread.LATEST_FIRST)[:LATEST_THREADS])
    record(visit.access, Action.READ, "list of conversations")
    found.sort(key=lambda thread: thread.last_activity_at, reverse=True)
    return Troubles(visit.access.integration).mark(found[:LATEST_THREADS])


def _default_integration(accesses: list[Access]) -> Integration:
    """The first that has an agent, or else the first."""
    for access in accesses:
        if access.agents().exists():
            return access.integration
    return accesses[0].integration


@page
def new_integration(visit: Visit) -> HttpResponse:
    may_create = visit.is_global_admin
    error = None
    if visit.is_post:
        if not may_create:
            raise Forbidden("This needs the admin role in every integration.")
        form = NewIntegrationForm(visit.request.POST)
        try:
            integration = ensure_integration(form.cleaned["name"])
            return redirect("connect", integration.name)
        except Invalid as problem:
            error = str(problem)
    return visit.render("welcome.html", may_create=may_create, error=error)
