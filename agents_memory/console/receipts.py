"""The receipts of erasures: one, those of one request, or all of an integration's."""

import re
from uuid import UUID

from django.db.models import QuerySet
from django.http import HttpResponse

from agents_memory.common import limits
from agents_memory.common.paging import page_of
from agents_memory.console.forms import ConsoleForm, OneOfField, TextField, TextListField
from agents_memory.console.pages import Visit, page
from agents_memory.models import AuditEntry, Erasure
from agents_memory.privacy.receipts import find_receipts
from agents_memory.privacy.registry import labelled
from agents_memory.tenancy.access import one

# Whole, or as the list shortens it.
_RECEIPT_ID = re.compile(r"[0-9a-f]{8}(?:(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})?")


class ReceiptsForm(ConsoleForm):
    id = TextListField()  # those of one request
    person = TextField()
    kind = OneOfField(Erasure.Kind.values)
    cursor = TextField(strip=False)


@page
def receipts(visit: Visit) -> HttpResponse:
    filters = ReceiptsForm(visit.request.GET)
    asked = filters.cleaned
    if asked["id"]:
        ids = asked["id"][: limits.PAGE_MOST]
        found = [one(visit.access.erasures(), "receipt", pk=each) for each in ids]
        older = None
    else:
        visit.require_support()
        matching = find_receipts(visit.access, asked["person"], kind=asked["kind"])
        if _RECEIPT_ID.fullmatch(asked["person"]):
            start = asked["person"].replace("-", "")
            matching |= visit.access.erasures().filter(pk__range=[start.ljust(32, x) for x in "0f"])
        listed = page_of(matching, order=Erasure.LATEST_FIRST, cursor=asked["cursor"])
        found, older = listed.items, listed.next
    entries = {entry.receipt: entry for entry in _entries(visit, found)}
    return visit.render(
        "receipts.html",
        tab="review" if visit.agent else None,
        filters=filters,
        rows=[(each, entries.get(each.pk)) for each in found],
        next=older,
        forgotten=sum(each.removed.get("facts", 0) for each in found) if asked["id"] else None,
    )


@page
def receipt(visit: Visit, receipt_id: UUID) -> HttpResponse:
    found = one(visit.access.erasures(), "receipt", pk=receipt_id)
    return visit.render(
        "receipt.html",
        tab="conversations" if found.kind == Erasure.Kind.THREAD else "facts",
        receipt=found,
        entry=_entries(visit, [found]).first(),
        lines=labelled(found.removed),
    )


def _entries(visit: Visit, found: list[Erasure]) -> QuerySet[AuditEntry]:
    """They say who asked for each erasure, and why."""
    ids = [each.pk for each in found]
    return AuditEntry.objects.filter(integration=visit.access.integration, receipt__in=ids)
