from argparse import ArgumentParser
from typing import Any

from agents_memory.management.base import MemoryCommand
from agents_memory.tenancy.credentials import revoke_key


class Command(MemoryCommand):
    help = "Revoke an API key. Its next request is refused."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("key", help="the key, or its prefix from listkeys")

    def handle(self, **options: Any) -> str:
        revoke_key(options["key"])
        return "Revoked."
