from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.http import HttpResponse
from django.shortcuts import redirect
from django.urls import reverse

from agents_memory.console.pages import Visit, page
from agents_memory.console.search import passage_url
from agents_memory.facts.distillation import distil_history_again
from agents_memory.models import Embedding, IndexJob, Purge, Review, SummaryJob
from agents_memory.pipeline.status import Stage
from agents_memory.tenancy.access import one
from agents_memory.tenancy.audit import Action, record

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
                record(visit.access, Action.CHANGE, f"retried {stage.queue.name}")
        if "agent" in form:
            distil_history_again(one(visit.access.agents(), "agent", name=visit.posted("agent")))
            record(
                visit.access, Action.CHANGE, "distilled history again", agent=visit.posted("agent")
            )
        return redirect("pipeline", visit.integration)
    stages = [(stage, _failures(visit, stage)) for stage in visit.pipeline.stages]
    agents = visit.access.agents().filter(long_term=True).order_by("name")
    return visit.render("pipeline.html", stages=stages, distilling_agents=agents)


@page
def pipeline_state(visit: Visit) -> HttpResponse:
    return visit.render("pipeline_state.html", pipeline=visit.pipeline)


def _failures(visit: Visit, stage: Stage) -> list[Failure]:
    rows = stage.failures.order_by("-at")[:FAILURES_SHOWN]
    return [Failure(*_subject(visit, row), row.at, row.error) for row in rows]


def _subject(visit: Visit, row: Any) -> tuple[str, str]:
    if isinstance(row, IndexJob | Review):
        agent = row.thread.agent.name
        url = reverse("conversations", args=[visit.integration, agent, row.thread_id])
        return f"A conversation with {agent}", url
    if isinstance(row, Purge):
        return "An erasure", reverse(
            "receipt", args=[visit.integration, visit.agents[0], row.erasure_id]
        )
    if isinstance(row, SummaryJob):
        place = [visit.integration, row.agent.name]
        if row.thread_id:
            url = reverse("conversations", args=[*place, row.thread_id])
            return f"The summary of a conversation with {row.agent.name}", url
        url = reverse(
            "facts", args=[*place, row.bucket_id], query={"view": "timeline", "until": row.day}
        )
        return f"A digest of {row.day} for {row.agent.name}", url
    passage = row.passage if isinstance(row, Embedding) else row.turn.passages.all()[0]
    what = f"Turn {passage.seq} of a conversation with" if passage.seq else f"A {passage.kind} of"
    return f"{what} {passage.agent.name}", passage_url(visit, passage)
