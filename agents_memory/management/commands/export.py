from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management.base import CommandError

from agents_memory.common.limits import counted
from agents_memory.management.base import MemoryCommand
from agents_memory.models import Integration
from agents_memory.tenancy.access import Access, one
from agents_memory.transfer.exporting.archive import export_archive
from agents_memory.transfer.exporting.workspace import export_workspace


class Command(MemoryCommand):
    help = "Write memory as plain files: an archive that imports again, or a Markdown workspace."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("folder", type=Path, metavar="DIR", help="new or empty")
        parser.add_argument("--integration", required=True)
        parser.add_argument("--agent")
        parser.add_argument("--user")
        parser.add_argument("--project", help="for a workspace of a project's bucket")
        parser.add_argument("--format", choices=["archive", "workspace"], default="archive")

    def handle(self, **options: Any) -> None:
        access = Access(one(Integration.objects.all(), "integration", name=options["integration"]))
        folder = options["folder"]
        agent = options["agent"]
        user = options["user"]
        if options["format"] == "workspace":
            files = export_workspace(
                access, folder, agent=agent, user=user, project=options["project"]
            )
            written = counted(len(files), "Markdown file")
        elif options["project"]:
            raise CommandError("--project goes with --format workspace.")
        else:
            lines = export_archive(access, folder, agent=agent, user=user)
            nouns = {"agents": "agent", "threads": "conversation", "facts": "fact"}
            written = ", ".join(counted(lines[f"{name}.jsonl"], nouns[name]) for name in nouns)
        self.stdout.write(f"Wrote {written} to {folder}.")
