"""Runs each request in a slot, which it does not hold while it waits for its client.

Every connection may have a thread, so that a slow client keeps only its own waiting.
"""

import io
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from threading import Lock
from typing import Any
from wsgiref.types import StartResponse, WSGIEnvironment

from cachetools import FIFOCache
from django.conf import settings
from django.db import connection
from django.http import HttpRequest, HttpResponse, HttpResponseBase, parse_cookie

from agents_memory.api.errors import View, problem_response
from memory_console.web import slow_clients
from memory_console.web.slots import Slots, Tenant

CALLERS_REMEMBERED = 10_000
_INTEGRATION = "memory_console.integration"

Django = Callable[[WSGIEnvironment, StartResponse], Any]


def name_the_tenant(get_response: View) -> View:
    """Middleware. Notes whose request it was, by its key or by the page that it was shown."""

    def middleware(request: HttpRequest) -> HttpResponse:
        response = get_response(request)
        if access := getattr(request, "auth", None):
            request.META[_INTEGRATION] = access.integration.name
        elif request.resolver_match and response.status_code == 200:
            request.META[_INTEGRATION] = request.resolver_match.kwargs.get("integration")
        return response

    return middleware


class _Callers:
    """Whose share a request counts against. A key or a session is known from its last request."""

    def __init__(self) -> None:
        self._strangers = Tenant(is_known=False)
        self._by_name: dict[str, Tenant] = defaultdict(Tenant)
        self._by_caller: FIFOCache[int, Tenant] = FIFOCache(CALLERS_REMEMBERED)
        self._lock = Lock()

    def tenant_of(self, environ: WSGIEnvironment) -> Tenant:
        with self._lock:
            return self._by_caller.get(self._caller(environ), self._strangers)

    def learn_from(self, environ: WSGIEnvironment) -> None:
        if name := environ.get(_INTEGRATION):
            with self._lock:
                self._by_caller[self._caller(environ)] = self._by_name[name]

    def _caller(self, environ: WSGIEnvironment) -> int:
        return hash(
            environ.get("HTTP_AUTHORIZATION")
            or parse_cookie(environ.get("HTTP_COOKIE", "")).get(settings.SESSION_COOKIE_NAME)
        )


class _Slot:
    """One request's hold on a slot."""

    def __init__(self, slots: Slots, tenant: Tenant) -> None:
        self._slots, self._tenant = slots, tenant
        self._cpu_at_start: float | None = None

    def take(self) -> None:
        self._slots.take(self._tenant)
        self._cpu_at_start = time.thread_time()

    def give_back(self) -> None:
        if self._cpu_at_start is not None:
            cpu_seconds, self._cpu_at_start = time.thread_time() - self._cpu_at_start, None
            self._slots.give_back(self._tenant, cpu_seconds)

    def step_aside(self) -> None:
        connection.close()  # back to the pool
        self.give_back()


class Server:
    def __init__(self, django: Django) -> None:
        self._django = django
        self._slots = Slots()
        self._callers = _Callers()

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        slow_clients.drop_clients_that_stop_reading(int(environ["SERVER_PORT"]))
        slot = _Slot(self._slots, self._callers.tenant_of(environ))
        try:
            long_body = _receive(environ, slot)
        except TimeoutError:
            return _too_slow(start_response)
        slot.take()
        try:
            response: HttpResponseBase = self._django(environ, start_response)
            self._callers.learn_from(environ)
            if not isinstance(response, HttpResponse):
                slot.step_aside()
                return _streamed(response, slot)
            with closing(response):
                is_too_slow = long_body and long_body.has_timed_out
                # Granian sends a list by itself, however slowly the client reads.
                return _too_slow(start_response) if is_too_slow else [response.content]
        finally:
            slot.give_back()


def _receive(environ: WSGIEnvironment, slot: _Slot) -> slow_clients.LongBody | None:
    """A short body is read here and now."""
    declared, stream = environ.get("CONTENT_LENGTH", ""), environ["wsgi.input"]
    length = int(declared) if declared.isdecimal() else 0
    is_chunked = "HTTP_TRANSFER_ENCODING" in environ
    if length <= slow_clients.BLOCK_BYTES and not is_chunked:
        environ["wsgi.input"] = io.BytesIO(slow_clients.read_block(stream) if length else b"")
        return None
    body = slow_clients.LongBody(
        stream, None if is_chunked else length, on_start=slot.step_aside, on_end=slot.take
    )
    environ["wsgi.input"] = io.BufferedReader(body)
    return body


def _streamed(response: Any, slot: _Slot) -> Iterator[bytes]:
    """Granian takes the pieces as fast as they come, whether or not the client reads them."""
    slot.take()
    try:
        with closing(response):
            yield from response
    finally:
        slot.give_back()


def _too_slow(start_response: StartResponse) -> list[bytes]:
    seconds, kib = slow_clients.PATIENCE_SECONDS, slow_clients.BLOCK_BYTES // 1024
    detail = f"body: came too slowly. Each {kib} KiB of it must come within {seconds} seconds."
    problem = problem_response(408, detail, "body")
    start_response("408 Request Timeout", [*problem.items(), ("Connection", "close")])
    return [problem.content]
