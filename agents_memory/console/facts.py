"""The Facts tab: a picker of people and shared buckets, beside their facts or their graph."""

from dataclasses import asdict
from typing import Any
from uuid import UUID

from django.http import HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_POST

from agents_memory.common.paging import page_of
from agents_memory.common.problems import TooLarge
from agents_memory.common.tokens import estimate_tokens
from agents_memory.console.bucket_picker import bucket_picker
from agents_memory.console.confirmations import confirm
from agents_memory.console.core_memory import core_panel, submit_core
from agents_memory.console.fact_rows import fact_rows
from agents_memory.console.forms import (
    ConsoleForm,
    DayField,
    OneOfField,
    PresenceField,
    TextField,
    end_of,
)
from agents_memory.console.pages import Visit, page
from agents_memory.console.recall_log import uses_of
from agents_memory.console.recall_test import recall_test_panel
from agents_memory.console.timeline import timeline_panel
from agents_memory.core_memory.blocks import pins_in
from agents_memory.core_memory.pins import set_pinned
from agents_memory.facts.across_buckets import outdated_in_recall
from agents_memory.facts.graph import Graph
from agents_memory.facts.history import (
    earlier_versions,
    later_versions,
)
from agents_memory.facts.unread_languages import UnreadLanguages, unread_languages
from agents_memory.models import Bucket, Fact
from agents_memory.models.facts import FactQuerySet
from agents_memory.tenancy.access import one
from agents_memory.tenancy.agents import agent_or_new
from agents_memory.tenancy.audit import Action, record

STATUSES = {
    "current": "Current",
    "superseded": "Replaced",
    "ended": "Ended",
    "rejected": "Wrong",
    "all": "All",
}
BUCKET_VIEWS = {"timeline": "Timeline", "core": "Core memory", "recall": "Recall test"}
AGENT_VIEWS = {"core": "The agent's core memory"}
# How the audit log names what a view shows, where that is not facts.
AUDITED_AS = {"core": "core memory", "timeline": "digests"}
GRAPH_FACTS = 5000
LISTED_ENTITIES = 60


class FactFilterForm(ConsoleForm):
    view = OneOfField(["graph", *BUCKET_VIEWS], default="")  # empty for the list of facts
    status = OneOfField(STATUSES, default="current")
    as_of = DayField()
    entity = TextField()
    until = DayField()  # the timeline's latest day
    cursor = TextField(strip=False)
    # The picker's text and its cursor.
    q = TextField()
    people = TextField(strip=False)
    # For links that know a person's id, and not their bucket.
    person = TextField(strip=False)
    to = OneOfField(["data"])


class PinForm(ConsoleForm):
    unpin = PresenceField()


@page
def facts(visit: Visit, bucket_id: int | None = None) -> HttpResponse:
    filters = FactFilterForm(visit.request.GET)
    if filters.cleaned["person"]:
        return _redirect_to_person(visit, filters)
    bucket = None
    if bucket_id is not None:
        bucket = one(visit.access.buckets(visit.agent), "bucket", pk=bucket_id)
    view = filters.cleaned["view"]
    if bucket is None and view in ("timeline", "recall"):
        view = ""

    if view == "core" and visit.is_post:
        panel = submit_core(visit, bucket)
        if panel is None:
            return redirect(f"{visit.request.path}?view=core&saved=1")
    else:
        panel = _panel(visit, bucket, view, filters)

    user = bucket.user if bucket else None
    record(visit.access, Action.READ, AUDITED_AS.get(view, "facts"), agent=visit.agent, user=user)
    return visit.render(
        "facts/page.html",
        tab="facts",
        filters=filters,
        bucket=bucket,
        view=view,
        bucket_views=BUCKET_VIEWS if bucket else AGENT_VIEWS,
        status=None if view else filters.cleaned["status"],
        statuses=STATUSES,
        unread=None if view else _unread_languages(visit, bucket),
        as_of=filters.cleaned["as_of"],
        **bucket_picker(visit, typed=filters.cleaned["q"], cursor=filters.cleaned["people"]),
        **panel,
    )


def _unread_languages(visit: Visit, bucket: Bucket | None) -> UnreadLanguages | None:
    agent = agent_or_new(visit.access, visit.agent)
    return unread_languages(agent, bucket.user if bucket else None) if agent.long_term else None


def _redirect_to_person(visit: Visit, filters: FactFilterForm) -> HttpResponse:
    people, ids = visit.access.people(visit.agent), visit.access.ids_of(filters.cleaned["person"])
    bucket = people.filter(user=ids[0]).first() or one(people, "person", user__in=ids)
    route = "person" if filters.cleaned["to"] == "data" else "facts"
    return redirect(visit.url(route, bucket.pk))


