"""SQL for the paths that every append, search and recall takes.

There, building a query costs the ORM several times what Postgres needs to answer it.
"""

from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any, TypeVar

import psycopg
from django.db import DEFAULT_DB_ALIAS, connections
from django.db.models import Model
from django.db.models.base import ModelState

M = TypeVar("M", bound=Model)
Parameters = Sequence[Any] | dict[str, Any]


class _Cursor(psycopg.Cursor[Any]):
    is_prepared = True

    def execute(self, query: Any, params: Any = None, **_: Any) -> Any:
        # Left set, it makes psycopg keep the ORM's last 100 queries, with all their values.
        self.connection.prepare_threshold = 0 if self.is_prepared else None
        try:
            return super().execute(query, params, binary=True)
        finally:
            self.connection.prepare_threshold = None


def rows(sql: str, parameters: Parameters = (), *, is_prepared: bool = True) -> list[Any]:
    """A prepared query keeps its plan, so it must be one whose plan suits any parameters."""
    database: Any = connections[DEFAULT_DB_ALIAS]
    if database.connection is None:
        database.ensure_connection()
    with database.wrap_database_errors:
        cursor = _Cursor(database.connection)
    cursor.is_prepared = is_prepared
    # Django's own wrapper, for its errors and its log of queries.
    wrap = database.make_debug_cursor if database.queries_logged else database.make_cursor
    wrap(cursor).execute(sql, parameters)
    return cursor.fetchall() if cursor.pgresult and cursor.pgresult.nfields else []


def array(ids: Iterable[object]) -> str:
    """Of numbers, hashes or UUIDs. The driver would convert a list one item at a time."""
    return "{" + ",".join(str(each) for each in ids if each is not None) + "}"


def vector(numbers: Sequence[float]) -> str:
    """Of a unit vector, with the digits that half precision keeps."""
    return ("[" + "%.5f," * len(numbers))[:-1] % tuple(numbers) + "]"


@cache
def columns(model: type[Model], alias: str = "") -> str:
    prefix = alias or model._meta.db_table
    return ", ".join(f'{prefix}."{field.column}"' for field in model._meta.concrete_fields)


def instances(row: Sequence[Any], *models: type[Model]) -> list[Any]:
    """From a row that has the `columns` of each of these models."""
    found, values = [], iter(row)
    for model in models:
        # As unpickling does it. A model's constructor costs as much as a query.
        instance = model.__new__(model)
        instance.__dict__.update(zip(_attributes(model), values, strict=False), _state=ModelState())
        instance._state.adding, instance._state.db = False, DEFAULT_DB_ALIAS
        found.append(instance)
    return found


@cache
def _attributes(model: type[Model]) -> list[str]:
    return [field.attname for field in model._meta.concrete_fields]


def select(model: type[M], where: str, parameters: Parameters) -> list[M]:
    sql = f"SELECT {columns(model)} FROM {model._meta.db_table} WHERE {where}"
    return [instances(row, model)[0] for row in rows(sql, parameters)]


def first(model: type[M], where: str, parameters: Parameters) -> M | None:
    return next(iter(select(model, where, parameters)), None)
