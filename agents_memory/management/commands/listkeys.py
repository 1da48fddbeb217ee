from argparse import ArgumentParser
from typing import Any

from agents_memory.management.base import MemoryCommand
from agents_memory.models import ApiKey


class Command(MemoryCommand):
    help = "List API keys, with tabs: prefix, integration, scopes, pins, state, name, last use."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--integration")

    def handle(self, **options: Any) -> None:
        keys = ApiKey.objects.select_related("integration").order_by("created_at")
        if options["integration"]:
            keys = keys.filter(integration__name=options["integration"])
        for key in keys:
            pins = {"agent": key.agent, "user": key.user, "project": key.project}
            if key.revoked_at:
                state = f"revoked {key.revoked_at:%F}"
            else:
                state = f"created {key.created_at:%F}"
            columns = [
                key.prefix,
                key.integration.name,
                ",".join(key.scopes),
                " ".join(f"{kind}={pin}" for kind, pin in pins.items() if pin) or "-",
                state,
                key.name or "-",
                f"used {key.last_used_at:%FT%RZ}" if key.last_used_at else "-",
            ]
            self.stdout.write("\t".join(columns))
