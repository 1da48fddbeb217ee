"""The Pipeline page: what each queue has left, and what failed."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.http import HttpResponse
from django.shortcuts import redirect
from django.urls import reverse

from agents_memory.console.confirmations import confirm
from agents_memory.console.forms import ConsoleForm, TextField
from agents_memory.console.links import passage_url
from agents_memory.console.pages import Visit, page
from agents_memory.facts.distillation import distil_history_again
from agents_memory.models import Distillation, Embedding, Passage, Purge, SummaryJob
from agents_memory.models.audit import DISTILLED_AGAIN
from agents_memory.pipeline.status import Stage
from agents_memory.tenancy.access import one
from agents_memory.tenancy.audit import Action, record

FAILURES_SHOWN = 20
PURPOSES = {
    "trace": "Turns OpenTelemetry spans into conversations.",
    "filing": "Indexes the words of new turns.",
    "distillation": "Finds the facts in turns.",
    "summary": "Writes rolling summaries and daily digests.",
    "embedding": "Makes the vectors by which search finds meaning.",
    "erasure": "Deletes the turns that a large erasure has hidden.",
    "review": "Finds a conversation's troubles, and indexes its tool calls.",
}


@dataclass
class Failure:
    what: str
    url: str
    at: datetime
    error: str


class PipelineForm(ConsoleForm):
    retry = TextField(strip=False)  # the queue whose failures to retry
    agent = TextField()  # the agent whose history to distil again


@page
def pipeline(visit: Visit) -> HttpResponse:
    if visit.is_post:
        visit.require_admin()
        form = PipelineForm(visit.request.POST)
        if form.was_sent("retry"):
            _retry_failures(visit, form.cleaned["retry"])
        if form.was_sent("agent"):
            _distil_again(visit, form.cleaned["agent"])
        return redirect("pipeline", visit.integration)
    stages = [
        (stage, PURPOSES.get(stage.queue.name), _failures(visit, stage))
        for stage in visit.pipeline.stages
    ]
    agents = visit.access.agents().filter(long_term=True).order_by("name")
    return visit.render("pipeline.html", stages=stages, distilling_agents=agents)


def _retry_failures(visit: Visit, queue_name: str) -> None:
    for stage in visit.pipeline.stages:
        if stage.queue.name == queue_name:
            stage.retry_failures()
            record(visit.access, Action.CHANGE, f"retried {stage.queue.name}")
            confirm(visit.request, "What failed is queued to be tried again.")


def _distil_again(visit: Visit, agent: str) -> None:
    distil_history_again(one(visit.access.agents(), "agent", name=agent))
    record(visit.access, Action.CHANGE, DISTILLED_AGAIN, agent=agent)
    confirm(visit.request, f"The history of {agent} is queued to be distilled again.")


@page
def pipeline_state(visit: Visit) -> HttpResponse:
    return visit.render("pipeline_state.html", pipeline=visit.pipeline)


def _failures(visit: Visit, stage: Stage) -> list[Failure]:
    failures = []
    for job in stage.failures.order_by("-at")[:FAILURES_SHOWN]:
        what, url = _describe(visit, job)
        failures.append(Failure(what, url, job.at, job.error))
    return failures


def _describe(visit: Visit, job: Any) -> tuple[str, str]:
    """What a job was about, and the address of that."""
    if isinstance(job, Purge):
        url = reverse("receipt", args=[visit.integration, visit.agents[0], job.erasure_id])
        return "An erasure", url
    if isinstance(job, SummaryJob):
        return _describe_summary_job(visit, job)
    if isinstance(job, Embedding):
        return _describe_passage(visit, job.passage)
    if isinstance(job, Distillation):
        source = job.turn or (job.statement and job.statement.fact)
        if source:
            return _describe_passage(visit, source.passages.all()[0])
    if thread := getattr(job, "thread", None):
        url = reverse("conversations", args=[visit.integration, thread.agent.name, thread.pk])
        return f"A conversation with {thread.agent.name}", url
    return "A job", reverse("integration", args=[visit.integration])


def _describe_passage(visit: Visit, passage: Passage) -> tuple[str, str]:
    if passage.seq:
        what = f"Turn {passage.seq} of a conversation with {passage.agent.name}"
    else:
        what = f"A {passage.kind} of {passage.agent.name}"
    return what, passage_url(visit, passage)


def _describe_summary_job(visit: Visit, job: SummaryJob) -> tuple[str, str]:
    agent = job.agent.name
    if job.thread_id:
        url = reverse("conversations", args=[visit.integration, agent, job.thread_id])
        return f"The summary of a conversation with {agent}", url
    query = {"view": "timeline", "until": str(job.day)}
    url = reverse("facts", args=[visit.integration, agent, job.bucket_id], query=query)
    return f"A digest of {job.day} for {agent}", url
