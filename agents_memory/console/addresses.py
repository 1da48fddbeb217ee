"""Addresses for the rows of a list. Django's `reverse` is slow, so each route is reversed once."""

from functools import lru_cache
from typing import Any
from urllib.parse import quote_plus
from uuid import UUID

from django.urls import reverse

# Ids need no quoting, so one of these stands in for a row's, and is then replaced.
_STAND_INS = {int: "0", UUID: str(UUID(int=0))}


def address(name: str, /, *arguments: Any, **query: Any) -> str:
    stand_in = _STAND_INS.get(type(arguments[-1])) if arguments else None
    if stand_in is None:
        path = _reversed(name, *arguments)
    else:
        start, _, end = _reversed(name, *arguments[:-1], stand_in).rpartition(stand_in)
        path = f"{start}{arguments[-1]}{end}"
    return f"{path}?{query_string(query)}" if query else path


def query_string(query: dict[str, Any]) -> str:
    """As `urlencode` gives it. A list repeats its name."""
    pairs = []
    for name, value in query.items():
        for each in value if isinstance(value, list) else [value]:
            quoted = each if type(each) is int else quote_plus(str(each))
            pairs.append(f"{_quoted_name(name)}={quoted}")
    return "&".join(pairs)


@lru_cache(maxsize=100)
def _quoted_name(name: str) -> str:
    return quote_plus(name)


@lru_cache(maxsize=1000)
def _reversed(name: str, *arguments: Any) -> str:
    return reverse(name, args=arguments)
