from typing import Any

from django.core.management import call_command
from django.core.management.base import BaseCommand, CommandError
from django.db import DatabaseError, connection
from django.db.migrations.executor import MigrationExecutor

from agents_memory.common.database.hosted import close_to_data_api, put_extensions_on_the_path
from agents_memory.common.database.locks import long_lock
from agents_memory.common.problems import ModelUnavailable, Problem

MIGRATION_LOCK = 0x6D656D6F7279


class MemoryCommand(BaseCommand):
    """Works on a new or an older database, and shows a refusal as one plain line."""

    requires_system_checks: list[str] = []
    failure_status = 1
    suppressed_base_arguments = {
        *("--version", "--verbosity", "--settings", "--pythonpath", "--traceback"),
        *("--no-color", "--force-color"),
    }

    def execute(self, *args: Any, **options: Any) -> str | None:
        try:
            self._migrate()
            return super().execute(*args, **options)
        except (Problem, ModelUnavailable) as problem:
            raise CommandError(str(problem), returncode=self.failure_status) from problem
        except DatabaseError as error:
            cause = f"The database failed: {str(error).splitlines()[0]}"
            raise CommandError(cause, returncode=self.failure_status) from error

    def _migrate(self) -> None:
        with long_lock(MIGRATION_LOCK, wait=True):
            put_extensions_on_the_path()
            close_to_data_api()
            executor = MigrationExecutor(connection)
            if executor.migration_plan(executor.loader.graph.leaf_nodes()):
                self.stderr.write("Setting up the tables...", style_func=str)
                call_command("migrate", verbosity=0, skip_checks=True)
