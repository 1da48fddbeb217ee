"""Sign-in through an OpenID Connect provider. It proves who someone is, and grants no role."""

from functools import cache
from typing import Any

from django.conf import settings
from django.contrib.auth import login
from django.contrib.auth.models import User
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.http import url_has_allowed_host_and_scheme

from agents_memory.common.limits import storable
from agents_memory.console.errors import error_page
from agents_memory.console.forms import ConsoleForm, VerbatimField

BACKEND = "django.contrib.auth.backends.ModelBackend"


class BeginForm(ConsoleForm):
    next = VerbatimField()


@cache
def _provider() -> Any:
    if not settings.MEMORY_OIDC_ISSUER:
        raise Http404
    from authlib.integrations.django_client import OAuth  # only those who use it pay to load it

    return OAuth().register(
        "provider",
        client_id=settings.MEMORY_OIDC_CLIENT_ID,
        client_secret=settings.MEMORY_OIDC_CLIENT_SECRET,
        server_metadata_url=f"{settings.MEMORY_OIDC_ISSUER}/.well-known/openid-configuration",
        client_kwargs={
            "scope": "openid email profile",
            "code_challenge_method": "S256",
            "default_timeout": 10,
        },
    )


def begin(request: HttpRequest) -> HttpResponse:
    provider = _provider()
    back = BeginForm(request.GET).cleaned["next"]
    request.session["next"] = back if url_has_allowed_host_and_scheme(back, None) else ""
    try:
        response: HttpResponse = provider.authorize_redirect(
            request, settings.MEMORY_ORIGIN + reverse("oidc-return")
        )
    except (OSError, ValueError, RuntimeError):
        return error_page(request, 502, "The provider at MEMORY_OIDC_ISSUER did not answer.")
    return response


def finish(request: HttpRequest) -> HttpResponse:
    provider = _provider()
    claim = settings.MEMORY_OIDC_CLAIM
    try:
        claims = provider.authorize_access_token(request)["userinfo"]
    except Exception as error:  # the libraries' errors share no base class
        cause = type(error).__name__
        return error_page(request, 403, f"The provider did not sign you in ({cause}). Try again.")
    if claim == "email" and claims.get("email_verified") is not True:
        return error_page(request, 403, "The provider has not verified your e-mail address.")
    name = storable(str(claims.get(claim) or ""))
    # Only accounts made for this: else an admin who set a password could pose as their owner.
    named = User.objects.filter(username__iexact=name, is_active=True, password__startswith="!")
    operators = list(named[:2])
    if len(operators) != 1:
        return error_page(
            request, 403, f"Ask an admin to add {name} as an operator, with no password."
        )
    back = request.session.get("next")
    login(request, operators[0], BACKEND)
    return redirect(back or "home")
