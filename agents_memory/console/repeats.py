"""A form that is sent twice, by a double click or a reload, acts once.

Each form that a page shows has a random id, from `csrf_fields`. A post with none, as a
script sends it, acts every time.
"""

import hashlib
import json
import secrets
import time
from collections.abc import Callable
from datetime import timedelta

from django.conf import settings
from django.http import HttpRequest, HttpResponse, HttpResponseBase, HttpResponseRedirect
from django.utils import timezone
from markupsafe import Markup

from agents_memory.common.problems import Conflict
from agents_memory.models import SentForm

FIELD = "form_id"
WAIT_SECONDS = 15
POLL_SECONDS = 0.05


def csrf_fields(token: str) -> Markup:
    """What every form that posts must hold: Django's token, and the id that makes it act once."""
    return Markup(
        f'<input type="hidden" name="csrfmiddlewaretoken" value="{token}">'
        f'<input type="hidden" name="{FIELD}" value="{secrets.token_hex(16)}" '
        'autocomplete="off">'  # or Firefox puts the old value back after a reload
    )


def act_once(request: HttpRequest, view: Callable[[], HttpResponseBase]) -> HttpResponseBase:
    """A repeat goes where the first one led. A form that was only shown again may be sent again."""
    # htmx posts previews and marks from a page that stays, so the same one again is meant.
    if request.method != "POST" or "HX-Request" in request.headers or not request.POST.get(FIELD):
        return view()
    digest = _digest(request)
    if location := _claim(digest):
        return HttpResponseRedirect(location)
    sent = SentForm.objects.filter(digest=digest)
    try:
        response = view()
        location = response.get("Location") or getattr(response, "repeat_location", None)
    finally:
        if location:
            sent.update(location=location)
        else:
            sent.delete()
    return response


def shown_once(request: HttpRequest, response: HttpResponse) -> HttpResponse:
    """For a page with a new secret, which cannot be a redirect since the secret is not stored."""
    response.repeat_location = f"{request.path}?repeated=1"  # type: ignore[attr-defined]
    return response


def _digest(request: HttpRequest) -> str:
    files = [(file.name, file.size) for _, each in request.FILES.lists() for file in each]
    sent = [request.user.pk, request.path, sorted(request.POST.lists()), files]
    return hashlib.sha256(json.dumps(sent).encode()).hexdigest()


def _claim(digest: str) -> str | None:
    """None if this request is the one to act. Otherwise it waits to learn where that one led."""
    # No form outlives its session.
    expiry = timezone.now() - timedelta(seconds=settings.SESSION_COOKIE_AGE)
    SentForm.objects.filter(at__lt=expiry).delete()
    deadline = time.monotonic() + WAIT_SECONDS
    while True:
        sent, is_first = SentForm.objects.get_or_create(digest=digest)
        if is_first or sent.location:
            return sent.location
        if time.monotonic() > deadline:
            raise Conflict("That form was sent already, and has not finished. Look again shortly.")
        time.sleep(POLL_SECONDS)
