"""Every failure as an RFC 9457 problem document."""

from collections.abc import Callable
from contextlib import suppress
from http import HTTPStatus
from typing import Any

from django.db import InterfaceError, OperationalError
from django.http import HttpRequest, HttpResponse, JsonResponse
from ninja import NinjaAPI
from ninja.errors import HttpError, ValidationError

from agents_memory.common.disk import DISK_IS_FULL, is_from_full_disk
from agents_memory.common.problems import Invalid, Problem
from agents_memory.conversations.write_problems import note_refused

View = Callable[[HttpRequest], HttpResponse]
RETRY_SECONDS = 2
DATABASE_IS_DOWN = "The database is not answering. Try again shortly."
# By the method and the end of the route.
_WRITES: dict[tuple[str | None, str], str] = {
    ("POST", "turns"): "Turns",
    ("PUT", "working-memory"): "Working memory",
    ("POST", "facts"): "Facts",
    ("PUT", "core"): "Core memory",
    ("POST", "traces"): "OpenTelemetry",
}


def problem_response(status: int, detail: str, field: str | None = None) -> HttpResponse:
    document = {
        "type": "about:blank",
        "title": HTTPStatus(status).phrase,
        "status": status,
        "detail": detail,
    }
    response = JsonResponse(
        document | ({"field": field} if field else {}),
        status=status,
        content_type="application/problem+json",
    )
    if status == HTTPStatus.UNAUTHORIZED:
        response["WWW-Authenticate"] = "Bearer"
    if status == HTTPStatus.SERVICE_UNAVAILABLE:
        response["Retry-After"] = RETRY_SECONDS
    return response


def outage_behind(error: BaseException | None) -> str | None:
    """What to tell the caller, if the fault is one that passes."""
    if is_from_full_disk(error):
        return DISK_IS_FULL
    if isinstance(error, OperationalError | InterfaceError):
        return DATABASE_IS_DOWN
    return None


def unavailable(error: BaseException) -> HttpResponse:
    return problem_response(503, outage_behind(error) or DATABASE_IS_DOWN)


def explain_wrong_methods(get_response: View) -> View:
    """Middleware. Ninja answers these in plain text, before any handler of ours is asked."""

    def middleware(request: HttpRequest) -> HttpResponse:
        response = get_response(request)
        if response.status_code != HTTPStatus.METHOD_NOT_ALLOWED or not is_api(request):
            return response
        problem = problem_response(response.status_code, f"This route takes {response['Allow']}.")
        problem["Allow"] = response["Allow"]
        return problem

    return middleware


def is_api(request: HttpRequest) -> bool:
    return request.path_info.startswith("/api/")


def handle_errors(api: NinjaAPI) -> None:
    for kind in (Problem, ValidationError, HttpError, OperationalError, InterfaceError):
        api.add_exception_handler(kind, _respond)


def _respond(request: HttpRequest, error: Any) -> HttpResponse:
    if isinstance(error, HttpError):  # how ninja wraps what the parser raised
        error = error.__cause__ if isinstance(error.__cause__, Problem) else Problem(str(error))
    elif isinstance(error, ValidationError):
        error = _first_invalid(error.errors[0])
    if isinstance(error, Problem):
        _note_if_a_write(request, error)
        return problem_response(error.status, str(error), error.field)
    return unavailable(error)


def _note_if_a_write(request: HttpRequest, problem: Problem) -> None:
    """An agent's client often swallows these, so operators are shown them."""
    route, access = request.resolver_match, getattr(request, "auth", None)
    write = route and _WRITES.get((request.method, route.route.rpartition("/")[2]))
    if route and write and access:
        with suppress(OperationalError, InterfaceError):
            note_refused(access, write, str(problem), agent=route.kwargs.get("agent"))


def _first_invalid(error: dict[str, Any]) -> Invalid:
    # The location starts with where it was found and, in a body, the argument's name.
    source, *path = error["loc"]
    steps = path[1:] if source == "body" else path
    field = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in steps)
    detail = {"missing": "is required", "extra_forbidden": "is not a field of this request"}.get(
        error["type"], error["msg"].replace("Input should", "must")
    )
    return Invalid(f"{detail}.", field=field.lstrip(".") or source)