def _panel(
    visit: Visit, bucket: Bucket | None, view: str, filters: FactFilterForm
) -> dict[str, Any]:
    if view == "core":
        return core_panel(visit, bucket)
    if bucket and view == "recall":
        return recall_test_panel(visit, bucket)
    held = _facts_of(visit, bucket)
    if bucket and view == "timeline":
        return timeline_panel(visit, bucket, held, until=filters.cleaned["until"])
    as_of = end_of(filters.cleaned["as_of"])
    if view == "graph":
        return _graph_panel(visit, held.current(as_of), filters)
    listed = held.having_status(filters.cleaned["status"], as_of)
    return _page_of_facts(visit, listed, filters)


def _facts_of(visit: Visit, bucket: Bucket | None) -> FactQuerySet:
    held = visit.access.facts(visit.agent)
    if bucket is None:
        return held
    if bucket.user:  # a person's page has their facts from shared buckets too
        return held.filter(user__in=visit.access.ids_of(bucket.user))
    return held.filter(bucket=bucket)


def _page_of_facts(visit: Visit, facts: FactQuerySet, filters: FactFilterForm) -> dict[str, Any]:
    """What facts/list.html draws."""
    listed = page_of(facts, order=Fact.LATEST_FIRST, cursor=filters.cleaned["cursor"])
    rows = fact_rows(listed.items)
    agent = agent_or_new(visit.access, visit.agent)
    outdated = outdated_in_recall(agent, (fact.user for fact in listed.items))
    pins = pins_in(agent, (row.bucket for row in rows), outdated)
    return {
        "rows": rows,
        "next": listed.next,
        "outdated": outdated,
        "pin_obstacles": {fact.pk: obstacle for fact, obstacle in pins.items()},
    }


def _graph_panel(visit: Visit, facts: FactQuerySet, filters: FactFilterForm) -> dict[str, Any]:
    with_entities = facts.exclude(entities=[]).only("user", "subject", "relation", "entities")
    drawn = list(with_entities.order_by(*Fact.LATEST_FIRST)[:GRAPH_FACTS])
    graph = Graph(drawn)
    entity = graph.find(filters.cleaned["entity"])
    focus = entity.key if entity else None
    nodes, links = graph.around(focus)
    drawing = {
        "focus": focus,
        "nodes": [
            {"id": node.key, "label": node.label, "facts": len(node.facts)} for node in nodes
        ],
        "links": [asdict(link) for link in links],
    }
    by_weight = graph.by_weight()
    facts_of_entity = facts.filter(pk__in=entity.facts if entity else [])
    return {
        "drawing": drawing,
        "drawn": drawn,  # for the audit log
        "entity": entity,
        "entity_count": len(graph.entities),
        "entities": by_weight[:LISTED_ENTITIES],
        "entity_names": [each.name for each in by_weight[:GRAPH_FACTS]],
        **_page_of_facts(visit, facts_of_entity, filters),
    }


@page
def fact(visit: Visit, fact_id: UUID) -> HttpResponse:
    """One fact, with every version of it."""
    filters = FactFilterForm(visit.request.GET)
    held = visit.access.facts(visit.agent)
    chosen = one(held, "fact", pk=fact_id)
    record(visit.access, Action.READ, "facts", agent=visit.agent, user=chosen.user)
    versions = held.filter(pk__in=[chosen.pk, *earlier_versions(chosen), *later_versions(chosen)])
    return visit.render(
        "facts/one.html",
        tab="facts",
        filters=filters,
        chosen=chosen,
        **_page_of_facts(visit, versions, filters),
        **uses_of(visit, chosen),
    )


@require_POST
@page
def pin(visit: Visit, fact_id: UUID) -> HttpResponse:
    visit.require_admin()
    is_pinned = not PinForm(visit.request.POST).cleaned["unpin"]
    fact = one(visit.access.own_facts(visit.agent), "fact", pk=fact_id)
    refusal = {}
    try:
        set_pinned(visit.access, agent=visit.agent, fact_id=str(fact_id), is_pinned=is_pinned)
    except TooLarge:  # room is made on the same page
        refusal = {"lacks_room": estimate_tokens(fact.text)}
    else:
        confirm(visit.request, "Pinned." if is_pinned else "Unpinned. It is still a fact.")
    return redirect(visit.url("facts", fact.bucket_id, view="core", **refusal))
