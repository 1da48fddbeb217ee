"""The destructive dialogs, the receipt that follows each, and a person's export."""

from contextlib import suppress
from typing import Any
from uuid import UUID

from django.conf import settings
from django.core.exceptions import ValidationError
from django.http import HttpResponse, JsonResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_POST

from agents_memory.common import limits
from agents_memory.common.problems import NotFound
from agents_memory.console.conversations import open_thread
from agents_memory.console.forms import ConsoleForm, OneOfField, TextField, TextListField
from agents_memory.console.pages import Visit, page
from agents_memory.console.review import SelectionForm
from agents_memory.facts.history import later_versions
from agents_memory.models import AuditEntry, Bucket, Erasure, Fact, Thread
from agents_memory.people.overview import PersonOverview
from agents_memory.privacy.erase import erase_person, erase_thread
from agents_memory.privacy.export import export_person
from agents_memory.privacy.forget import Forgetting, forget_fact
from agents_memory.privacy.held_data import HeldData
from agents_memory.privacy.registry import RECEIPT_LABELS
from agents_memory.tenancy.access import one
from agents_memory.tenancy.audit import Action, record

Reason = AuditEntry.Reason
_AUTOMATIC_REASONS = (Reason.RETENTION, Reason.RESTORE)
REASONS = {reason.value: reason.label for reason in Reason if reason not in _AUTOMATIC_REASONS}


class ReasonForm(ConsoleForm):
    reason = TextField(empty_value=None)

    def clean_reason(self) -> str | None:
        reason: str | None = self.cleaned_data["reason"]
        if reason and reason not in REASONS:
            raise ValidationError(f"must be one of {', '.join(REASONS)}.")
        return reason


class ReachForm(ConsoleForm):
    reach = OneOfField(["agent"])  # without it, every agent


class ReceiptsForm(ConsoleForm):
    id = TextListField()


class PersonForm(ConsoleForm):
    export = OneOfField(["page", "json"], default="json")
    confirmation = TextField()  # their id, typed out before they are erased


def _posted_reason(visit: Visit) -> str | None:
    reason: str | None = ReasonForm(visit.request.POST).cleaned["reason"]
    return reason


def _labelled(counts: dict[str, int]) -> dict[str, int]:
    return {label: counts[kind] for kind, label in RECEIPT_LABELS.items() if kind in counts}


def _dialog(visit: Visit, template: str, **context: object) -> HttpResponse:
    minutes = settings.MEMORY_ERASED_MINUTES
    return visit.render(template, reasons=REASONS, refusal_minutes=minutes, **context)


@page
def erase(visit: Visit, thread_id: int) -> HttpResponse:
    visit.require_support()
    thread = open_thread(visit, thread_id)
    if not visit.is_post:
        return _erase_dialog(visit, thread)
    reason = _posted_reason(visit)
    erasure = erase_thread(visit.access, agent=visit.agent, key=thread.key, reason=reason)
    return redirect(visit.url("receipt", erasure.pk))


def _erase_dialog(visit: Visit, thread: Thread) -> HttpResponse:
    held = HeldData.of_thread(thread)
    stays = {}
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
    visit.require_support()
    if not visit.is_post:
        return _forget_dialog(visit, fact_id)
    reason = _posted_reason(visit)
    erasure = forget_fact(visit.access, agent=visit.agent, fact_id=str(fact_id), reason=reason)
    return redirect(visit.url("receipt", erasure.pk))


def _forget_dialog(visit: Visit, fact_id: UUID) -> HttpResponse:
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


@require_POST
@page
def forget_many(visit: Visit) -> HttpResponse:
    """The dialog, and once that is confirmed, the receipts."""
    visit.require_support()
    form = SelectionForm(visit.request.POST)
    held = visit.access.facts(visit.agent)
    facts = [one(held, "fact", pk=each) for each in form.cleaned["fact"]]
    if not form.was_sent("reason"):
        return _forget_many_dialog(visit, facts)
    reason, receipts = _posted_reason(visit), []
    for fact in sorted(facts, key=lambda fact: fact.valid_from, reverse=True):
        with suppress(NotFound):  # it went with a later version
            receipts.append(
                forget_fact(visit.access, agent=visit.agent, fact_id=str(fact.pk), reason=reason)
            )
    return redirect(visit.url("receipts", id=[str(each.pk) for each in receipts]))


def _forget_many_dialog(visit: Visit, facts: list[Fact]) -> HttpResponse:
    forgettings = [Forgetting(visit.access, visit.agent, fact) for fact in facts]
    return _dialog(
        visit,
        "forget_many.html",
        tab="review",
        facts=facts,
        people=len({fact.user for fact in facts}),
        other_versions=len(
            {version for each in forgettings for version in each.versions} - set(facts)
        ),
        turns=len({turn for each in forgettings for turn in each.turns}),
    )


@page
def receipts(visit: Visit) -> HttpResponse:
    ids = ReceiptsForm(visit.request.GET).cleaned["id"][: limits.FACTS_AT_ONCE]
    found = [one(visit.access.erasures(), "receipt", pk=each) for each in ids]
    removed = sum(each.removed.get("facts", 0) for each in found)
    return visit.render("receipts.html", tab="review", receipts=found, removed=removed)


@page
def person(visit: Visit, bucket_id: int) -> HttpResponse:
    """What is held on them, to export or to erase."""
    visit.require_support()
    bucket = one(visit.access.buckets(visit.agent).exclude(user=None), "person", pk=bucket_id)
    user = bucket.user or ""
    reach = ReachForm(visit.request.GET).cleaned["reach"]
    agent = visit.agent if reach == "agent" else None
    if not visit.is_post:
        return _person_page(visit, bucket, agent)

    form = PersonForm(visit.request.POST)
    if form.was_sent("export"):
        held = export_person(visit.access, user=user, agent=agent, reason=_posted_reason(visit))
        return _export_response(visit, held, form.cleaned["export"])
    if form.cleaned["confirmation"] != user.strip():
        return _person_page(visit, bucket, agent, is_mistyped=True)
    erasure = erase_person(visit.access, user=user, agent=agent, reason=_posted_reason(visit))
    return redirect(visit.url("receipt", erasure.pk))


def _export_response(visit: Visit, held: dict[str, Any], format: str) -> HttpResponse:
    if format == "page":
        return visit.render("export.html", tab="facts", held=held)
    return JsonResponse(
        held,
        headers={"Content-Disposition": 'attachment; filename="export.json"'},
        json_dumps_params={"indent": 1, "ensure_ascii": False},
    )


def _person_page(
    visit: Visit, bucket: Bucket, agent: str | None, *, is_mistyped: bool = False
) -> HttpResponse:
    """With no `agent`, it counts what every agent holds."""
    held = HeldData.of_person(visit.access, bucket.user or "", agent)
    overview = PersonOverview(visit.access, bucket.user or "")
    return _dialog(
        visit,
        "person.html",
        tab="facts",
        bucket=bucket,
        only_here=agent is not None,
        agents=[each.agent.name for each in overview.agents],
        other_ids=overview.ids[1:],
        lines=_labelled(held.counts),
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
        lines=_labelled(found.removed),
    )
