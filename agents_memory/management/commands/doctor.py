from typing import Any

from django.core.management.base import BaseCommand, CommandError

from agents_memory.doctor import examine
from agents_memory.management.base import MemoryCommand


# Not a MemoryCommand, which would need the database and migrate it.
class Command(BaseCommand):
    help = "Check each part, and say how to mend it. Exits with 1 if any check fails."
    requires_system_checks: list[str] = []
    suppressed_base_arguments = MemoryCommand.suppressed_base_arguments

    def handle(self, **options: Any) -> str:
        failures = 0
        for finding in examine():
            self.stdout.write(str(finding))
            if finding.is_failure:
                failures += 1
        if failures:
            raise CommandError(f"{failures} of the checks failed. Mend the first one first.")
        return "All is well."
