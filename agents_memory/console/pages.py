"""What every signed-in page shares: who is asking, where they are, and their time zone."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import wraps
from typing import Any
from urllib.parse import unquote, urlsplit
from zoneinfo import ZoneInfo

from django.contrib.auth.views import redirect_to_login
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.middleware.csrf import get_token
from django.shortcuts import render
from django.utils import timezone
from django.utils.functional import cached_property
from django_htmx.http import HttpResponseClientRedirect
from markupsafe import Markup

from agents_memory.common.limits import storable
from agents_memory.common.problems import Forbidden, NotFound, Problem
from agents_memory.console import sql
from agents_memory.console.errors import error_page
from agents_memory.console.location import ConsoleRequest, Location
from agents_memory.console.repeats import act_once, csrf_fields
from agents_memory.console.secrets import SecretScreen
from agents_memory.people.shown import people_in
from agents_memory.pipeline.status import Pipeline
from agents_memory.tenancy.access import Access, operator_accesses
from agents_memory.tenancy.audit import gathering_reads, record_shown
from agents_memory.tenancy.operators import is_global_admin


@dataclass
class Visit(Location):
    """One request by a signed-in operator, with the integration and agent in its address."""

    # One for each integration in which the operator has a role.
    accesses: list[Access]
    secrets: SecretScreen = field(default_factory=SecretScreen)

    @cached_property
    def access(self) -> Access:
        for access in self.accesses:
            if access.integration.name == self.integration:
                return access
        raise NotFound("No such integration.")

    @cached_property
    def agents(self) -> list[str]:
        return sql.agent_names(self.access.integration)

    @cached_property
    def pipeline(self) -> Pipeline:
        return Pipeline(self.access.integration)

    @cached_property
    def may_erase(self) -> bool:
        return "erase" in self.access.scopes

    @cached_property
    def may_configure(self) -> bool:
        return "configure" in self.access.scopes

    @property
    def is_global_admin(self) -> bool:
        return is_global_admin(self.request.user)

    @property
    def is_post(self) -> bool:
        return self.request.method == "POST"

    def require_support(self) -> None:
        if not self.may_erase:
            raise Forbidden(f"This needs the support role in {self.integration}.")

    def require_admin(self) -> None:
        if not self.may_configure:
            raise Forbidden(f"This needs the admin role in {self.integration}.")

    def csrf_fields(self) -> Markup:
        return csrf_fields(self._csrf_token)

    @cached_property
    def _csrf_token(self) -> str:
        return get_token(self.request)

    def render(self, template: str, *, tab: str | None = None, **context: Any) -> HttpResponse:
        """The audit log learns here whose data a page shows, so that no view can leave it out."""
        response = render(self.request, template, {"visit": self, "tab": tab, **context})
        if people := people_in(context):
            route = self.request.resolver_match
            name = (route.url_name if route else None) or "console"
            what = f"{name.replace('-', ' ')} page"
            record_shown(self.access, people, what=what, agent=self.agent or None)
        return response


def page(view: Callable[..., HttpResponseBase]) -> Callable[..., HttpResponseBase]:
    """Makes a view need a sign-in, gives it a Visit, and shows a Problem as an error page."""

    @wraps(view)
    def signed_in(
        request: ConsoleRequest, integration: str | None = None, agent: str = "", **arguments: Any
    ) -> HttpResponseBase:
        if not request.user.is_authenticated:
            return _to_sign_in(request)
        visit = Visit(request, integration, agent, operator_accesses(request.user))
        try:
            if agent:
                _load_agent(visit)
            with timezone.override(_browser_zone(request)), gathering_reads():
                return act_once(request, lambda: view(visit, **arguments))
        except Problem as problem:
            return error_page(request, problem.status, str(problem))

    return signed_in


def _load_agent(visit: Visit) -> None:
    agent = sql.find_agent(visit.access.integration, storable(visit.agent))
    if agent is None:
        raise NotFound("No such agent.")
    visit.access.known_agents[visit.agent] = agent


def nothing_new() -> HttpResponse:
    """The answer to a poll, on which htmx leaves the page as it is."""
    return HttpResponse(status=204)


def _to_sign_in(request: ConsoleRequest) -> HttpResponse:
    if not request.htmx:
        return redirect_to_login(request.get_full_path())
    # htmx would follow a 302 unseen, and put the sign-in page into a panel.
    current = urlsplit(request.htmx.current_url or "")
    back = f"{current.path}?{current.query}" if current.query else current.path
    return HttpResponseClientRedirect(redirect_to_login(back).url)


def _browser_zone(request: HttpRequest) -> ZoneInfo | None:
    with suppress(KeyError, ValueError, OSError):
        return ZoneInfo(unquote(request.COOKIES["memory_console_zone"]))
    return None
