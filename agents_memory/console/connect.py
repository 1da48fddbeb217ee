"""Connecting an agent: a key, code that writes with it, and the wait for that write."""

import shlex
from dataclasses import dataclass

from django.db.models import Exists, Max, OuterRef, Q
from django.http import HttpResponse
from django.urls import reverse

from agents_memory.console.forms import ConsoleForm, NumberField, TextField
from agents_memory.console.pages import Visit, nothing_new, page
from agents_memory.console.repeats import shown_once
from agents_memory.conversations.write_problems import latest_problems
from agents_memory.models import Thread
from agents_memory.tenancy.audit import record_read
from agents_memory.tenancy.credentials import create_key
from agents_memory.traces.receiving import NO_CONTENT

EXAMPLE_AGENT = "my-agent"
EXAMPLE_USER = "alex"


@dataclass
class ExampleWrite:
    """The values in the example code, which works as it stands on this server."""

    agent: str
    thread: str
    user: str | None
    server: str
    url: str
    latest_thread_id: int


class ArrivalForm(ConsoleForm):
    after = NumberField()  # the latest thread's id when the example was shown
    thread = TextField(strip=False)  # the key of the example's thread


@page
def connect(visit: Visit) -> HttpResponse:
    if not visit.is_post:
        return _connect_page(visit)
    visit.require_admin()
    key = create_key(
        integration=visit.access.integration.name,
        scopes=["read", "write"],
        name="Made on the Connect page",
        actor=visit.access.actor,
    )
    return shown_once(visit.request, _connect_page(visit, new_key=key))


def _connect_page(visit: Visit, new_key: str | None = None) -> HttpResponse:
    problems = list(latest_problems(visit.access.integration))
    return visit.render(
        "connect.html",
        new_key=new_key,
        example=example_write(visit),
        problems=problems,
        calls_without_content=sum(each.count for each in problems if each.cause == NO_CONTENT),
    )


def example_write(
    visit: Visit, *, pinned_agent: str | None = None, pinned_user: str | None = None
) -> ExampleWrite:
    agent = pinned_agent or EXAMPLE_AGENT
    latest_thread_id = Thread.objects.aggregate(latest=Max("id", default=0))["latest"]
    thread = f"hello-{latest_thread_id + 1}"
    absolute = visit.request.build_absolute_uri
    return ExampleWrite(
        agent=agent,
        thread=thread,
        user=None if pinned_user else EXAMPLE_USER,
        server=absolute(reverse("home")).rstrip("/"),
        url=shlex.quote(absolute(reverse("api:append", args=[agent, thread]))),
        latest_thread_id=latest_thread_id,
    )


@page
def arrival(visit: Visit) -> HttpResponse:
    """The example's conversation, or a new agent's first. Agents at work already do not count."""
    awaited = ArrivalForm(visit.request.GET).cleaned
    earlier = Thread.objects.filter(agent=OuterRef("agent"), pk__lte=awaited["after"])
    arrived = Thread.objects.visible().filter(
        Q(key=awaited["thread"]) | ~Exists(earlier),
        pk__gt=awaited["after"],
        integration=visit.access.integration,
    )
    thread = arrived.select_related("agent").order_by("pk").first()
    if thread is None:
        return nothing_new()
    record_read(visit.access, "conversation", thread)
    return visit.render("arrived.html", thread=thread)
