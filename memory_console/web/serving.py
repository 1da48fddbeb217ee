"""Runs each request in a slot, which it does not hold while it waits for its client.

Every connection may have a thread, so that a slow client keeps only its own waiting.
"""

import io
import time
from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import ExitStack, closing
from tempfile import SpooledTemporaryFile
from threading import Lock
from typing import IO, Any
from wsgiref.types import StartResponse, WSGIEnvironment
from wsgiref.util import FileWrapper

from cachetools import FIFOCache
from django.conf import settings
from django.db import connection
from django.http import FileResponse, HttpRequest, HttpResponse, HttpResponseBase, parse_cookie

from agents_memory.api.errors import View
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
        # By the clock, and by the thread's CPU time.
        self._taken_at: tuple[float, float] | None = None
        self._while_held = ExitStack()

    def take(self) -> None:
        if self._slots.take(self._tenant):
            self._while_held.enter_context(connection.execute_wrapper(self._give_way_first))
        self._taken_at = time.monotonic(), time.thread_time()

    def give_back(self) -> None:
        if self._taken_at:
            (clock, cpu), self._taken_at = self._taken_at, None
            seconds, cpu_seconds = time.monotonic() - clock, time.thread_time() - cpu
            self._while_held.close()
            self._slots.give_back(self._tenant, seconds=seconds, cpu_seconds=cpu_seconds)

    def _give_way_first(self, execute: Callable[..., Any], *query: Any) -> Any:
        """A thread cannot be paused from outside, so it pauses itself at each query."""
        self._slots.give_way(self._tenant)
        return execute(*query)

    def step_aside(self) -> None:
        connection.close()  # back to the pool
        self.give_back()


class Server:
    def __init__(self, django: Django) -> None:
        self._django = django
        self._slots = Slots()
        self._callers = _Callers()

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        slow_clients.set_time_limits(int(environ["SERVER_PORT"]))
        slot = _Slot(self._slots, self._callers.tenant_of(environ))
        try:
            environ["wsgi.input"] = _body(environ, slot)
        except TimeoutError:
            start_response("408 Request Timeout", [])
            return []
        slot.take()
        try:
            response: HttpResponseBase = self._django(environ, start_response)
            self._callers.learn_from(environ)
            if isinstance(response, FileResponse):  # a static file, which needs no slot
                return response
            with closing(response):
                # Granian sends a list by itself, however slowly the client reads.
                return (
                    [response.content] if isinstance(response, HttpResponse) else _spool(response)
                )
        finally:
            slot.give_back()


def _body(environ: WSGIEnvironment, slot: _Slot) -> IO[bytes]:
    """A short one is read here and now."""
    declared, stream = environ.get("CONTENT_LENGTH", ""), environ["wsgi.input"]
    length = int(declared) if declared.isdecimal() else 0
    is_chunked = "HTTP_TRANSFER_ENCODING" in environ
    if length <= slow_clients.BLOCK_BYTES and not is_chunked:
        return io.BytesIO(slow_clients.read_block(stream) if length else b"")
    body = slow_clients.LongBody(
        stream, None if is_chunked else length, on_start=slot.step_aside, on_end=slot.take
    )
    return io.BufferedReader(body)


def _spool(download: Any) -> Iterable[bytes]:
    """Through a nameless file, so that its client can be slow without holding the slot."""
    file = SpooledTemporaryFile(slow_clients.BLOCK_BYTES)  # noqa: SIM115 - Granian closes it
    for piece in download:
        file.write(piece)
    file.seek(0)
    return FileWrapper(file, slow_clients.BLOCK_BYTES)
