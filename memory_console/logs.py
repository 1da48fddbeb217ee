"""Keeps conversation text, thread keys and people's ids out of the logs."""

import copy
import logging
import traceback
from typing import Any


class PrivateFormatter(logging.Formatter):
    def __init__(self) -> None:
        super().__init__("%(asctime)s %(levelname)s %(name)s %(message)s")

    def format(self, record: logging.LogRecord) -> str:
        record = copy.copy(record)
        record.exc_text = None
        if request := getattr(record, "request", None):
            route = getattr(request.resolver_match, "route", "an unknown route")
            status = getattr(record, "status_code", 500)
            record.msg, record.args = f"{status} for {request.method} {route}", None
        elif record.name == "celery.app.trace" and record.exc_info:
            record.msg, record.args = "A task failed", None  # Celery's line quotes the exception
        return super().format(record)

    def formatException(self, ei: Any) -> str:
        """Where it happened and its type. An exception's message may quote the data."""
        kind, _, trace = ei
        return "".join(traceback.format_tb(trace)) + f"{kind.__module__}.{kind.__qualname__}"
