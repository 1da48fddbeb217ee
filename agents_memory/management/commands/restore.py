from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from agents_memory.management.base import MemoryCommand
from agents_memory.transfer.backup import restore_backup


class Command(MemoryCommand):
    help = "Replace everything with a backup, and apply again the erasures made since."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path)

    def handle(self, **options: Any) -> str:
        applied = restore_backup(options["file"])
        return f"Restored {options['file']}. Later erasures applied again: {applied:,}."
