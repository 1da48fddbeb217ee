from zoneinfo import available_timezones

from django.http import HttpResponse
from django.shortcuts import redirect

from agents_memory.agents import configure_agent
from agents_memory.console.pages import Visit, page
from agents_memory.problems import Invalid


@page
def agent_settings(visit: Visit) -> HttpResponse:
    agent, error = visit.access.agent(visit.agent), None
    if visit.request.method == "POST":
        visit.require(visit.may_configure, "admin")
        form = visit.request.POST
        changes = {
            name: form.get(name, "").strip() for name in ("scope", "distillation", "time_zone")
        }
        try:
            configure_agent(
                visit.access, agent=visit.agent, long_term="long_term" in form, **changes
            )
            return redirect(visit.url("settings", saved=1))
        except Invalid as problem:
            agent, error = {**changes, "long_term": "long_term" in form}, str(problem)  # type: ignore[assignment]
    return visit.render(
        "settings.html",
        tab="settings",
        values=agent,
        error=error,
        zones=sorted(available_timezones()),
    )
