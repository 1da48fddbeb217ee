"""The two destructive dialogs, and the receipt that follows each."""

from uuid import UUID

from django.http import HttpResponse
from django.shortcuts import redirect

from agents_memory.access import one
from agents_memory.console.conversations import open_thread
from agents_memory.console.pages import Visit, page
from agents_memory.facts.history import later_versions
from agents_memory.privacy.erase import Forgetting, ThreadErasure, erase_thread, forget_fact
from agents_memory.privacy.tombstones import REFUSAL_MINUTES

RECEIPT_LINES = {
    "threads": "Conversations",
    "turns": "Turns",
    "working_memory": "Working-memory checkpoints",
    "summaries": "Summaries",
    "facts": "Facts",
    "vectors": "Search vectors",
}


@page
def erase(visit: Visit, thread_id: int) -> HttpResponse:
    visit.require(visit.may_erase, "support")
    thread = open_thread(visit, thread_id)
    if visit.request.method == "POST":
        receipt = erase_thread(visit.access, agent=visit.agent, key=thread.key)
        return redirect(visit.url("receipt", receipt.pk))
    erasure = ThreadErasure(thread)
    goes = erasure.counts()
    stays = {}
    if thread.user is not None:
        stays["threads"] = visit.access.threads(visit.agent).filter(user=thread.user).count() - 1
        facts = visit.access.facts(visit.agent).filter(user=thread.user)
        stays["facts"] = facts.exclude(pk__in=erasure.facts()).count()
    return visit.render(
        "erase.html",
        tab="conversations",
        thread=thread,
        goes=goes,
        stays=stays,
        restored=erasure.restored_count(),
        refusal_minutes=REFUSAL_MINUTES,
    )


@page
def forget(visit: Visit, fact_id: UUID) -> HttpResponse:
    visit.require(visit.may_erase, "support")
    if visit.request.method == "POST":
        receipt = forget_fact(visit.access, agent=visit.agent, fact_id=str(fact_id))
        return redirect(visit.url("receipt", receipt.pk))
    fact = one(visit.access.facts(visit.agent), "fact", pk=fact_id)
    forgetting = Forgetting(visit.access, visit.agent, fact)
    return visit.render(
        "forget.html",
        tab="facts",
        fact=fact,
        earlier=[version for version in forgetting.versions if version != fact],
        later_count=len(later_versions(fact)),
        threads=forgetting.threads().select_related("agent").order_by("-last_activity_at"),
    )


@page
def receipt(visit: Visit, receipt_id: UUID) -> HttpResponse:
    found = one(visit.access.erasures(), "receipt", pk=receipt_id)
    lines = {
        label: found.removed[kind] for kind, label in RECEIPT_LINES.items() if kind in found.removed
    }
    tab = "facts" if found.kind == found.Kind.FACT else "conversations"
    return visit.render("receipt.html", tab=tab, receipt=found, lines=lines)
