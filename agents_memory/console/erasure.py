"""The destructive dialogs, the receipt that follows each, and a person's export."""

from uuid import UUID

from django.conf import settings
from django.http import HttpResponse, JsonResponse
from django.shortcuts import redirect

from agents_memory.common.problems import Invalid
from agents_memory.console.conversations import open_thread
from agents_memory.console.pages import Visit, page
from agents_memory.facts.history import later_versions
from agents_memory.models import Agent, AuditEntry, Bucket, Erasure
from agents_memory.privacy.erase import erase_person, erase_thread
from agents_memory.privacy.export import export_person
from agents_memory.privacy.forget import Forgetting, forget_fact
from agents_memory.privacy.held_data import HeldData
from agents_memory.privacy.registry import RECEIPT_LABELS
from agents_memory.tenancy.access import one
from agents_memory.tenancy.audit import Action, record

Reason = AuditEntry.Reason
REASONS = {r.value: r.label for r in Reason if r not in (Reason.RETENTION, Reason.RESTORE)}


def _reason(visit: Visit) -> str | None:
    reason = visit.posted("reason")
    if reason and reason not in REASONS:
        raise Invalid(f"must be one of {', '.join(REASONS)}.", field="reason")
    return reason or None


def _lines(counts: dict[str, int]) -> dict[str, int]:
    return {label: counts[kind] for kind, label in RECEIPT_LABELS.items() if kind in counts}


def _dialog(visit: Visit, template: str, **context: object) -> HttpResponse:
    minutes = settings.MEMORY_ERASED_MINUTES
    return visit.render(template, reasons=REASONS, refusal_minutes=minutes, **context)


@page
def erase(visit: Visit, thread_id: int) -> HttpResponse:
    visit.require(visit.may_erase, "support")
    thread = open_thread(visit, thread_id)
    if visit.request.method == "POST":
        done = erase_thread(visit.access, agent=visit.agent, key=thread.key, reason=_reason(visit))
        return redirect(visit.url("receipt", done.pk))
    held, stays = HeldData.of_thread(thread), {}
    if thread.user is not None:
        stays["threads"] = visit.access.threads(visit.agent).filter(user=thread.user).count() - 1
        facts = visit.access.facts(visit.agent).filter(user=thread.user)
        stays["facts"] = facts.exclude(pk__in=held.facts()).count()
    return _dialog(
        visit,
        "erase.html",
        tab="conversations",
        thread=thread,
        goes=held.counts,
        stays=stays,
        restored=held.restored_count(),
    )


@page
def forget(visit: Visit, fact_id: UUID) -> HttpResponse:
    visit.require(visit.may_erase, "support")
    if visit.request.method == "POST":
        done = forget_fact(
            visit.access, agent=visit.agent, fact_id=str(fact_id), reason=_reason(visit)
        )
        return redirect(visit.url("receipt", done.pk))
    fact = one(visit.access.facts(visit.agent), "fact", pk=fact_id)
    record(visit.access, Action.READ, "facts", agent=visit.agent, user=fact.user)
    forgetting = Forgetting(visit.access, visit.agent, fact)
    return _dialog(
        visit,
        "forget.html",
        tab="facts",
        fact=fact,
        earlier=[version for version in forgetting.versions if version != fact],
        later_count=len(later_versions(fact)),
        threads=forgetting.threads().select_related("agent").order_by("-last_activity_at"),
    )


@page
def person(visit: Visit, bucket_id: int) -> HttpResponse:
    """What is held on them, to export or to erase."""
    visit.require(visit.may_erase, "support")
    bucket = one(visit.access.buckets(visit.agent).exclude(user=None), "person", pk=bucket_id)
    user, form, is_mistyped = bucket.user or "", visit.request.POST, False
    agent = visit.agent if visit.text("reach") == "agent" else None
    if "export" in form:
        export = export_person(visit.access, user=user, agent=agent, reason=_reason(visit))
        if form["export"] == "page":
            return visit.render("export.html", tab="facts", held=export, bucket=bucket)
        saved = {"Content-Disposition": 'attachment; filename="export.json"'}
        readable = {"indent": 1, "ensure_ascii": False}
        return JsonResponse(export, headers=saved, json_dumps_params=readable)
    if visit.request.method == "POST":
        if visit.posted("confirmation") == user.strip():
            done = erase_person(visit.access, user=user, agent=agent, reason=_reason(visit))
            return redirect(visit.url("receipt", done.pk))
        is_mistyped = True
    held = HeldData.of_person(visit.access, user, agent)
    knowing = Bucket.objects.filter(user_hash=bucket.user_hash, scope=Agent.Scope.PERSON)
    return _dialog(
        visit,
        "person.html",
        tab="facts",
        bucket=bucket,
        only_here=bool(agent),
        agents=knowing.order_by("agent__name").values_list("agent__name", flat=True),
        lines=_lines(held.counts),
        restored=held.restored_count(),
        is_mistyped=is_mistyped,
    )


@page
def receipt(visit: Visit, receipt_id: UUID) -> HttpResponse:
    found = one(visit.access.erasures(), "receipt", pk=receipt_id)
    entries = AuditEntry.objects.filter(integration=found.integration, user_hash=found.user_hash)
    return visit.render(
        "receipt.html",
        tab="conversations" if found.kind == Erasure.Kind.THREAD else "facts",
        receipt=found,
        entry=entries.filter(receipt=found.pk).first(),
        lines=_lines(found.removed),
    )
