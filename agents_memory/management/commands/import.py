from argparse import ArgumentParser
from collections.abc import Iterator
from contextlib import nullcontext
from io import BufferedReader
from pathlib import Path
from typing import Any

from django.core.management.base import CommandError
from django.db import transaction
from tqdm import tqdm

from agents_memory.access import Access
from agents_memory.credentials import ensure_integration
from agents_memory.management.base import MemoryCommand
from agents_memory.transfer.importer import Report, import_records
from agents_memory.transfer.records import Record, read_records

PROBLEMS_SHOWN = 20


class Command(MemoryCommand):
    help = "Import conversations from JSON or JSON Lines. Importing again adds only what is new."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("path", type=Path)
        parser.add_argument("--integration", required=True, help="created if it is new")
        parser.add_argument("--agent", required=True)
        parser.add_argument("--user", help="the person of conversations that name none")
        parser.add_argument("--dry-run", action="store_true", help="report, but store nothing")

    def handle(self, **options: Any) -> None:
        path, dry_run = options["path"], options["dry_run"]
        try:
            file = path.open("rb")
        except OSError as error:
            raise CommandError(f"Cannot read {path}: {error.strerror}.") from error
        with file, transaction.atomic() if dry_run else nullcontext():
            report = import_records(
                Access(ensure_integration(options["integration"])),
                agent=options["agent"],
                records=_with_progress(file, path),
                user=options["user"],
            )
            if dry_run:
                transaction.set_rollback(True)
        self.stdout.write(_summary(report, dry_run))
        if problems := report.problems:
            more = len(problems) - PROBLEMS_SHOWN
            lines = [*problems[:PROBLEMS_SHOWN], *[f"and {more:,} more"] * (more > 0)]
            raise CommandError("\n  ".join([f"{_count(len(problems), 'record')} refused:", *lines]))


def _with_progress(file: BufferedReader, path: Path) -> Iterator[Record]:
    size = path.stat().st_size
    with tqdm(desc="Importing", total=size, unit="B", unit_scale=True, mininterval=0.5) as bar:
        for record in read_records(file):
            yield record
            if size and not file.closed:
                bar.update(file.tell() - bar.n)


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def _summary(report: Report, dry_run: bool) -> str:
    skipped = [
        f"{_count(number, noun)} {reason}"
        for number, noun, reason in [
            (report.other_messages, "system, tool or empty message", "(not turns)"),
            (report.known_turns, "turn", "already stored"),
            (report.erased, "conversation", "erased earlier"),
            (report.agents_checkpoints, "message list", "where the agent has its own checkpoint"),
        ]
        if number
    ]
    return (
        f"Read {_count(report.conversations, 'conversation')}, "
        f"{_count(report.messages, 'message')}.\n"
        f"{'Would store' if dry_run else 'Stored'} "
        f"{_count(report.new_threads, 'new conversation')}, {_count(report.new_turns, 'turn')} "
        f"and {_count(report.checkpoints, 'working-memory checkpoint')}.\n"
        f"Skipped {'; '.join(skipped) or 'nothing'}."
    )
