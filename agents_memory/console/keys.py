"""An integration's keys and operators."""

from typing import Any

from django.conf import settings
from django.http import HttpResponse
from django.shortcuts import redirect

from agents_memory.common.paging import page_of
from agents_memory.common.problems import Conflict, Invalid
from agents_memory.console.home import snippets
from agents_memory.console.pages import Visit, page
from agents_memory.models import ApiKey, Grant
from agents_memory.tenancy.access import one
from agents_memory.tenancy.credentials import create_key, revoke_key
from agents_memory.tenancy.operators import add_operator, change_role, grants_in

SCOPES = {
    "read": "Read conversations and memory, search and recall",
    "write": "Record turns, working memory, facts and core memory",
    "erase": "Forget facts, and erase conversations and people",
    "configure": "Change settings and the agent's own core memory",
}


@page
def keys(visit: Visit) -> HttpResponse:
    visit.require(visit.may_configure, "admin")
    integration, form = visit.access.integration, visit.request.POST
    created = error = None
    example: dict[str, Any] = {}
    if "revoke" in form:
        revoked = one(integration.keys.all(), "key", prefix=visit.posted("revoke"))
        revoke_key(revoked.prefix, actor=visit.access.actor)
        return redirect("keys", visit.integration)
    if visit.request.method == "POST":
        pins = {name: visit.posted(name) or None for name in ("agent", "user", "project")}
        try:
            created = create_key(
                integration=integration.name,
                scopes=form.getlist("scopes"),
                actor=visit.access.actor,
                **pins,
            )
            if "write" in form.getlist("scopes"):
                example = snippets(visit, created, agent=pins["agent"], user=pins["user"])
        except Invalid as problem:
            error = str(problem)
    listed = page_of(
        ApiKey.objects.filter(integration=integration), order=["-id"], cursor=visit.text("cursor")
    )
    return visit.render(
        "manage/keys.html",
        section="keys",
        keys=listed,
        scopes=SCOPES,
        created=created,
        **example,
        error=error,
        form=form if error else {},
        ticked=form.getlist("scopes") if error else ["read", "write"],
    )


@page
def operators(visit: Visit) -> HttpResponse:
    visit.require(visit.may_configure, "admin")
    access, by, form, error = visit.access, visit.request.user, visit.request.POST, None
    if visit.request.method == "POST":
        try:
            if "grant" in form:
                role = None if "remove" in form else visit.posted("role")
                change_role(access, by, grant_id=visit.posted("grant"), role=role)
            else:
                name, password = visit.posted("name"), form.get("password") or None
                add_operator(access, by, name=name, password=password, role=visit.posted("role"))
            return redirect("operators", visit.integration)
        except (Invalid, Conflict) as problem:
            error = str(problem)
    return visit.render(
        "manage/operators.html",
        section="operators",
        grants=grants_in(access),
        roles=Grant.Role.values,
        has_oidc=bool(settings.MEMORY_OIDC_ISSUER),
        error=error,
    )
