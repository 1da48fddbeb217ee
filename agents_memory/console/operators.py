"""An integration's operators and their roles."""

from django.conf import settings
from django.http import HttpResponse
from django.shortcuts import redirect

from agents_memory.common.problems import Conflict, Invalid
from agents_memory.console.forms import ConsoleForm, PresenceField, TextField, VerbatimField
from agents_memory.console.pages import Visit, page
from agents_memory.models import Grant
from agents_memory.tenancy.operators import add_operator, change_role, grants_in


class NewOperatorForm(ConsoleForm):
    name = TextField()
    password = VerbatimField()
    role = TextField()


class ChangeRoleForm(ConsoleForm):
    grant = TextField()
    role = TextField()
    remove = PresenceField()


@page
def operators(visit: Visit) -> HttpResponse:
    visit.require_admin()
    new_operator = NewOperatorForm(visit.request.POST)
    error = None
    if visit.is_post:
        role_change = ChangeRoleForm(visit.request.POST)
        try:
            if role_change.was_sent("grant"):
                _change_role(visit, role_change)
            else:
                _add_operator(visit, new_operator)
            return redirect("operators", visit.integration)
        except (Invalid, Conflict) as problem:
            error = str(problem)
    return visit.render(
        "manage/operators.html",
        section="operators",
        grants=grants_in(visit.access),
        roles=Grant.Role.values,
        has_oidc=bool(settings.MEMORY_OIDC_ISSUER),
        form=new_operator,
        error=error,
    )


def _change_role(visit: Visit, form: ChangeRoleForm) -> None:
    role = None if form.cleaned["remove"] else form.cleaned["role"]
    change_role(visit.access, visit.request.user, grant_id=form.cleaned["grant"], role=role)


def _add_operator(visit: Visit, form: NewOperatorForm) -> None:
    add_operator(
        visit.access,
        visit.request.user,
        name=form.cleaned["name"],
        password=form.cleaned["password"] or None,
        role=form.cleaned["role"],
    )
