from argparse import ArgumentParser
from typing import Any

from agents_memory.management.base import MemoryCommand
from agents_memory.tenancy.credentials import create_key


class Command(MemoryCommand):
    help = "Create an API key and print it. It cannot be shown again."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--integration", required=True, help="created if it is new")
        parser.add_argument(
            "--scopes",
            default="read,write",
            help="of read,write,erase,configure (default: %(default)s)",
        )
        parser.add_argument("--name", help="what it is for, shown in lists of keys")
        parser.add_argument("--agent", help="pin the key to this agent")
        parser.add_argument("--user", help="pin the key to this person")
        parser.add_argument("--project", help="pin the key to this project")

    def handle(self, **options: Any) -> str:
        return create_key(
            integration=options["integration"],
            scopes=options["scopes"].replace(",", " ").split(),
            name=options["name"],
            agent=options["agent"],
            user=options["user"],
            project=options["project"],
        )
