from argparse import ArgumentParser
from typing import Any

from django.core.management.base import CommandError

from agents_memory.common.limits import counted
from agents_memory.common.models_in_use import embedding_model
from agents_memory.common.problems import NotFound
from agents_memory.management.base import MemoryCommand
from agents_memory.models import Integration
from agents_memory.recall.checks import checks_of, run_checks
from agents_memory.recall.verdicts import HEADLINES, Cause
from agents_memory.search.provider import embedder
from agents_memory.tenancy.access import Access, one

SOME_FAILED, COULD_NOT_RUN = 1, 2
MODEL_WAIT_SECONDS = 600


class Command(MemoryCommand):
    help = "Run the saved recall checks. It exits with 1 if one fails, and 2 if none could run."
    failure_status = COULD_NOT_RUN

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--integration", required=True)
        parser.add_argument("--agent")

    def handle(self, **options: Any) -> None:
        access = Access(one(Integration.objects.all(), "integration", name=options["integration"]))
        names = access.agents().order_by("name").values_list("name", flat=True)
        agents = [options["agent"]] if options["agent"] else names
        checks = [check for agent in agents for check in checks_of(access, agent)]
        if not checks:
            raise NotFound("There are no saved checks. Save one from a Recall test.")
        if embedding_model():
            embedder(wait=MODEL_WAIT_SECONDS)  # or the first checks would rank by words alone
        run_checks(access, checks)
        # By number, since a build's log is no place for what people said.
        for check in checks:
            outcome = "pass" if check.cause == Cause.RECALLED else "FAIL"
            self.stdout.write(
                f"{outcome}\t{check.agent.name}\tcheck {check.pk}\t{HEADLINES[check.cause or '']}"
            )
        if failed := sum(check.cause != Cause.RECALLED for check in checks):
            raise CommandError(
                f"{failed} of {counted(len(checks), 'check')} failed.", returncode=SOME_FAILED
            )
        self.stdout.write(f"{counted(len(checks), 'check')} passed.")
