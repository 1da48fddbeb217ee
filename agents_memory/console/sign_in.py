"""Signing in, changing a password, and creating the first admin."""

from django.conf import settings
from django.contrib.auth import login
from django.contrib.auth.views import LoginView, PasswordChangeView
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse_lazy

from agents_memory.common.problems import Conflict, Invalid, NotFound
from agents_memory.console.errors import error_page
from agents_memory.console.forms import ConsoleForm, TextField, VerbatimField
from agents_memory.console.oidc import BACKEND
from agents_memory.tenancy.credentials import check_setup_token, create_first_admin, has_admin

sign_in = LoginView.as_view(
    template_name="sign_in.html",
    extra_context={"has_admin": has_admin, "has_oidc": bool(settings.MEMORY_OIDC_ISSUER)},
)
change_password = PasswordChangeView.as_view(
    template_name="password.html", success_url=reverse_lazy("home")
)


def locked_out(request: HttpRequest, *_: object, **__: object) -> HttpResponse:
    minutes = settings.AXES_COOLOFF_TIME.seconds // 60
    return error_page(request, 429, f"Too many wrong passwords. Try again in {minutes} minutes.")


class FirstAdminForm(ConsoleForm):
    username = TextField()
    password = VerbatimField()


def setup(request: HttpRequest, token: str) -> HttpResponse:
    """The one-time link that creates the first admin."""
    typed = FirstAdminForm(request.POST).cleaned
    error = None
    try:
        check_setup_token(token)
        if request.method == "POST":
            admin = create_first_admin(
                token=token, name=typed["username"], password=typed["password"]
            )
            login(request, admin, BACKEND)
            return redirect("home")
    except NotFound as problem:
        return error_page(request, problem.status, str(problem))
    except (Invalid, Conflict) as problem:
        error = str(problem).removeprefix(f"{problem.field}: ")
    return render(request, "setup.html", {"name": typed["username"], "error": error})
