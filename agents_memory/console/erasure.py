"""The dialogs that erase a conversation or a person, and a person's export."""

from typing import Any

from django.conf import settings
from django.core.exceptions import ValidationError
from django.http import HttpResponse, JsonResponse
from django.shortcuts import redirect

from agents_memory.console.conversations import open_thread
from agents_memory.console.forms import ConsoleForm, OneOfField, TextField, TextListField
from agents_memory.console.pages import Visit, page
from agents_memory.models import AuditEntry, Bucket, Thread
from agents_memory.people.overview import PersonOverview
from agents_memory.privacy.erase import erase_person, erase_thread
from agents_memory.privacy.export import export_person
from agents_memory.privacy.held_data import HeldData
from agents_memory.privacy.registry import labelled
from agents_memory.privacy.speakers import Speakers
from agents_memory.tenancy.access import one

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


class PersonForm(ConsoleForm):
    export = OneOfField(["page", "json"], default="json")
    speaker = TextListField()  # other speakers, whose words are to be exported too
    confirmation = TextField()  # their id, typed out before they are erased


def posted_reason(visit: Visit) -> str | None:
    reason: str | None = ReasonForm(visit.request.POST).cleaned["reason"]
    return reason


def dialog(visit: Visit, template: str, **context: Any) -> HttpResponse:
    minutes = settings.MEMORY_ERASED_MINUTES
    return visit.render(template, reasons=REASONS, refusal_minutes=minutes, **context)


@page
def erase(visit: Visit, thread_id: int) -> HttpResponse:
    visit.require_support()
    thread = open_thread(visit, thread_id)
    if not visit.is_post:
        return _erase_dialog(visit, thread)
    reason = posted_reason(visit)
    erasure = erase_thread(visit.access, agent=visit.agent, key=thread.key, reason=reason)
    return redirect(visit.url("receipt", erasure.pk))


def _erase_dialog(visit: Visit, thread: Thread) -> HttpResponse:
    held = HeldData.of_thread(thread)
    stays = {}
    if thread.user is not None:
        stays["threads"] = visit.access.threads(visit.agent).filter(user=thread.user).count() - 1
        facts = visit.access.facts(visit.agent).filter(user=thread.user)
        stays["facts"] = facts.exclude(pk__in=held.facts()).count()
    return dialog(
        visit,
        "erase.html",
        tab="conversations",
        thread=thread,
        goes=held.counts,
        stays=stays,
        restored=held.restored_count(),
    )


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
        held = export_person(
            visit.access,
            user=user,
            agent=agent,
            reason=posted_reason(visit),
            speakers=form.cleaned["speaker"],
        )
        return _export_response(visit, held, form.cleaned["export"])
    if form.cleaned["confirmation"] != user.strip():
        return _person_page(visit, bucket, agent, is_mistyped=True)
    erasure = erase_person(visit.access, user=user, agent=agent, reason=posted_reason(visit))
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
    return dialog(
        visit,
        "person.html",
        tab="facts",
        bucket=bucket,
        only_here=agent is not None,
        agents=[each.agent.name for each in overview.agents],
        other_ids=overview.ids[1:],
        lines=labelled(held.counts),
        other_speakers=Speakers(held.threads, overview.ids).others,
        restored=held.restored_count(),
        is_mistyped=is_mistyped,
    )
