"""SQL for the paths that every append, search and recall takes.

There, building a query costs the ORM several times what Postgres needs to answer it.
"""

from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any, TypeVar

import psycopg
from django.db import connection
from django.db.models import Model
from psycopg.pq import Format

M = TypeVar("M", bound=Model)
Parameters = Sequence[Any] | dict[str, Any]


class _Prepared(psycopg.Cursor[Any]):
    def execute(self, query: Any, params: Any = None, **_: Any) -> Any:
        return super().execute(query, params, prepare=True)


def rows(sql: str, parameters: Parameters = (), *, is_prepared: bool = True) -> list[Any]:
    """A prepared query keeps its plan, so it must be one whose plan suits any parameters."""
    with connection.cursor() as cursor:
        cursor.cursor.close()
        cursor.cursor = (_Prepared if is_prepared else psycopg.Cursor)(connection.connection)
        cursor.cursor.format = Format.BINARY
        cursor.execute(sql, parameters)
        return list(cursor.cursor.fetchall()) if cursor.cursor.pgresult.nfields else []


def array(ids: Iterable[object]) -> str:
    """Of numbers, hashes or UUIDs. The driver would convert a list one item at a time."""
    return "{" + ",".join(str(each) for each in ids if each is not None) + "}"


@cache
def columns(model: type[Model], alias: str = "") -> str:
    prefix = alias or model._meta.db_table
    return ", ".join(f'{prefix}."{field.column}"' for field in model._meta.concrete_fields)


def instances(row: Sequence[Any], *models: type[Model]) -> list[Any]:
    """From a row that has the `columns` of each of these models."""
    found, start = [], 0
    for model in models:
        stop = start + len(model._meta.concrete_fields)
        found.append(model.from_db(connection.alias, (), row[start:stop]))
        start = stop
    return found


def select(model: type[M], where: str, parameters: Parameters) -> list[M]:
    sql = f"SELECT {columns(model)} FROM {model._meta.db_table} WHERE {where}"
    return [instances(row, model)[0] for row in rows(sql, parameters)]


def first(model: type[M], where: str, parameters: Parameters) -> M | None:
    return next(iter(select(model, where, parameters)), None)
