"""Import by upload: the file, a preview with its options, then progress and the report."""

from dataclasses import dataclass
from typing import Any

from django.http import HttpResponse
from django.shortcuts import redirect
from django.utils import timezone

from agents_memory.common.problems import Invalid, NotFound, TooLarge
from agents_memory.console.pages import Visit, page
from agents_memory.messages import decode_message
from agents_memory.messages.fields import Fields, as_text
from agents_memory.models import Upload
from agents_memory.tenancy.access import one
from agents_memory.transfer.importer import Options, PreviewRecord, preview_files
from agents_memory.transfer.reading.records import Conversation
from agents_memory.transfer.reading.times import DATE_ORDERS
from agents_memory.transfer.report import Report
from agents_memory.transfer.uploads import end_import, keep_upload, open_upload, start_import

LINES_SHOWN = 4
# A message names the command's flag. Here the form has a field for it.
_FIELDS = {
    "with --date-order dmy or --date-order mdy": "under “Dates”",
    "give --date-order ymd": "choose “Year first” under “Dates”",
    "with --assistant": "under “The assistant's name”",
    "--user": "“Person”",
    "--agent": "“Agent”",
}


@dataclass
class Sample:
    heading: str
    lines: list[tuple[str, str]]
    shown: PreviewRecord


@page
def imports(visit: Visit) -> HttpResponse:
    visit.require(visit.may_configure, "admin")
    error = None
    if visit.request.method == "POST":
        try:
            if (file := visit.request.FILES.get("file")) is None:
                raise Invalid("Choose a file first.")
            kept = keep_upload(visit.access, file, name=file.name or "", size=file.size or 0)
            return redirect("import", visit.integration, kept.pk)
        except (Invalid, TooLarge) as problem:
            error = str(problem)
    uploads = Upload.objects.filter(integration=visit.access.integration).order_by("-id")[:20]
    return visit.render("manage/imports.html", section="imports", uploads=uploads, error=error)


@page
def one_import(visit: Visit, upload_id: int) -> HttpResponse:
    visit.require(visit.may_configure, "admin")
    try:
        upload = one(Upload.objects.all(), "", integration=visit.access.integration, pk=upload_id)
    except NotFound:
        raise NotFound("There is no such import. Uploads and their reports expire.") from None
    form, context = visit.request.POST, {"section": "imports", "upload": upload}
    if "discard" in form:
        upload.delete()
        return redirect("imports", visit.integration)
    if "stop" in form:
        end_import(upload, Upload.State.STOPPED)
    elif upload.state == Upload.State.PREVIEW:
        options = _options(visit)
        preview = _preview(visit, upload, options)
        if "start" not in form or "error" in preview or preview["report"].is_stopped:
            return visit.render("manage/import_preview.html", **context, **preview)
        start_import(upload, options)
    elif visit.request.method == "GET":
        stalled_because = visit.pipeline.by_name[Upload.QUEUE].stalled_because
        report = _in_page_words(Report(**upload.report))
        return visit.render(
            "manage/import_report.html", **context, report=report, stalled_because=stalled_because
        )
    return redirect("import", visit.integration, upload.pk)


def _options(visit: Visit) -> Options:
    if visit.request.method == "GET":
        agent = visit.agents[0] if len(visit.agents) == 1 else "imported"
        return Options(agent, time_zone=timezone.get_current_timezone_name())
    return Options(
        **{name: visit.posted(name) or None for name in ("agent", "user", "date_order")},
        time_zone=visit.posted("time_zone") or "UTC",
        assistants=[name.strip() for name in visit.posted("assistants").split(",") if name.strip()],
    )


def _preview(visit: Visit, upload: Upload, options: Options) -> dict[str, Any]:
    context = {"options": options, "date_orders": DATE_ORDERS}
    try:
        with open_upload(upload) as source:
            report, shown = preview_files(visit.access, source, options)
    except (Invalid, TooLarge) as problem:
        return context | {"error": _with_fields(str(problem))}
    samples = filter(None, map(_sample, shown))
    return context | {"report": _in_page_words(report), "samples": list(samples)}


def _sample(shown: PreviewRecord) -> Sample | None:
    record = shown.record
    if not isinstance(record, Conversation):
        text = getattr(record, "text", None)
        return Sample(record.place, [("", as_text(text))], shown) if text else None
    messages = map(decode_message, record.messages[:100])
    turns = [each for each in messages if each and each.is_turn][:LINES_SHOWN]
    lines = [("Person" if turn.role == "user" else "Agent", turn.text) for turn in turns]
    return Sample(Fields(record.envelope).text("title", "id") or record.place, lines, shown)


def _in_page_words(report: Report) -> Report:
    report.problems = list(map(_with_fields, report.problems))
    report.remarks = list(map(_with_fields, report.remarks))
    return report


def _with_fields(message: str) -> str:
    for flag, field in _FIELDS.items():
        message = message.replace(flag, field)
    return message
