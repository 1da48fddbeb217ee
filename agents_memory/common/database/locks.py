"""A lock that lasts over many transactions, and holds behind a pooler too."""

from collections.abc import Iterator
from contextlib import contextmanager

import psycopg
from django.db import connection

from agents_memory.common.database.hosted import NO_TIME_LIMIT


@contextmanager
def long_lock(key: int, *, wait: bool) -> Iterator[bool]:
    """Gives whether it was had. An idle transaction holds it, on a connection of its own."""
    # Django's pool would only report a time-out, where this gets the server's reason.
    with (
        connection.wrap_database_errors,
        psycopg.connect(**connection.get_connection_params()) as own,
    ):
        # At a stricter level it would keep a snapshot, for which an index build would wait.
        own.isolation_level = psycopg.IsolationLevel.READ_COMMITTED
        own.execute(f"{NO_TIME_LIMIT}; SET LOCAL idle_in_transaction_session_timeout = 0")
        take = "pg_advisory_xact_lock" if wait else "pg_try_advisory_xact_lock"
        ((is_had,),) = own.execute(f"SELECT {take}(%s)", [key]).fetchall()
        yield wait or is_had
