"""The audit log, on a page and as CSV."""

import csv
import io
from collections.abc import Iterator
from datetime import time

from django.db.models import QuerySet
from django.http import HttpResponseBase, StreamingHttpResponse

from agents_memory.common.limits import PAGE_MOST
from agents_memory.common.paging import page_of
from agents_memory.console.pages import Visit, page
from agents_memory.models import AuditEntry
from agents_memory.tenancy.audit import Action, record, resolve
from agents_memory.tenancy.hashes import user_hash

COLUMNS = ("at", "actor", "action", "what", "reason", "agent", "person", "thread", "receipt")
SHOWN_HASH = 12
# A spreadsheet runs a cell that starts with one of these, or with a space and then one.
_FORMULA = tuple("=+-@\t\r\n＝＋－＠")


@page
def audit(visit: Visit) -> HttpResponseBase:
    visit.require(visit.may_configure, "admin")
    entries = _filtered(visit)
    if visit.text("format") == "csv":
        record(visit.access, Action.EXPORT, "audit log")
        saved = {"Content-Disposition": 'attachment; filename="audit-log.csv"'}
        return StreamingHttpResponse(_csv(entries), "text/csv; charset=utf-8", headers=saved)
    listed = page_of(entries, order=AuditEntry.LATEST_FIRST, cursor=visit.text("cursor"))
    return visit.render(
        "manage/audit.html",
        section="audit",
        rows=resolve(listed.items),
        next=listed.next,
        actions=Action.values,
    )


def _filtered(visit: Visit) -> QuerySet[AuditEntry]:
    integration, person = visit.access.integration, visit.text("person").strip()
    filters = {
        "actor__icontains": visit.text("actor").strip(),
        "action": visit.text("action"),
        "user_hash": person and user_hash(integration, person),
        "at__gte": visit.day("since", time.min),
        "at__lte": visit.day("until", time.max),
    }
    return AuditEntry.objects.filter(
        integration=integration, **{k: v for k, v in filters.items() if v}
    )


def _csv(entries: QuerySet[AuditEntry]) -> Iterator[str]:
    yield "\ufeff" + _line(*COLUMNS)  # without the mark, Excel guesses another encoding
    cursor: str | None = ""
    while cursor is not None:
        listed = page_of(entries, order=AuditEntry.LATEST_FIRST, cursor=cursor, limit=PAGE_MOST)
        for row in resolve(listed.items):
            entry = row.entry
            yield _line(
                entry.at.isoformat(timespec="seconds"),
                *(entry.actor, entry.action, entry.what, entry.reason, entry.agent),
                row.user or _unresolved(entry.user_hash),
                row.thread.key if row.thread else _unresolved(entry.thread_hash),
                entry.receipt,
            )
        cursor = listed.next


def _unresolved(hashed: str | None) -> str | None:
    return hashed and f"hash:{hashed[:SHOWN_HASH]}"


def _line(*values: object) -> str:
    cells = ["" if value is None else str(value) for value in values]
    safe = ["'" * (c.startswith(_FORMULA) or c.lstrip().startswith(_FORMULA)) + c for c in cells]
    line = io.StringIO()
    # Quoted, so that a spreadsheet which splits on semicolons finds no cell inside a cell.
    csv.writer(line, quoting=csv.QUOTE_ALL).writerow(safe)
    return line.getvalue()
