"""Runs the hand-written SQL of the paths that every append, search, recall and page takes.

There, building a query costs the ORM several times what Postgres needs to answer it. Those queries
stand whole in each package's `sql` module. Everything else uses the ORM.
"""

from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any, TypeVar

import psycopg
from django.db import DEFAULT_DB_ALIAS, connections
from django.db.models import Model
from django.db.models.base import ModelState
from pydantic import TypeAdapter

from agents_memory.common.database.base import is_behind_pooler

M = TypeVar("M", bound=Model)
Parameters = Sequence[Any] | dict[str, Any]
_ANYTHING: TypeAdapter[Any] = TypeAdapter(Any)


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
        cursor.is_prepared = is_prepared and not is_behind_pooler(database.connection)
    # Django's own wrapper, for its errors and its log of queries.
    wrap = database.make_debug_cursor if database.queries_logged else database.make_cursor
    wrap(cursor).execute(sql, parameters)
    has_rows = cursor.pgresult is not None and cursor.pgresult.nfields > 0
    return cursor.fetchall() if has_rows else []


def array(ids: Iterable[object]) -> str:
    """Of numbers, hashes or UUIDs. The driver would convert a list one item at a time."""
    return "{" + ",".join(str(each) for each in ids if each is not None) + "}"


def json_text(value: object) -> str:
    """Times and UUIDs too."""
    return _ANYTHING.dump_json(value).decode()


def vector(numbers: Sequence[float]) -> str:
    """Of a unit vector, with the digits that half precision keeps."""
    template = ",".join(["%.5f"] * len(numbers))  # much faster than formatting each by itself
    return f"[{template % tuple(numbers)}]"


def columns(model: type[Model], alias: str) -> str:
    """For a SELECT whose rows go to `load`."""
    return ", ".join(f'{alias}."{field.column}"' for field in model._meta.concrete_fields)


def load(model: type[M], row: Sequence[Any]) -> M:
    """From a row that starts with the model's `columns`. It skips the slow `__init__`."""
    instance = model.__new__(model)
    instance._state = ModelState()
    instance._state.adding, instance._state.db = False, DEFAULT_DB_ALIAS
    vars(instance).update(zip(_attribute_names(model), row, strict=False))
    return instance


def load_first(model: type[M], found: Sequence[Sequence[Any]]) -> M | None:
    return load(model, found[0]) if found else None


@cache
def _attribute_names(model: type[Model]) -> list[str]:
    return [field.attname for field in model._meta.concrete_fields]
