from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.http import HttpResponse
from django.shortcuts import redirect
from django.urls import reverse

from agents_memory.access import one
from agents_memory.console.pages import Visit, page
from agents_memory.facts.distillation import queue_history
from agents_memory.pipeline import Stage

FAILURES_SHOWN = 20


@dataclass
class Failure:
    what: str
    url: str
    at: datetime
    error: str


@page
def pipeline(visit: Visit) -> HttpResponse:
    form = visit.request.POST
    if visit.request.method == "POST":
        visit.require(visit.may_configure, "admin")
        for stage in visit.pipeline.stages:
            if form.get("retry") == stage.queue.name:
                stage.retry_failures()
        if "agent" in form:
            queue_history(one(visit.access.agents(), "agent", name=form["agent"]))
        return redirect("pipeline", visit.integration)
    stages = [(stage, _failures(visit, stage)) for stage in visit.pipeline.stages]
    agents = visit.access.agents().filter(long_term=True).order_by("name")
    return visit.render("pipeline.html", stages=stages, distilling_agents=agents)


@page
def pipeline_state(visit: Visit) -> HttpResponse:
    return visit.render("pipeline_state.html", pipeline=visit.pipeline)


def _failures(visit: Visit, stage: Stage) -> list[Failure]:
    via = "passage__" if stage is visit.pipeline.embedding else ""
    fields = ("passage__agent__name", "passage__fact") if via else ("turn__agent__name", "pk")
    rows = stage.failures.order_by("-at").values_list(
        *fields, f"{via}turn__thread", f"{via}turn__seq", "at", "error"
    )
    return [_failure(visit, *row) for row in rows[:FAILURES_SHOWN]]


def _failure(
    visit: Visit, agent: str, fact: Any, thread: int | None, seq: int, at: datetime, error: str
) -> Failure:
    if thread is None:
        return Failure(
            f"A fact of {agent}", reverse("fact", args=[visit.integration, agent, fact]), at, error
        )
    url = reverse("conversations", args=[visit.integration, agent, thread], query={"turn": seq})
    return Failure(f"Turn {seq} of a conversation with {agent}", url, at, error)
