"""The back end itself. Django looks for it in a module of this name."""

import select
import time
from contextlib import suppress
from typing import Any, Self
from weakref import WeakKeyDictionary

import psycopg
from django.db.backends.postgresql import base, schema
from django.db.models import Model

from agents_memory.common.database.hosted import NO_TIME_LIMIT, close_to_data_api

# A session that has been idle for longer may have been dropped by the network, without a word.
TRUSTED_SECONDS = 2

_last_used: WeakKeyDictionary[psycopg.Connection[Any], float] = WeakKeyDictionary()
_is_pooled: WeakKeyDictionary[psycopg.Connection[Any], bool] = WeakKeyDictionary()


def is_behind_pooler(session: psycopg.Connection[Any]) -> bool:
    """Then its next transaction may get another session, so nothing may be left in this one."""
    if session not in _is_pooled:
        # A pooler makes up the process id that it announces, since it has to route cancellations.
        ((process,),) = session.execute("SELECT pg_backend_pid()").fetchall()
        _is_pooled[session] = process != session.info.backend_pid
    return _is_pooled[session]


def _is_alive(session: psycopg.Connection[Any]) -> bool:
    """Postgres is asked only if there is a doubt. One that ends a session writes to it first."""
    socket = select.poll()
    socket.register(session, select.POLLIN)
    if time.monotonic() - _last_used.get(session, 0) < TRUSTED_SECONDS and not socket.poll(0):
        return True
    with suppress(psycopg.Error):
        session.execute("")
    return not session.closed


class DatabaseSchemaEditor(schema.DatabaseSchemaEditor):
    def __enter__(self) -> Self:
        super().__enter__()
        if self.atomic_migration:
            self.execute(NO_TIME_LIMIT)
        return self

    def create_model(self, model: type[Model]) -> None:
        super().create_model(model)
        close_to_data_api([model._meta.db_table])  # before any other transaction can see it


class DatabaseWrapper(base.DatabaseWrapper):
    SchemaEditorClass = DatabaseSchemaEditor

    def get_new_connection(self, conn_params: dict[str, Any]) -> Any:
        """In place of CONN_HEALTH_CHECKS, which costs each request a round trip."""
        session = super().get_new_connection(conn_params)
        while self.pool and not _is_alive(session):
            self.pool.putconn(session)  # which replaces it
            session = self.pool.getconn()
        return session

    def close(self) -> None:
        if self.connection:
            _last_used[self.connection] = time.monotonic()
        super().close()

    def chunked_cursor(self) -> Any:
        """For `.iterator()`, which therefore streams its rows only within a transaction.

        A cursor that outlived its transaction would be lost behind a pooler.
        """
        return super().chunked_cursor() if self.in_atomic_block else self.cursor()
