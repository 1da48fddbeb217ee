"""The Facts tab: a picker of people and shared buckets, beside their facts or their graph."""

from contextlib import suppress
from dataclasses import asdict, dataclass
from datetime import date, datetime, time
from typing import Any
from uuid import UUID

from django.db.models import Q, QuerySet
from django.http import HttpResponse
from django.shortcuts import redirect
from django.utils import timezone

from agents_memory.access import one
from agents_memory.console.pages import Visit, page
from agents_memory.facts.graph import Graph
from agents_memory.facts.history import (
    current_counts,
    earlier_versions,
    having_status,
    later_versions,
    with_sources,
)
from agents_memory.limits import PAGE_DEFAULT
from agents_memory.models import Bucket, Fact
from agents_memory.paging import Page, page_of

STATUSES = {"current": "Current", "superseded": "Replaced", "ended": "Ended", "all": "All"}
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
        return redirect(visit.url("facts", one(access.people(agent), "person", user=person).pk))
    bucket = None if bucket_id is None else one(access.buckets(agent), "bucket", pk=bucket_id)
    held = access.facts(agent)
    if bucket:  # a person's page has their facts from shared buckets too
        held = held.filter(Q(user=bucket.user) if bucket.user else Q(bucket=bucket))

    as_of = _end_of_day(visit.text("as_of"))
    status = visit.text("status") if visit.text("status") in STATUSES else "current"
    is_graph = visit.text("view") == "graph"
    shown = having_status(held, "current" if is_graph else status, as_of)
    return visit.render(
        "facts/page.html",
        tab="facts",
        bucket=bucket,
        status=None if is_graph else status,
        statuses=STATUSES,
        as_of=as_of,
        **_picker(visit),
        **(_graph(visit, shown) if is_graph else {"facts": _page(visit, shown)}),
    )


@page
def fact(visit: Visit, fact_id: UUID) -> HttpResponse:
    """One fact, with every version of it."""
    held = visit.access.facts(visit.agent)
    found = one(held, "fact", pk=fact_id)
    versions = held.filter(pk__in=[found.pk, *earlier_versions(found), *later_versions(found)])
    return visit.render("facts/one.html", tab="facts", chosen=found, facts=_page(visit, versions))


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


def _end_of_day(text: str) -> datetime | None:
    with suppress(ValueError):
        day = date.fromisoformat(text)
        if 1000 <= day.year <= 9000:
            return datetime.combine(day, time.max, timezone.get_current_timezone())
    return None
