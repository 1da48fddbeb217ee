"""Every route, page and job that the product has, so that none is left out unnoticed."""

import re
from collections.abc import Iterator

from celery import Task
from django.urls import ResolverMatch, URLResolver, get_resolver, resolve

from agents_memory import tasks
from agents_memory.api.urls import api
from agents_memory.pipeline.queues import QUEUES

# These read one row, or none, whatever is stored.
NOTHING_GROWS = {"oidc", "oidc-return", "setup", "reset-password", "work"}
TASKS = {name: each for name, each in vars(tasks).items() if isinstance(each, Task)}


def name_of(method: str, match: ResolverMatch) -> str:
    return f"{method} {match.route}" if match.namespace == "api" else str(match.url_name)


def left_out(reached: set[str]) -> list[str]:
    routes = {
        name_of(method.upper(), resolve(re.sub(r"{\w+}", "1", path)))
        for path, methods in api.get_openapi_schema()["paths"].items()
        for method in methods
    }
    return sorted({*routes, *_pages(get_resolver()), *QUEUES, *TASKS} - NOTHING_GROWS - reached)


def _pages(resolver: URLResolver) -> Iterator[str]:
    for each in resolver.url_patterns:
        if not isinstance(each, URLResolver):
            yield str(each.name)
        elif each.namespace != "api":
            yield from _pages(each)
