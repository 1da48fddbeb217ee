"""The way in, and how a first agent is connected."""

import shlex
from typing import Any

from django.db.models import Exists, Max, OuterRef, Q
from django.http import HttpResponse
from django.shortcuts import redirect
from django.urls import reverse

from agents_memory.common.problems import Forbidden, Invalid
from agents_memory.console.pages import Visit, nothing_new, page
from agents_memory.models import Thread
from agents_memory.tenancy.audit import record_read
from agents_memory.tenancy.credentials import create_key, ensure_integration

EXAMPLE_AGENT, EXAMPLE_USER = "my-agent", "alex"


@page
def home(visit: Visit) -> HttpResponse:
    if visit.integration is None and visit.accesses:
        in_use = next((access for access in visit.accesses if access.agents().exists()), None)
        return redirect("integration", (in_use or visit.accesses[0]).integration.name)
    if visit.integration and visit.agents:
        return redirect("conversations", visit.integration, visit.agents[0])
    if visit.integration:
        return redirect("connect", visit.integration)
    return redirect("new-integration")


@page
def new_integration(visit: Visit) -> HttpResponse:
    may_create, error = visit.is_global_admin, None
    if visit.request.method == "POST":
        if not may_create:
            raise Forbidden("This needs the admin role in every integration.")
        try:
            made = ensure_integration(visit.posted("name"))
            return redirect("connect", made.name)
        except Invalid as problem:
            error = str(problem)
    return visit.render("welcome.html", may_create=may_create, error=error)


@page
def connect(visit: Visit) -> HttpResponse:
    key = None
    if visit.request.method == "POST":
        visit.require(visit.may_configure, "admin")
        integration, actor = visit.access.integration.name, visit.access.actor
        key = create_key(integration=integration, scopes=["read", "write"], actor=actor)
    return visit.render("connect.html", **snippets(visit, key))


def snippets(
    visit: Visit, key: str | None, *, agent: str | None = None, user: str | None = None
) -> dict[str, Any]:
    """Code that works as it stands, on this server. `agent` and `user` are the key's pins."""
    agent = agent or EXAMPLE_AGENT
    latest = Thread.objects.aggregate(latest=Max("id", default=0))["latest"]
    thread = f"hello-{latest + 1}"
    address = visit.request.build_absolute_uri
    return {
        "key": key,
        "example": {
            "agent": agent,
            "thread": thread,
            "user": None if user else EXAMPLE_USER,
            "server": address(reverse("home")).rstrip("/"),
            "url": shlex.quote(address(reverse("api:append", args=[agent, thread]))),
        },
        "after": latest,
    }


@page
def arrival(visit: Visit) -> HttpResponse:
    """The snippet's conversation, or a new agent's first. Agents at work already do not count."""
    after = visit.number("after")
    earlier = Thread.objects.filter(agent=OuterRef("agent"), pk__lte=after)
    new = Thread.objects.filter(
        Q(key=visit.text("thread")) | ~Exists(earlier),
        pk__gt=after,
        integration=visit.access.integration,
        erasure=None,
    )
    thread = new.select_related("agent").order_by("pk").first()
    if thread is None:
        return nothing_new()
    record_read(visit.access, "conversation", thread)
    return visit.render("parts.html#arrived", thread=thread)
