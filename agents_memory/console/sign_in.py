"""Signing in, and creating the first admin."""

from django.conf import settings
from django.contrib.auth import login
from django.contrib.auth.forms import AuthenticationForm
from django.contrib.auth.views import LoginView
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from agents_memory.common.problems import Conflict, Invalid, NotFound
from agents_memory.console.errors import error_page
from agents_memory.console.forms import NewPasswordForm, TextField
from agents_memory.console.oidc import BACKEND
from agents_memory.tenancy.credentials import (
    check_setup_token,
    create_first_admin,
    has_admin,
    operators_named,
)


class SignInForm(AuthenticationForm):
    def clean_username(self) -> str:
        typed: str = self.cleaned_data["username"]
        found = operators_named(typed)
        return found[0].username if found else typed


sign_in = LoginView.as_view(
    template_name="sign_in.html",
    form_class=SignInForm,
    extra_context={"has_admin": has_admin, "has_oidc": bool(settings.MEMORY_OIDC_ISSUER)},
)


class FirstAdminForm(NewPasswordForm):
    username = TextField()


def setup(request: HttpRequest, token: str) -> HttpResponse:
    """The one-time link that creates the first admin."""
    form = FirstAdminForm(request.POST)
    name, error = form.cleaned["username"], None
    try:
        check_setup_token(token)
        if request.method == "POST":
            admin = create_first_admin(token=token, name=name, password=form.confirmed_password())
            login(request, admin, BACKEND)
            return redirect("home")
    except NotFound as problem:
        return error_page(request, problem.status, str(problem))
    except (Invalid, Conflict) as problem:
        error = str(problem).removeprefix(f"{problem.field}: ")
    return render(request, "setup.html", {"name": name, "error": error})
