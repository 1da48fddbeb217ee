"""Import by upload: the file, a preview with its options, then progress and the report."""

from contextlib import suppress
from dataclasses import dataclass, field

from django import forms
from django.http import HttpResponse
from django.shortcuts import redirect
from django.utils import timezone

from agents_memory.common.limits import clean_agent_name
from agents_memory.common.problems import Invalid, NotFound, TooLarge
from agents_memory.console.confirmations import confirm
from agents_memory.console.forms import ConsoleForm, PresenceField, TextField, split_at_commas
from agents_memory.console.pages import Visit, page
from agents_memory.messages import decode_message
from agents_memory.messages.fields import Fields, as_text
from agents_memory.models import Upload
from agents_memory.tenancy.access import one
from agents_memory.transfer.importer import Options, PreviewRecord, preview_files
from agents_memory.transfer.reading.records import Conversation, CoreSection
from agents_memory.transfer.reading.times import DATE_ORDERS
from agents_memory.transfer.report import Report
from agents_memory.transfer.uploads import (
    end_import,
    keep_upload,
    open_upload,
    start_import,
)

UPLOADS_SHOWN = 20
MESSAGES_SAMPLED = 100
LINES_SHOWN = 4
# A message names the command's flag. Here the form has a field for it.
_FIELD_FOR_FLAG = {
    "with --date-order dmy or --date-order mdy": "under “Dates”",
    "give --date-order ymd": "choose “Year first” under “Dates”",
    "with --assistant": "under “The assistant's name”",
    "--user": "“Person”",
    "--agent": "“Agent”",
}


@dataclass
class Sample:
    heading: str
    # Each is a speaker and their text.
    lines: list[tuple[str, str]]
    shown: PreviewRecord


@dataclass
class Preview:
    """What an import with these options would do, or the error that it would end in."""

    options: Options
    report: Report | None = None
    samples: list[Sample] = field(default_factory=list)
    error: str | None = None

    @property
    def may_start(self) -> bool:
        return self.report is not None and not self.report.is_stopped


class UploadForm(ConsoleForm):
    # An empty file is refused where every upload is opened.
    file = forms.FileField(required=False, allow_empty_file=True, widget=forms.FileInput)

    def clean(self) -> None:
        if self.cleaned_data.get("file") is None:
            raise forms.ValidationError("Choose a file first.")


class ImportForm(ConsoleForm):
    agent = TextField(empty_value=None)
    user = TextField(empty_value=None)
    date_order = TextField(empty_value=None)
    time_zone = TextField(empty_value="UTC")
    assistants = TextField()
    start = PresenceField()
    stop = PresenceField()
    discard = PresenceField()

    def options(self) -> Options:
        return Options(
            agent=self.cleaned["agent"],
            user=self.cleaned["user"],
            date_order=self.cleaned["date_order"],
            time_zone=self.cleaned["time_zone"],
            assistants=split_at_commas(self.cleaned["assistants"]),
        )


@page
def imports(visit: Visit) -> HttpResponse:
    visit.require_admin()
    error = None
    if visit.is_post:
        try:
            file = UploadForm(visit.request.POST, visit.request.FILES).cleaned["file"]
            upload = keep_upload(visit.access, file, name=file.name, size=file.size)
            return redirect("import", visit.integration, upload.pk)
        except (Invalid, TooLarge) as problem:
            error = str(problem)
    uploads = Upload.objects.filter(integration=visit.access.integration).order_by("-id")
    return visit.render(
        "manage/imports.html", section="imports", uploads=uploads[:UPLOADS_SHOWN], error=error
    )


@page
def one_import(visit: Visit, upload_id: int) -> HttpResponse:
    visit.require_admin()
    upload = _find_upload(visit, upload_id)
    if visit.request.method != "GET":
        return _act_on_upload(visit, upload, ImportForm(visit.request.POST))
    if upload.state == Upload.State.PREVIEW:
        return _preview_page(visit, upload, _preview(visit, upload, _default_options(visit)))
    return _report_page(visit, upload)


def _find_upload(visit: Visit, upload_id: int) -> Upload:
    try:
        return one(Upload.objects.all(), "", integration=visit.access.integration, pk=upload_id)
    except NotFound:
        raise NotFound("There is no such import. Uploads and their reports expire.") from None


def _act_on_upload(visit: Visit, upload: Upload, form: ImportForm) -> HttpResponse:
    with suppress(Invalid):  # the preview says what is wrong with the name
        visit.request.session[_agent_key(visit)] = clean_agent_name(form.cleaned["agent"] or "")
    if form.cleaned["discard"]:
        upload.delete()
        confirm(visit.request, "The upload is discarded.")
        return redirect("imports", visit.integration)
    if form.cleaned["stop"]:
        end_import(upload, Upload.State.STOPPED)
    elif upload.state == Upload.State.PREVIEW:
        preview = _preview(visit, upload, form.options())
        if not (form.cleaned["start"] and preview.may_start):
            return _preview_page(visit, upload, preview)
        start_import(upload, preview.options)
    return redirect("import", visit.integration, upload.pk)


def _agent_key(visit: Visit) -> str:
    """Where the session keeps the agent last chosen, since a mended file is uploaded again."""
    return f"import agent {visit.access.integration.pk}"


def _default_options(visit: Visit) -> Options:
    usual = visit.agents[0] if len(visit.agents) == 1 else "imported"
    agent = visit.request.session.get(_agent_key(visit), usual)
    return Options(agent, time_zone=timezone.get_current_timezone_name())


def _preview(visit: Visit, upload: Upload, options: Options) -> Preview:
    try:
        with open_upload(upload) as files:
            report, records = preview_files(visit.access, files, options)
    except (Invalid, TooLarge) as problem:
        return Preview(options, error=_flags_as_fields(str(problem)))
    samples = [sample for sample in map(_sample, records) if sample]
    return Preview(options, _reworded_for_page(report), samples)


def _preview_page(visit: Visit, upload: Upload, preview: Preview) -> HttpResponse:
    return visit.render(
        "manage/import_preview.html",
        section="imports",
        upload=upload,
        date_orders=DATE_ORDERS,
        options=preview.options,
        report=preview.report,
        samples=preview.samples,
        error=preview.error,
    )


def _report_page(visit: Visit, upload: Upload) -> HttpResponse:
    return visit.render(
        "manage/import_report.html",
        section="imports",
        upload=upload,
        report=_reworded_for_page(Report(**upload.report)),
        stalled_because=visit.pipeline.by_name[Upload.QUEUE].stalled_because,
    )


def _sample(shown: PreviewRecord) -> Sample | None:
    record = shown.record
    if isinstance(record, CoreSection):
        return Sample(f"Core memory: {record.name}", [("", record.text)], shown)
    if not isinstance(record, Conversation):
        text = getattr(record, "text", None)
        return Sample(record.place, [("", as_text(text))], shown) if text else None
    messages = map(decode_message, record.messages[:MESSAGES_SAMPLED])
    turns = [message for message in messages if message and message.is_turn][:LINES_SHOWN]
    lines = [("Person" if turn.role == "user" else "Agent", turn.text) for turn in turns]
    return Sample(Fields(record.envelope).text("title", "id") or record.place, lines, shown)


def _reworded_for_page(report: Report) -> Report:
    report.problems = [_flags_as_fields(problem) for problem in report.problems]
    report.remarks = [_flags_as_fields(remark) for remark in report.remarks]
    return report


def _flags_as_fields(message: str) -> str:
    for flag, label in _FIELD_FOR_FLAG.items():
        message = message.replace(flag, label)
    return message
