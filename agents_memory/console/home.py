"""The way in, and the page that creates an integration."""

from django.http import HttpResponse
from django.shortcuts import redirect

from agents_memory.common.problems import Forbidden, Invalid
from agents_memory.console.forms import ConsoleForm, TextField
from agents_memory.console.pages import Visit, page
from agents_memory.models import Integration
from agents_memory.tenancy.access import Access
from agents_memory.tenancy.credentials import ensure_integration


class NewIntegrationForm(ConsoleForm):
    name = TextField()


@page
def home(visit: Visit) -> HttpResponse:
    if visit.integration and visit.agents:
        return redirect("conversations", visit.integration, visit.agents[0])
    if visit.integration:
        return redirect("connect", visit.integration)
    if visit.accesses:
        return redirect("integration", _default_integration(visit.accesses).name)
    return redirect("new-integration")


def _default_integration(accesses: list[Access]) -> Integration:
    """The first that has an agent, or else the first."""
    for access in accesses:
        if access.agents().exists():
            return access.integration
    return accesses[0].integration


@page
def new_integration(visit: Visit) -> HttpResponse:
    may_create = visit.is_global_admin
    error = None
    if visit.is_post:
        if not may_create:
            raise Forbidden("This needs the admin role in every integration.")
        form = NewIntegrationForm(visit.request.POST)
        try:
            integration = ensure_integration(form.cleaned["name"])
            return redirect("connect", integration.name)
        except Invalid as problem:
            error = str(problem)
    return visit.render("welcome.html", may_create=may_create, error=error)
