"""An agent's settings, with previews of its context strategy and of what retention would erase."""

import html
from dataclasses import replace
from typing import Any
from zoneinfo import available_timezones

from django.conf import settings as django_settings
from django.db import transaction
from django.db.models import Count, Sum
from django.http import HttpResponse
from django.shortcuts import redirect

from agents_memory.agent_settings.configure import Settings, apply_settings, configure_agent
from agents_memory.common import limits
from agents_memory.common.problems import Invalid, Problem
from agents_memory.console.confirmations import confirm
from agents_memory.console.conversations import open_thread
from agents_memory.console.forms import (
    ConsoleForm,
    NumberField,
    PresenceField,
    TextField,
)
from agents_memory.console.pages import Visit, page
from agents_memory.console.settings_form import SettingsForm
from agents_memory.console.stale_settings import Clash, find_clash, snapshot
from agents_memory.console.text import SCANNED_CHARACTERS
from agents_memory.console.thread_list import record_listing
from agents_memory.conversations.secrets import masked_turns
from agents_memory.facts.unread_languages import unread_languages
from agents_memory.models import Agent, Thread
from agents_memory.privacy.retention import expired
from agents_memory.summaries.folding import preview_context
from agents_memory.tenancy.agents import agent_or_new

# The longest of the recent threads are offered for the preview.
RECENT_THREADS = 200
OFFERED_THREADS = 20
SHOWN_TURNS = 8
SHOWN_IDLE_THREADS = 3


class SettingsQueryForm(ConsoleForm):
    retention_days = NumberField()  # asks for the retention preview alone


class SettingsActionForm(ConsoleForm):
    """What is posted beside the settings."""

    preview = PresenceField()
    thread = NumberField(max_digits=18)  # the one to preview
    confirmed = TextField()  # the retention, in days, whose erasures the admin has agreed to
    opened = TextField()  # the settings as they were when the page was opened


@page
def agent_settings(visit: Visit) -> HttpResponse:
    query = SettingsQueryForm(visit.request.GET)
    if query.was_sent("retention_days"):
        retention = _retention_preview(visit, query.cleaned["retention_days"])
        return visit.render("settings_retention.html", **retention)
    agent = agent_or_new(visit.access, visit.agent)
    if visit.is_post:
        return _preview_or_save(visit, agent)
    form = SettingsForm.showing(agent)
    return _settings_page(visit, agent, form, opened=snapshot(agent))


def _preview_or_save(visit: Visit, agent: Agent) -> HttpResponse:
    visit.require_admin()
    form = SettingsForm(visit.request.POST)
    action = SettingsActionForm(visit.request.POST).cleaned
    # A form that is shown again still stands on what it was opened with.
    opened = action["opened"] or snapshot(agent)
    try:
        settings = form.settings()
        if not action["preview"]:
            if clash := _save(visit, agent, settings, action):
                form = SettingsForm.showing(clash.merged)
                return _settings_page(visit, agent, form, opened=snapshot(agent), clash=clash)
            confirm(visit.request, "Saved.")
            return redirect(visit.url("settings"))
        apply_settings(agent, settings)
        outcome = _context_preview(agent, open_thread(visit, action["thread"]))
    except Problem as problem:
        outcome = {"error": str(problem)}
    return _settings_page(
        visit, agent, form, opened=opened, is_preview=action["preview"], **outcome
    )


@transaction.atomic
def _save(visit: Visit, agent: Agent, settings: Settings, action: dict[str, Any]) -> Clash | None:
    """Saves nothing if there is a clash."""
    agent.refresh_from_db(from_queryset=Agent.objects.select_for_update(no_key=True))
    if clash := find_clash(agent, action["opened"], settings):
        return clash
    _require_confirmed_retention(visit, agent, settings, action["confirmed"])
    configure_agent(visit.access, agent=visit.agent, settings=settings)
    return None


def _require_confirmed_retention(
    visit: Visit, agent: Agent, settings: Settings, confirmed: str
) -> None:
    days = settings.retention_days
    if days is None or days == agent.retention_days or confirmed == str(days):
        return
    if expired(visit.access, visit.agent, days).exists():
        raise Invalid("Not saved. Under Retention, confirm what this would erase at once.")


def _settings_page(visit: Visit, agent: Agent, form: SettingsForm, **outcome: Any) -> HttpResponse:
    recent = visit.access.threads(visit.agent).order_by(*Thread.LATEST_FIRST)[:RECENT_THREADS]
    longest_first = sorted(recent, key=lambda thread: thread.turn_count, reverse=True)
    offered = longest_first[:OFFERED_THREADS]
    if offered:
        record_listing(visit, offered)
    return visit.render(
        "settings.html",
        tab="settings",
        form=form,
        has_llm=bool(django_settings.MEMORY_LLM_URL),
        unread=unread_languages(agent),
        topics=Agent.Topic.choices,
        zones=sorted(available_timezones()),
        threads=offered,
        **_retention_preview(visit, _retention_days_shown(agent, form)),
        **{"clash": None, "error": None, "is_preview": False, "previewed": None} | outcome,
    )


def _retention_days_shown(agent: Agent, form: SettingsForm) -> int | None:
    """What was typed, even if another field is wrong, or else what is saved."""
    typed = str(form["retention_days"].value()).strip()
    return NumberField().to_python(typed) if typed else agent.retention_days


def _retention_preview(visit: Visit, days: int | None) -> dict[str, Any]:
    if not days or days > limits.LONGEST_RETENTION:
        return {"days": None}
    idle = expired(visit.access, visit.agent, days)
    return {
        "days": days,
        "idle": idle.aggregate(threads=Count("id"), turns=Sum("turn_count", default=0)),
        "newest_idle": idle.reverse()[:SHOWN_IDLE_THREADS],
    }


def _context_preview(agent: Agent, thread: Thread) -> dict[str, Any]:
    context = preview_context(agent, thread)
    shown = context.turns[:SHOWN_TURNS]
    texts = masked_turns({(thread.pk, t.seq): t.text[:SCANNED_CHARACTERS] for t in shown}).values()
    summarised = context.summary.last_seq if context.summary else 0
    return {
        "previewed": thread,
        "context": context,
        "summarised": summarised,
        "summary_text": html.unescape(context.summary_text),
        "gone": thread.turn_count - summarised - len(context.turns),
        "shown_turns": [replace(turn, text=text) for turn, text in zip(shown, texts, strict=True)],
        "more_turns": max(len(context.turns) - SHOWN_TURNS, 0),
    }
