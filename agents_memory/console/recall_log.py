"""An agent's logged recalls: the list, one by itself, and those that gave a fact."""

from typing import Any

from django.db.models import Q, QuerySet
from django.http import HttpResponse

from agents_memory.common.paging import page_of
from agents_memory.console.forms import ConsoleForm, DayField, OneOfField, TextField, between
from agents_memory.console.pages import Visit, page
from agents_memory.console.people_search import person_meant
from agents_memory.models import Fact, LoggedRecall, Turn
from agents_memory.recall.log_reading import read_recalls
from agents_memory.recall.replies import replies_to
from agents_memory.tenancy.access import one
from agents_memory.tenancy.agents import agent_or_new
from agents_memory.tenancy.audit import Action, record

OUTCOMES = {"empty": "Empty", "cut": "Cut for the budget", "degraded": "Degraded"}
# A fact is looked for in so many of the latest recalls that could have given it.
MOST_SEARCHED, MOST_USES = 1000, 20


class RecallFilterForm(ConsoleForm):
    outcome = OneOfField(OUTCOMES)
    person = TextField()
    since = DayField()
    until = DayField()
    cursor = TextField(strip=False)


@page
def recalls(visit: Visit) -> HttpResponse:
    filters = RecallFilterForm(visit.request.GET)
    asked = filters.cleaned
    entries = _light(visit, visit.agent).filter(between("at", asked["since"], asked["until"]))
    if asked["outcome"]:
        entries = entries.filter(**{f"is_{asked['outcome']}": True})
    if person := person_meant(visit, asked["person"]):
        entries = entries.filter(user__in=visit.access.ids_of(person))
    record(visit.access, Action.READ, "recall log", agent=visit.agent, user=person)
    listed = page_of(entries, order=LoggedRecall.LATEST_FIRST, cursor=asked["cursor"])
    return visit.render(
        "quality/recalls.html",
        tab="quality",
        section="recalls",
        filters=filters,
        outcomes=OUTCOMES,
        rows=_with_replies(visit, listed.items),
        next=listed.next,
        log_days=agent_or_new(visit.access, visit.agent).recall_log_days,
    )


@page
def one_recall(visit: Visit, recall_id: int) -> HttpResponse:
    entry = one(visit.access.recalls(visit.agent), "recall", pk=recall_id)
    record(
        visit.access,
        Action.READ,
        "recall log",
        agent=visit.agent,
        user=entry.user,
        thread=entry.thread_key,
    )
    return visit.render(
        "quality/recall.html",
        tab="quality",
        section="recalls",
        recall=read_recalls(visit.access, visit.agent, [entry])[0],
        reply=replies_to(visit.access, [entry]).get(entry.pk),
    )


def uses_of(visit: Visit, fact: Fact) -> dict[str, Any]:
    """For a fact's page: the recalls that gave it, with their replies."""
    bucket = fact.bucket
    found: list[LoggedRecall] = []
    has_unsearched = False
    for agent in [bucket.agent.name] if bucket.agent else visit.agents:
        entries = _light(visit, agent).order_by(*LoggedRecall.LATEST_FIRST)
        if bucket.thread:
            entries = entries.filter(thread_key=bucket.thread.key)
        elif bucket.user:
            entries = entries.filter(user__in=visit.access.ids_of(bucket.user))
        searched = list(entries.values_list("pk", flat=True)[: MOST_SEARCHED + 1])
        has_unsearched |= len(searched) > MOST_SEARCHED
        giving = Q(pk__in=searched[:MOST_SEARCHED], given__contains=[{"fact": str(fact.pk)}])
        found += entries.filter(giving)[: MOST_USES + 1]
    found.sort(key=lambda entry: entry.at, reverse=True)
    rows = _with_replies(visit, found[:MOST_USES])
    return {
        "uses": list({reply or entry: (entry, reply) for entry, reply in rows}.values()),
        "has_more_uses": len(found) > MOST_USES,
        "recalls_searched": MOST_SEARCHED if has_unsearched else None,
        "log_days": agent_or_new(visit.access, visit.agent).recall_log_days,
    }


def _light(visit: Visit, agent: str) -> QuerySet[LoggedRecall]:
    return visit.access.recalls(agent).defer("given", "left_out")


def _with_replies(
    visit: Visit, entries: list[LoggedRecall]
) -> list[tuple[LoggedRecall, Turn | None]]:
    replies = replies_to(visit.access, entries)
    return [(entry, replies.get(entry.pk)) for entry in entries]
