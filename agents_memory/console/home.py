"""The way in, and what a new install shows until an agent has written."""

import shlex
import sys
from pathlib import Path

from django.conf import settings
from django.http import HttpResponse
from django.shortcuts import redirect
from django.urls import reverse

from agents_memory.console.pages import Visit, page


@page
def home(visit: Visit) -> HttpResponse:
    if visit.integration is None and visit.accesses:
        in_use = next((access for access in visit.accesses if access.agents().exists()), None)
        return redirect("integration", (in_use or visit.accesses[0]).integration.name)
    if visit.integration and visit.agents:
        return redirect("conversations", visit.integration, visit.agents[0])
    return visit.render("welcome.html", **first_write(visit))


def first_write(visit: Visit) -> dict[str, str]:
    """Commands that work as they stand, on this server."""
    path = reverse("api:append", kwargs={"agent": visit.agent or "my-agent", "thread": "hello"})
    is_admin = visit.request.user.grants.filter(role="admin").exists()
    return {
        "command": _command() if is_admin else "memory-console",
        "quoted_integration": shlex.quote(visit.integration or "default"),
        "quoted_url": shlex.quote(visit.request.build_absolute_uri(path)),
    }


def _command() -> str:
    """From a clone it is not on the PATH, and it has to find the same home as this server."""
    program = shlex.quote(str(Path(sys.executable).with_name("memory-console")))
    home = settings.MEMORY_CHOSEN_HOME
    return f"MEMORY_HOME={shlex.quote(home)} {program}" if home else program
