"""The Facts tab: a picker of people and shared buckets, beside their facts or their graph."""

from dataclasses import asdict, dataclass
from datetime import time
from typing import Any
from uuid import UUID

from django.db.models import Q, QuerySet
from django.http import HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_POST

from agents_memory.common.limits import PAGE_DEFAULT
from agents_memory.common.paging import Page, page_of
from agents_memory.console.core_memory import core_view
from agents_memory.console.pages import Visit, page
from agents_memory.console.recall_test import recall_test_view
from agents_memory.console.timeline import timeline_view
from agents_memory.core_memory.pins import set_pinned
from agents_memory.facts.graph import Graph
from agents_memory.facts.history import (
    current_counts,
    earlier_versions,
    later_versions,
    with_sources,
)
from agents_memory.models import Bucket, Fact
from agents_memory.tenancy.access import one
from agents_memory.tenancy.audit import Action, record

STATUSES = {"current": "Current", "superseded": "Replaced", "ended": "Ended", "all": "All"}
BUCKET_VIEWS = {"timeline": "Timeline", "core": "Core memory", "recall": "Recall test"}
AGENT_VIEWS = {"core": "The agent's core memory"}
GRAPH_FACTS = 5000
LISTED_ENTITIES = 60


@dataclass
class Choice:
    bucket: Bucket
    fact_count: int


@page
def facts(visit: Visit, bucket_id: int | None = None) -> HttpResponse:
    access, agent = visit.access, visit.agent
    if person := visit.text("person"):
        theirs = one(access.people(agent), "person", user=person)
        return redirect(visit.url("person" if visit.text("to") == "data" else "facts", theirs.pk))
    bucket = None if bucket_id is None else one(access.buckets(agent), "bucket", pk=bucket_id)
    held = access.facts(agent)
    if bucket:  # a person's page has their facts from shared buckets too
        held = held.filter(Q(user=bucket.user) if bucket.user else Q(bucket=bucket))

    as_of = visit.day("as_of", time.max)
    view, status = visit.text("view"), None
    if view == "core":
        shown = core_view(visit, bucket)
        if saved := shown.get("saved_url"):
            return redirect(saved)
    elif bucket and view == "timeline":
        shown = timeline_view(visit, bucket, held)
    elif bucket and view == "recall":
        shown = recall_test_view(visit, bucket)
    elif view == "graph":
        shown = _graph(visit, held.current(as_of))
    else:
        view, status = "", visit.text("status") if visit.text("status") in STATUSES else "current"
        shown = {"facts": _page(visit, held.having_status(status, as_of))}
    what = {"core": "core memory", "timeline": "digests"}.get(view, "facts")
    record(access, Action.READ, what, agent=agent, user=bucket.user if bucket else None)
    return visit.render(
        "facts/page.html",
        tab="facts",
        bucket=bucket,
        view=view,
        bucket_views=BUCKET_VIEWS if bucket else AGENT_VIEWS,
        status=status,
        statuses=STATUSES,
        as_of=as_of,
        **_picker(visit),
        **shown,
    )


@page
def fact(visit: Visit, fact_id: UUID) -> HttpResponse:
    """One fact, with every version of it."""
    held = visit.access.facts(visit.agent)
    found = one(held, "fact", pk=fact_id)
    record(visit.access, Action.READ, "facts", agent=visit.agent, user=found.user)
    versions = held.filter(pk__in=[found.pk, *earlier_versions(found), *later_versions(found)])
    return visit.render("facts/one.html", tab="facts", chosen=found, facts=_page(visit, versions))


@require_POST
@page
def pin(visit: Visit, fact_id: UUID) -> HttpResponse:
    visit.require(visit.may_configure, "admin")
    is_pinned = "unpin" not in visit.request.POST
    block = set_pinned(visit.access, agent=visit.agent, fact_id=str(fact_id), is_pinned=is_pinned)
    return redirect(visit.url("facts", block.bucket and block.bucket.pk, view="core"))


def _picker(visit: Visit) -> dict[str, Any]:
    access, agent, typed = visit.access, visit.agent, visit.text("q").strip()
    people = page_of(
        access.people(agent).filter(user__icontains=typed),
        order=["user"],
        cursor=visit.text("people"),
    )
    shared = access.buckets(agent).filter(user=None, thread=None)
    shared = shared.filter(project__icontains=typed) if typed else shared
    buckets = (
        [] if visit.text("people") else list(shared.order_by("scope", "project")[:PAGE_DEFAULT])
    )
    held = access.facts(agent)
    by_person = current_counts(held, "user", [each.user for each in people.items])
    by_bucket = current_counts(held, "bucket", buckets)
    return {
        "shared": [Choice(each, by_bucket.get(each.pk, 0)) for each in buckets],
        "people": [Choice(each, by_person.get(each.user, 0)) for each in people.items],
        "more_people": people.next,
    }


def _page(visit: Visit, facts: QuerySet[Fact]) -> Page[Fact]:
    whole = with_sources(facts, visit.access).select_related("superseded_by", "agent", "bucket")
    return page_of(
        whole.prefetch_related("replaced"), order=Fact.LATEST_FIRST, cursor=visit.text("cursor")
    )


def _graph(visit: Visit, facts: QuerySet[Fact]) -> dict[str, Any]:
    light = facts.exclude(entities=[]).only("user", "subject", "relation", "entities")
    graph = Graph(light.order_by(*Fact.LATEST_FIRST)[:GRAPH_FACTS])
    entity = graph.entities.get(visit.text("entity").strip().casefold())
    nodes, links = graph.around(entity.key if entity else None)
    drawing = {
        "focus": entity and entity.key,
        "nodes": [
            {"id": node.key, "label": node.label, "facts": len(node.facts)} for node in nodes
        ],
        "links": list(map(asdict, links)),
    }
    return {
        "drawing": drawing,
        "entity": entity,
        "entity_count": len(graph.entities),
        "entities": graph.by_weight()[:LISTED_ENTITIES],
        "entity_names": [each.name for each in graph.by_weight()[:GRAPH_FACTS]],
        "facts": _page(visit, facts.filter(pk__in=entity.facts if entity else [])),
    }
