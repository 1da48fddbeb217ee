"""Tells an operator, once and on the next page, that what they asked for was done."""

from django.http import HttpRequest

_KEY = "confirmation"


def confirm(request: HttpRequest, text: str) -> None:
    """It waits in the session, which no erasure reaches, so it must name no person."""
    request.session[_KEY] = text


def take_confirmation(request: HttpRequest) -> str:
    return str(request.session.pop(_KEY, ""))
