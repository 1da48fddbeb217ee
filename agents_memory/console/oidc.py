"""Sign-in through an OpenID Connect provider. It proves who someone is, and grants no role."""

from functools import cache
from typing import Any

from django.conf import settings
from django.contrib.auth import login
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.http import url_has_allowed_host_and_scheme

from agents_memory.common.limits import storable
from agents_memory.common.problems import Forbidden
from agents_memory.console.errors import error_page
from agents_memory.console.forms import ConsoleForm, VerbatimField
from agents_memory.console.oidc_claims import is_issuer, vouched_name
from agents_memory.tenancy.credentials import operators_named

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
    try:
        name = storable(_name_from(provider, request))
    except Forbidden as problem:
        return error_page(request, 403, str(problem))
    except Exception as error:  # the libraries' errors share no base class
        cause = type(error).__name__
        return error_page(request, 403, f"The provider did not sign you in ({cause}). Try again.")
    # Only accounts made for this: else an admin who set a password could pose as their owner.
    operators = [
        each for each in operators_named(name) if each.is_active and not each.has_usable_password()
    ]
    if len(operators) != 1:
        return error_page(
            request, 403, f"Ask an admin to add {name} as an operator, with no password."
        )
    back = request.session.get("next")
    login(request, operators[0], BACKEND)
    return redirect(back or "home")


def _name_from(provider: Any, request: HttpRequest) -> str:
    metadata = provider.load_server_metadata()
    issuer = metadata["issuer"]
    rule = {"essential": True, "validate": lambda claims, _: is_issuer(issuer, claims)}
    token = provider.authorize_access_token(request, claims_options={"iss": rule})
    return vouched_name(
        token["userinfo"],  # authlib's name for the ID token's claims
        issuer=issuer,
        userinfo=lambda: provider.userinfo(token=token) if "userinfo_endpoint" in metadata else {},
    )
