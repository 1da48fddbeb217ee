from argparse import ArgumentParser
from typing import Any

from django.conf import settings

from agents_memory.common.problems import NotFound
from agents_memory.management.base import MemoryCommand
from agents_memory.tenancy.access import COMMAND_LINE
from agents_memory.tenancy.credentials import operators_named
from agents_memory.tenancy.passwords import reset_path


class Command(MemoryCommand):
    help = "Print a one-time link at which an operator chooses a new password."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("name")

    def handle(self, **options: Any) -> str:
        found = operators_named(options["name"])
        if not found:
            raise NotFound("No operator has that name.")
        return f"{settings.MEMORY_ORIGIN}{reset_path(found[0], actor=COMMAND_LINE)}"
