"""A restore beside a running install."""

import time
from concurrent.futures import ThreadPoolExecutor

import psycopg
from django.db import connection

from tests.db.site import run_command
from tests.support import chat

IS_WAITING = "SELECT count(*) FROM pg_locks WHERE NOT granted AND relation = 'reviews'::regclass"


def test_it_does_not_deadlock_with_a_writer_that_takes_tables_in_another_order(
    api, database_url, settings, tmp_path
):
    settings.MEMORY_ERASED_MINUTES = 0
    api.append("t", chat("Hello"))
    run_command("backup", tmp_path / "backup.zip")

    def restore():
        try:
            return run_command("restore", tmp_path / "backup.zip")
        finally:
            connection.close()

    with ThreadPoolExecutor(1) as thread, psycopg.connect(database_url) as writer:
        writer.execute("SELECT FROM reviews")
        restoring = thread.submit(restore)
        while not (restoring.done() or writer.execute(IS_WAITING).fetchone()[0]):
            time.sleep(0.02)
        writer.execute("SELECT FROM agent_turns")  # which the restore has locked by now
    assert "Restored" in restoring.result()
    assert len(api.turns("t")) == 1
