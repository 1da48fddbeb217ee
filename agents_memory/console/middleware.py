from collections.abc import Callable

from django.http import HttpRequest, HttpResponse
from django.utils.cache import patch_vary_headers

View = Callable[[HttpRequest], HttpResponse]

POLICY = (
    "default-src 'self'; img-src 'self' data:; object-src 'none'; base-uri 'none'; "
    "form-action 'self'; frame-ancestors 'none'"
)


def private_responses(get_response: View) -> View:
    """No cache may keep text that could be erased, and no page may load another origin."""

    def middleware(request: HttpRequest) -> HttpResponse:
        response = get_response(request)
        response["Cache-Control"] = "no-store"
        response["Content-Security-Policy"] = POLICY
        patch_vary_headers(response, ["HX-Request"])
        if not response.streaming and response.status_code not in (204, 304):
            response["Content-Length"] = len(response.content)  # or it is sent in chunks
        return response

    return middleware
