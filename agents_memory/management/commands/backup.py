from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from agents_memory.management.base import MemoryCommand
from agents_memory.transfer.backup import write_backup


class Command(MemoryCommand):
    help = "Write everything to one file. It is safe while the server runs."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path)

    def handle(self, **options: Any) -> str:
        return f"Wrote {write_backup(options['file']):,} rows to {options['file']}."
