import os
import sys
from argparse import ArgumentParser
from getpass import getpass
from typing import Any

from django.core.management.base import CommandError

from agents_memory.management.base import MemoryCommand
from agents_memory.models import Grant
from agents_memory.tenancy.credentials import create_operator


class Command(MemoryCommand):
    help = "Create a console account. The password comes from a prompt or MEMORY_OPERATOR_PASSWORD."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("name")
        parser.add_argument("--role", required=True, choices=Grant.Role.values)
        parser.add_argument("--integration", help="limit the role to this one (default: all)")

    def handle(self, **options: Any) -> str:
        name = options["name"]
        role = options["role"]
        integration = options["integration"]
        password = os.environ.get("MEMORY_OPERATOR_PASSWORD") or _ask_for_password()
        create_operator(name=name, password=password, role=role, integration=integration)
        return f"Created {name}, with the {role} role in {integration or 'every integration'}."


def _ask_for_password() -> str:
    if not sys.stdin.isatty():
        raise CommandError("There is no terminal to ask on. Set MEMORY_OPERATOR_PASSWORD.")
    password = getpass("Password: ")
    if password != getpass("Password again: "):
        raise CommandError("The two passwords differ.")
    return password
