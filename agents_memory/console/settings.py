"""An agent's settings, with a preview of its context strategy."""

import json
import re
from typing import Any
from zoneinfo import available_timezones

from django.db.models import Count, Sum
from django.http import HttpResponse, QueryDict
from django.shortcuts import redirect
from pydantic import ValidationError

from agents_memory.agent_settings.configure import Settings, apply_settings, configure_agent
from agents_memory.common import limits
from agents_memory.common.problems import Invalid, Problem
from agents_memory.console.conversations import open_thread
from agents_memory.console.pages import Visit, page
from agents_memory.models import Agent, Thread
from agents_memory.privacy.retention import expired
from agents_memory.summaries.folding import preview_context
from agents_memory.tenancy.agents import agent_or_new

RECENT_THREADS, OFFERED_THREADS = 200, 20
SHOWN_TURNS, SHOWN_IDLE = 8, 3
_SWITCHES = ("long_term", "core_memory")


@page
def agent_settings(visit: Visit) -> HttpResponse:
    agent, form = agent_or_new(visit.access, visit.agent), visit.request.POST
    shown: dict[str, Any] = {
        "values": agent,
        "profile_fields": ", ".join(agent.profile_fields),
        "metadata_filter": json.dumps(agent.metadata_filter) if agent.metadata_filter else "",
    }
    if "retention_days" in visit.request.GET:
        return visit.render(
            "settings.html#retention", **_retention(visit, visit.number("retention_days"))
        )
    if visit.request.method == "POST":
        visit.require(visit.may_configure, "admin")
        shown = {name: form.get(name, "") for name in shown} | {"values": form.dict()}
        try:
            settings = _read(form)
            if "preview" not in form:
                _confirm_retention(visit, agent, settings.retention_days)
                configure_agent(visit.access, agent=visit.agent, settings=settings)
                return redirect(visit.url("settings", saved=1))
            apply_settings(agent, settings)
            shown |= _preview(visit, agent)
        except Problem as problem:
            shown["error"] = str(problem)
    recent = visit.access.threads(visit.agent).order_by(*Thread.LATEST_FIRST)[:RECENT_THREADS]
    return visit.render(
        "settings.html",
        tab="settings",
        zones=sorted(available_timezones()),
        threads=sorted(recent, key=lambda thread: -thread.turn_count)[:OFFERED_THREADS],
        **_retention(
            visit, days if (days := visit.posted("retention_days")) else agent.retention_days
        ),
        **shown,
    )


def _retention(visit: Visit, typed: object) -> dict[str, Any]:
    days = int(str(typed)) if re.fullmatch(r"\d{1,5}", str(typed)) else 0
    if not 0 < days <= limits.LONGEST_RETENTION:
        return {}
    idle = expired(visit.access, visit.agent, days)
    counts = idle.aggregate(threads=Count("id"), turns=Sum("turn_count", default=0))
    return {"days": days, "idle": counts, "newest_idle": idle.reverse()[:SHOWN_IDLE]}


def _confirm_retention(visit: Visit, agent: Agent, days: int | None) -> None:
    is_new = days and days != agent.retention_days and visit.posted("confirmed") != str(days)
    if days and is_new and expired(visit.access, visit.agent, days).exists():
        raise Invalid("Not saved. Under Retention, confirm what this would erase at once.")


def _read(form: QueryDict) -> Settings:
    given: dict[str, Any] = {
        name: str(form[name]).strip() or None for name in Settings.model_fields if name in form
    }
    given |= {name: name in form for name in _SWITCHES}
    names = (given.get("profile_fields") or "").split(",")
    given["profile_fields"] = [name.strip() for name in names if name.strip()]
    try:
        given["metadata_filter"] = json.loads(given.get("metadata_filter") or "null")
    except (ValueError, RecursionError):
        raise Invalid(
            'must be JSON, such as {"channel": "web"}.', field="metadata_filter"
        ) from None
    try:
        return Settings.model_validate(given, strict=False)
    except ValidationError as error:
        first = error.errors()[0]
        detail = first["msg"].replace("Input should", "must")
        raise Invalid(f"{detail}.", field=str(first["loc"][0])) from None


def _preview(visit: Visit, agent: Agent) -> dict[str, Any]:
    chosen = visit.request.POST.get("thread", "")
    thread = open_thread(visit, int(chosen) if chosen.isdecimal() and len(chosen) < 19 else 0)
    context = preview_context(agent, thread)
    summarised = context.summary.last_seq if context.summary else 0
    return {
        "previewed": thread,
        "context": context,
        "summarised": summarised,
        "gone": thread.turn_count - summarised - len(context.turns),
        "shown_turns": context.turns[:SHOWN_TURNS],
        "more_turns": max(len(context.turns) - SHOWN_TURNS, 0),
    }
