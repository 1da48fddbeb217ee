"""Error pages. Under the API's path, the same errors are problem documents."""

import sys
from http import HTTPStatus

from django.core.exceptions import DisallowedHost
from django.http import HttpRequest, HttpResponse
from django.template.loader import render_to_string

from agents_memory.api.errors import is_api, outage_behind, problem_response


def error_page(request: HttpRequest, status: int, detail: str) -> HttpResponse:
    if is_api(request):
        return problem_response(status, detail)
    # Rendered without the request, so that it needs no database.
    context = {"title": HTTPStatus(status).phrase.capitalize(), "detail": detail}
    return HttpResponse(render_to_string("error.html", context), status=status)


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    if isinstance(exception, DisallowedHost):
        return error_page(
            request, 400, "This host name is not in MEMORY_URL or MEMORY_ALLOWED_HOSTS."
        )
    return error_page(request, 400, "The request could not be read.")


def csrf_failure(request: HttpRequest, reason: str = "") -> HttpResponse:
    return error_page(
        request,
        403,
        "The form has expired. Go back, reload the page and try again. "
        "Behind a proxy, MEMORY_URL must be the address in the browser.",
    )


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    return error_page(request, 404, "There is nothing at this address.")


def server_error(request: HttpRequest) -> HttpResponse:
    if outage := outage_behind(sys.exception()):
        return error_page(request, 503, outage)
    return error_page(request, 500, "Something went wrong. The server's log says where.")
