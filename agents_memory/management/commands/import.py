import shutil
import sys
from argparse import ArgumentParser
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any

from django.core.management.base import CommandError
from django.db import transaction
from tqdm import tqdm

from agents_memory.common.limits import counted
from agents_memory.management.base import MemoryCommand
from agents_memory.tenancy.access import Access
from agents_memory.tenancy.credentials import ensure_integration
from agents_memory.transfer.importer import Options, import_files
from agents_memory.transfer.reading.detect import detect
from agents_memory.transfer.reading.files import File, files_in_folder, files_in_stream, opener_of
from agents_memory.transfer.reading.times import DATE_ORDERS
from agents_memory.transfer.report import Report

PROBLEMS_SHOWN = 20


class Command(MemoryCommand):
    help = "Import a file, a folder or a zip. Importing again adds only what is new."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("path", type=Path)
        parser.add_argument("--integration", required=True, help="created if it is new")
        parser.add_argument("--agent", help="an archive needs none")
        parser.add_argument("--user", help="the person of whatever names none")
        parser.add_argument("--dry-run", action="store_true", help="report, but store nothing")
        parser.add_argument("--date-order", choices=DATE_ORDERS, help="how to read 01/02/2026")
        parser.add_argument("--time-zone", default="UTC", help="of times that name none (UTC)")
        parser.add_argument(
            "--assistant",
            action="append",
            default=[],
            dest="assistants",
            metavar="NAME",
            help="the assistant's name in a column of speakers; may be repeated",
        )

    def handle(self, **given: Any) -> None:
        options = Options(**{name: given[name] for name in Options.__annotations__})
        is_dry_run = given["dry_run"]
        with (
            _files(given["path"]) as files,
            transaction.atomic() if is_dry_run else nullcontext(),
            tqdm(
                total=1,
                bar_format="Importing {l_bar}{bar}| {elapsed}{postfix}",
                mininterval=0.1 if sys.stderr.isatty() else 10,  # a log keeps every redraw
            ) as bar,
        ):

            def progress(share: float, report: Report) -> None:
                bar.set_postfix_str(", ".join(report.read), refresh=False)
                bar.miniters = 0
                bar.update(share - bar.n)

            detected = detect(files)
            access = Access(ensure_integration(given["integration"]))
            report = import_files(
                access, detected, options, is_dry_run=is_dry_run, progress=progress
            )
            bar.update(1 - bar.n)
            if is_dry_run:
                transaction.set_rollback(True)
        self.stdout.write(_summary(report, is_dry_run))
        if report.refused:
            raise CommandError(_refusals(report))


@contextmanager
def _files(path: Path) -> Iterator[list[File]]:
    try:
        if path.is_dir():
            with files_in_folder(path) as files:
                yield files
            return
        with path.open("rb") as file, NamedTemporaryFile() as copy:
            if not file.seekable():  # a pipe can be read only once
                shutil.copyfileobj(file, copy)
                copy.flush()
                path = Path(copy.name)
            with files_in_stream(opener_of(path), path.stat().st_size) as files:
                yield files
    except OSError as error:
        raise CommandError(f"Cannot read {path}: {error.strerror}.") from error


def _summary(report: Report, is_dry_run: bool) -> str:
    read = ", ".join(report.read) or "nothing"
    if report.formats:
        read += f" ({', '.join(report.formats)})"
    stored = ", ".join(report.stored) or "nothing"
    skipped = "; ".join(report.skipped) or "nothing"
    verb = "Would store" if is_dry_run else "Stored"
    return "\n".join([f"Read {read}.", f"{verb} {stored}.", f"Skipped {skipped}.", *report.remarks])


def _refusals(report: Report) -> str:
    lines = [f"{counted(report.refused, 'record')} refused:", *report.problems[:PROBLEMS_SHOWN]]
    if report.refused > PROBLEMS_SHOWN:
        lines.append(f"and {report.refused - PROBLEMS_SHOWN:,} more")
    return "\n  ".join(lines)
