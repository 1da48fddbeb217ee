"""An integration's operators and their roles."""

from typing import Any, NamedTuple

from django.conf import settings
from django.http import HttpResponse
from django.shortcuts import redirect

from agents_memory.common.problems import Conflict, Invalid, NotFound, Stale
from agents_memory.console.confirmations import confirm
from agents_memory.console.forms import ConsoleForm, NewPasswordForm, PresenceField, TextField
from agents_memory.console.pages import Visit, page
from agents_memory.console.repeats import shown_once
from agents_memory.models import Grant
from agents_memory.tenancy.operators import (
    add_operator,
    change_role,
    grant_to_change,
    grants_in,
    oversees,
    roles_of,
)
from agents_memory.tenancy.passwords import reset_link_hours, reset_path


class ResetLink(NamedTuple):
    url: str
    operator: str
    hours: int


class NewOperatorForm(NewPasswordForm):
    name = TextField()
    role = TextField()


class GrantForm(ConsoleForm):
    grant = TextField()
    role = TextField()
    seen = TextField()  # the role that the page showed
    remove = PresenceField()
    reset = PresenceField()


@page
def operators(visit: Visit) -> HttpResponse:
    visit.require_admin()
    if not visit.is_post:
        return _operators_page(visit)
    change = GrantForm(visit.request.POST)
    if change.was_sent("grant"):
        return _change_grant(visit, change)
    return _add_operator(visit, NewOperatorForm(visit.request.POST))


def _change_grant(visit: Visit, form: GrantForm) -> HttpResponse:
    asked = form.cleaned
    try:
        if asked["reset"]:
            return _reset_link(visit, asked["grant"])
        role = None if asked["remove"] else asked["role"]
        change_role(
            visit.access, visit.request.user, grant_id=asked["grant"], role=role, seen=asked["seen"]
        )
    except NotFound:
        if not asked["seen"]:
            raise
        return _operators_page(visit, error="Not saved. Somebody else has removed that role.")
    except Stale as problem:
        error = f"Not saved. {problem} To go ahead all the same, do it again."
        return _operators_page(visit, error=error, chosen=None if asked["remove"] else asked)
    except (Invalid, Conflict) as problem:
        return _operators_page(visit, error=str(problem))
    confirm(visit.request, f"The role is now {role}." if role else "The role is removed.")
    return redirect("operators", visit.integration)


def _reset_link(visit: Visit, grant_id: str) -> HttpResponse:
    operator = grant_to_change(visit.access, visit.request.user, grant_id).operator
    link = visit.request.build_absolute_uri(reset_path(operator, actor=visit.access.actor))
    response = _operators_page(visit, reset=ResetLink(link, operator.username, reset_link_hours()))
    return shown_once(visit.request, response)


def _add_operator(visit: Visit, form: NewOperatorForm) -> HttpResponse:
    try:
        add_operator(
            visit.access,
            visit.request.user,
            name=form.cleaned["name"],
            password=form.confirmed_password() or None,
            role=form.cleaned["role"],
        )
    except (Invalid, Conflict) as problem:
        return _operators_page(visit, form=form, error=str(problem))
    confirm(visit.request, "The operator is added.")
    return redirect("operators", visit.integration)


def _operators_page(
    visit: Visit,
    *,
    form: NewOperatorForm | None = None,
    error: str | None = None,
    chosen: dict[str, Any] | None = None,
    reset: ResetLink | None = None,
) -> HttpResponse:
    """`chosen` is a change of role that was refused, and stays selected."""
    me, own = visit.request.user, roles_of(visit.request.user)
    rows = [
        (
            grant,
            chosen["role"] if chosen and chosen["grant"] == str(grant.pk) else grant.role,
            grant.operator != me and oversees(own, roles_of(grant.operator)),
        )
        for grant in grants_in(visit.access).prefetch_related("operator__grants")
    ]
    return visit.render(
        "manage/operators.html",
        section="operators",
        rows=rows,
        roles=Grant.Role.values,
        has_oidc=bool(settings.MEMORY_OIDC_ISSUER),
        form=form or NewOperatorForm(),
        error=error,
        reset=reset,
    )
