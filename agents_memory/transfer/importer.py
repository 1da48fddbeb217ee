"""Imports files record by record. A bad one is reported, and the rest go in."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field, replace
from datetime import datetime
from itertools import islice
from typing import Any
from zoneinfo import ZoneInfo, available_timezones

from django.db import DataError, IntegrityError, transaction

from agents_memory.common.problems import Invalid, Problem
from agents_memory.tenancy import audit
from agents_memory.tenancy.access import Access
from agents_memory.transfer.reading.detect import DetectedFiles
from agents_memory.transfer.reading.formats.archive import ArchiveRecord
from agents_memory.transfer.reading.records import (
    Conversation,
    CoreSection,
    DailyNote,
    ReadingState,
    Record,
    Unreadable,
    WrittenFact,
)
from agents_memory.transfer.reading.times import DATE_ORDERS, AmbiguousDate, TimeParser, stated_time
from agents_memory.transfer.report import Report
from agents_memory.transfer.storing.archive import store_archived
from agents_memory.transfer.storing.conversations import person_of, store_conversation
from agents_memory.transfer.storing.memories import (
    is_for_nobody,
    store_fact,
    store_note,
    store_section,
)
from agents_memory.transfer.storing.run import Counts, ImportRun, NeedsAgent

# Told the share of the work that is done, and what has come of it so far.
Progress = Callable[[float, Report], None]
PREVIEW_RECORDS = 100
PREVIEW_ROWS = 5000
PREVIEW_SAMPLES = 3
# Storing takes this share of a record's time, and reading the rest.
STORING_SHARE = 0.9
_STORES: dict[type[Record], Callable[[ImportRun, Any], Counts]] = {
    Conversation: store_conversation,
    WrittenFact: store_fact,
    CoreSection: store_section,
    DailyNote: store_note,
    ArchiveRecord: store_archived,
}


@dataclass
class Options:
    agent: str | None = None
    # The person of whatever names none.
    user: str | None = None
    date_order: str | None = None
    # Of times that name no zone.
    time_zone: str = "UTC"
    assistants: list[str] = field(default_factory=list)


@dataclass
class PreviewRecord:
    """A record in a preview, with what the options make of it."""

    record: Record
    user: str | None = None
    at: datetime | None = None


def import_files(
    access: Access,
    detected: DetectedFiles,
    options: Options,
    *,
    is_dry_run: bool = False,
    progress: Progress = lambda share, report: None,
) -> Report:
    with _import_run(access, detected, options, is_dry_run=is_dry_run) as run:
        total_bytes = max(sum(file.size for file in detected.files), 1)
        bytes_read = 0

        def advance(size: int) -> None:
            nonlocal bytes_read
            # Bytes that were just read are not parsed yet, so they count from the next call.
            share_read = min(bytes_read / total_bytes, 1)
            bytes_read += size
            share_waiting = 1 - (run.reading.items_passed_on + 1) / (run.reading.items_read + 1)
            progress(share_read * (1 - STORING_SHARE * share_waiting), run.report)

        tracked = [replace(file, progress=advance) for file in detected.files]
        for record in replace(detected, files=tracked).records(run.reading):
            _store(run, record)
            if run.report.is_stopped:
                break
            advance(0)
    if not is_dry_run:
        audit.record(
            access, audit.Action.CHANGE, "imported a file", agent=options.agent, user=options.user
        )
    return run.report


def preview_files(
    access: Access, detected: DetectedFiles, options: Options
) -> tuple[Report, list[PreviewRecord]]:
    """A dry run of the first records, which takes a moment however large the files are."""
    with _import_run(access, detected, options, is_dry_run=True, most_rows=PREVIEW_ROWS) as run:
        records = detected.records(run.reading)
        samples: list[PreviewRecord] = []
        for record in islice(records, PREVIEW_RECORDS):
            _store(run, record)
            if run.report.is_stopped:
                break
            is_left_out = isinstance(record, CoreSection) and is_for_nobody(run, record)
            if len(samples) < PREVIEW_SAMPLES and not (
                isinstance(record, Unreadable) or is_left_out
            ):
                samples.append(_preview(run, record))
        if not run.report.is_stopped and next(records, None) is not None:
            run.reading.is_partial = True
    return run.report, samples


def _preview(run: ImportRun, record: Record) -> PreviewRecord:
    with suppress(Problem):  # the report has it
        if isinstance(record, WrittenFact):
            return PreviewRecord(
                record, run.person(record.user), run.time_parser.parse(record.at, "")
            )
        if isinstance(record, Conversation):
            times = (stated_time(item)[1] for item in (*record.messages, record.envelope))
            at = run.time_parser.parse(next(filter(None, times), None), "")
            return PreviewRecord(record, person_of(run, record), at)
    return PreviewRecord(record)


@contextmanager
def _import_run(
    access: Access,
    detected: DetectedFiles,
    options: Options,
    *,
    is_dry_run: bool,
    most_rows: int | None = None,
) -> Iterator[ImportRun]:
    if options.time_zone not in available_timezones():
        raise Invalid("must be a time zone's name, such as Europe/Lisbon.", field="time zone")
    if options.date_order not in (None, *DATE_ORDERS):
        raise Invalid(f"must be one of {', '.join(DATE_ORDERS)}.", field="date order")
    assistants = frozenset(name.strip().casefold() for name in options.assistants)
    reading = ReadingState(assistants, most_rows)
    time_parser = TimeParser(
        ZoneInfo(options.time_zone),
        options.date_order,
        lambda: islice(detected.records(ReadingState(assistants, most_rows)), most_rows),
        reading.remark,
    )
    agent = access.agent_name(options.agent) if options.agent else None
    run = ImportRun(access, agent, access.user(options.user), is_dry_run, time_parser, reading)
    with closing(run.seen_threads):
        yield run
    run.report.formats = list(reading.formats)
    run.report.remarks = list(reading.remarks)
    run.report.is_partial = reading.is_partial
    if not (run.report.counts or run.report.refused or run.report.remarks):
        run.report.refuse("", "It holds no conversations or facts.")


def _store(run: ImportRun, record: Record) -> None:
    if isinstance(record, Unreadable):
        run.report.refuse(record.place, record.problem)
        return
    run.access.known_agents.clear()  # the last record's may have been rolled back
    try:
        with transaction.atomic():
            counts = _STORES[type(record)](run, record)
            # Record by record, so that a dry run holds no lock for long.
            transaction.set_rollback(run.is_dry_run)
        run.report.count(**counts)
    except AmbiguousDate as problem:
        names_its_row = isinstance(record, Conversation) and bool(record.rows)
        place = "" if names_its_row else record.place
        run.report.refuse(place, f"{problem} The import stopped here.")
        run.report.is_stopped = True
    except NeedsAgent:
        raise
    except Problem as problem:
        run.report.refuse(record.place, problem)
    except (DataError, IntegrityError) as error:
        run.report.refuse(
            record.place, f"the database refused it ({type(error.__cause__).__name__})."
        )
