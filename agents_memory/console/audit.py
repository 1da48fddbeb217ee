"""The audit log, on a page and as CSV."""

import csv
import io
from collections.abc import Iterator

from django.db.models import Q, QuerySet
from django.http import HttpResponseBase, StreamingHttpResponse

from agents_memory.common.limits import PAGE_MOST
from agents_memory.common.paging import page_of
from agents_memory.console.forms import (
    ConsoleForm,
    DayField,
    OneOfField,
    TextField,
    end_of,
    start_of,
)
from agents_memory.console.pages import Visit, page
from agents_memory.console.people_search import person_meant
from agents_memory.models import AuditEntry
from agents_memory.tenancy.audit import Action, record, resolve
from agents_memory.tenancy.hashes import user_hash
from agents_memory.tenancy.sql import ids_of_person

COLUMNS = (
    *("at", "actor", "action", "what", "reason", "agent"),
    *("person", "thread", "receipt", "other_people"),
)
SHOWN_HASH = 12
# A spreadsheet runs a cell that starts with one of these, or with a space and then one.
_FORMULA = tuple("=+-@\t\r\n＝＋－＠")


class AuditFilterForm(ConsoleForm):
    actor = TextField()
    person = TextField()
    action = TextField(strip=False)
    since = DayField()
    until = DayField()
    cursor = TextField(strip=False)
    format = OneOfField(["csv"])


@page
def audit(visit: Visit) -> HttpResponseBase:
    visit.require_admin()
    filters = AuditFilterForm(visit.request.GET)
    entries = _matching_entries(visit, filters)
    if filters.cleaned["format"] == "csv":
        record(visit.access, Action.EXPORT, "audit log")
        headers = {"Content-Disposition": 'attachment; filename="audit-log.csv"'}
        return StreamingHttpResponse(_csv(entries), "text/csv; charset=utf-8", headers=headers)
    listed = page_of(entries, order=AuditEntry.LATEST_FIRST, cursor=filters.cleaned["cursor"])
    return visit.render(
        "manage/audit.html",
        section="audit",
        filters=filters,
        rows=resolve(listed.items),
        next=listed.next,
        actions=Action.values,
    )


def _matching_entries(visit: Visit, filters: AuditFilterForm) -> QuerySet[AuditEntry]:
    integration = visit.access.integration
    entries = AuditEntry.objects.filter(integration=integration)
    if actor := filters.cleaned["actor"]:
        entries = entries.filter(actor__icontains=actor)
    if action := filters.cleaned["action"]:
        entries = entries.filter(action=action)
    if person := filters.cleaned["person"]:
        # An id that was erased is still its own, whoever has the same in other capitals.
        if not entries.filter(user_hash=user_hash(integration, person)).exists():
            person = person_meant(visit, person)
        hashes = [user_hash(integration, each) for each in ids_of_person(integration.pk, person)]
        # By the indexes audit_of_person and audit_of_others.
        entries = entries.filter(Q(user_hash__in=hashes) | Q(others__overlap=hashes))
    if since := start_of(filters.cleaned["since"]):
        entries = entries.filter(at__gte=since)
    if until := end_of(filters.cleaned["until"]):
        entries = entries.filter(at__lte=until)
    return entries


def _csv(entries: QuerySet[AuditEntry]) -> Iterator[str]:
    yield "\ufeff" + _csv_line(*COLUMNS)  # without the mark, Excel guesses another encoding
    cursor: str | None = ""
    while cursor is not None:
        listed = page_of(entries, order=AuditEntry.LATEST_FIRST, cursor=cursor, limit=PAGE_MOST)
        for row in resolve(listed.items):
            entry = row.entry
            yield _csv_line(
                entry.at.isoformat(timespec="seconds"),
                entry.actor,
                entry.action,
                entry.what,
                entry.reason,
                entry.agent,
                row.user or _short_hash(entry.user_hash),
                row.thread.key if row.thread else _short_hash(entry.thread_hash),
                entry.receipt,
                len(entry.others) if entry.others else None,
            )
        cursor = listed.next


def _short_hash(hashed: str | None) -> str:
    return f"hash:{hashed[:SHOWN_HASH]}" if hashed else ""


def _csv_line(*values: object) -> str:
    line = io.StringIO()
    # Quoted, so that a spreadsheet which splits on semicolons finds no cell inside a cell.
    csv.writer(line, quoting=csv.QUOTE_ALL).writerow(_cell(value) for value in values)
    return line.getvalue()


def _cell(value: object) -> str:
    text = "" if value is None else str(value)
    if text.startswith(_FORMULA) or text.lstrip().startswith(_FORMULA):
        return f"'{text}"
    return text
