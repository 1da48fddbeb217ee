"""Times every request, for the metrics and the request log. A route's pattern holds no ids."""

import logging
import time
from http import HTTPMethod

from django.http import HttpRequest, HttpResponse

from agents_memory.api.errors import View
from agents_memory.api.metrics import record_request

logger = logging.getLogger("memory_console.requests")
# A client may send any word as its method.
METHODS = frozenset(HTTPMethod)


def time_requests(get_response: View) -> View:
    def middleware(request: HttpRequest) -> HttpResponse:
        began = time.perf_counter()
        response = get_response(request)
        seconds, status = time.perf_counter() - began, response.status_code
        route = f"/{request.resolver_match.route}" if request.resolver_match else "unknown"
        method = str(request.method) if request.method in METHODS else "OTHER"
        if access := getattr(request, "auth", None):
            record_request(
                access.integration, route=route, method=method, status=status, seconds=seconds
            )
        logger.info("%s %s %d %.1f ms", method, route, status, seconds * 1000)
        return response

    return middleware
