"""Cursor paging. A page costs the same however deep it is."""

import base64
import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from django.core.exceptions import ValidationError
from django.db.models import Model, Q, QuerySet

from agents_memory.common.limits import PAGE_DEFAULT, storable
from agents_memory.common.problems import Invalid

M = TypeVar("M", bound=Model)
_NOT_OURS = "is not one that this list gave out."


@dataclass
class Page(Generic[M]):
    items: list[M]
    next: str | None


def page_of(
    rows: QuerySet[M], *, order: Sequence[str], cursor: str | None, limit: int = PAGE_DEFAULT
) -> Page[M]:
    """`order` is one unique field, or a field and a unique tie-breaker; `-` descends."""
    if cursor:
        try:
            rows = rows.filter(_after(order, json.loads(base64.urlsafe_b64decode(cursor + "=="))))
        except (ValueError, TypeError, ValidationError, RecursionError):
            raise Invalid(_NOT_OURS, field="cursor") from None
    items = list(rows.order_by(*order)[: limit + 1])
    if len(items) <= limit:
        return Page(items, None)
    position = [str(getattr(items[limit - 1], field.lstrip("-"))) for field in order]
    return Page(
        items[:limit], base64.urlsafe_b64encode(json.dumps(position).encode()).decode().rstrip("=")
    )


def page_of_list(rows: list[M], *, descending: str, cursor: str | None, limit: int) -> Page[M]:
    """For a short list that is in the descending order of a unique number."""
    if cursor:
        if not (cursor.isdecimal() and len(cursor) < 20):
            raise Invalid(_NOT_OURS, field="cursor")
        rows = [row for row in rows if getattr(row, descending) < int(cursor)]
    return Page(rows[:limit], str(getattr(rows[limit - 1], descending)) if rows[limit:] else None)


def _after(order: Sequence[str], position: list[str]) -> Q:
    bounds = [
        (f"{field.lstrip('-')}__{'lt' if field.startswith('-') else 'gt'}", storable(value))
        for field, value in zip(order, position, strict=True)
    ]
    if len(bounds) == 1:
        return Q(bounds[0])
    (lookup, value), tie_breaker = bounds
    # The inclusive bound adds nothing logically, but it is what lets the index seek.
    return Q((f"{lookup}e", value)) & (Q((lookup, value)) | Q(tie_breaker))
