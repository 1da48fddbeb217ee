"""An HNSW index for each integration that has outgrown exact scans.

One for all would let a large tenant crowd a small one's neighbours out. They come and go with the
data and the model, so they are not in the migrations.
"""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from django.db import OperationalError, connection, transaction
from django.db.models import Func, IntegerField, OuterRef
from django.db.models.functions import Cast
from pgvector.django import HalfVectorField, MaxInnerProduct
from psycopg.errors import QueryCanceled
from psycopg.sql import Literal

from agents_memory.common import sql
from agents_memory.common.database.base import is_behind_pooler
from agents_memory.common.database.locks import long_lock
from agents_memory.models import Embedding, Integration
from agents_memory.models.search import PassageQuerySet, for_each_row
from agents_memory.search.query_vector import QueryVector
from agents_memory.search.statistics import MOST_SCANNED

PREFIX = "vectors_of_"
SEARCH_BREADTH = 1000
MOST_DIMENSIONS = 4000
# The graph is built in memory while it fits, which is many times faster.
BUILD_BYTES_PER_NUMBER, MOST_BUILD_KIB = 5, 2 * 2**20
BUILD_LOCK = 0x686E7377
# Before this pgvector, a parallel build can overflow a buffer (CVE-2026-3172).
FIRST_SAFE_IN_PARALLEL = (0, 8, 2)
_PGVECTOR_VERSION = """
    SELECT coalesce(installed_version, default_version)
    FROM pg_available_extensions WHERE name = 'vector'
"""
_SEARCH_SETTINGS = f"""
    SELECT set_config('hnsw.iterative_scan', 'relaxed_order', true),
        set_config('hnsw.ef_search', '{SEARCH_BREADTH}', true),
        set_config('hnsw.scan_mem_multiplier', '4', true),
        set_config('enable_sort', 'off', true)
"""
# Builds that met the server's time limit. They would meet it again, so they wait for a restart.
_timed_out: set[str] = set()


def nearest(
    passages: PassageQuerySet, integration_id: int, query_vector: QueryVector, most: int
) -> list[int] | None:
    """None while the integration has no index."""
    if not _indexes().get(_name(integration_id, query_vector.model)):
        return None
    indexed = Cast("vector", HalfVectorField(dimensions=len(query_vector.numbers)))
    embeddings = (
        Embedding.objects.filter(integration=integration_id, model=query_vector.model)
        # A filter on the index's stream, so that Postgres cannot choose another order.
        .filter(for_each_row(passages.filter(pk=OuterRef("passage"))))
        .order_by(MaxInnerProduct(indexed, query_vector.expression))
    )
    with transaction.atomic():
        sql.rows(_SEARCH_SETTINGS)
        return list(embeddings.values_list("passage", flat=True)[:most])


def build_indexes(model: str) -> None:
    """Makes those that are missing, and drops those of other models. Writes go on meanwhile."""
    with long_lock(BUILD_LOCK, wait=False) as is_ours:
        if not is_ours:
            return
        names = {_name(pk, model): pk for pk in Integration.objects.values_list("pk", flat=True)}
        for name, is_whole in _indexes().items():
            if not (is_whole and name in names):
                _run(f"DROP INDEX CONCURRENTLY IF EXISTS {name}")
        for name in names.keys() - _indexes().keys() - _timed_out:
            _build_if_large(names[name], model)


def pgvector_version() -> tuple[int, ...] | None:
    """The one in use, or else the one that would be installed."""
    found = sql.rows(_PGVECTOR_VERSION, is_prepared=False)
    return tuple(map(int, found[0][0].split("."))) if found else None


def drop_indexes() -> None:
    for name in _indexes():
        _run(f"DROP INDEX {name}")


def _build_if_large(integration_id: int, model: str) -> None:
    embeddings = Embedding.objects.filter(integration=integration_id, model=model)
    if (size := embeddings.count()) <= MOST_SCANNED:
        return
    dimensions = Func("vector", function="vector_dims", output_field=IntegerField())
    if (width := embeddings.values_list(dimensions, flat=True)[0]) > MOST_DIMENSIONS:
        return
    name = _name(integration_id, model)
    covered = f"integration_id = {integration_id} AND model = {Literal(model).as_string()}"
    create = (
        f"CREATE INDEX CONCURRENTLY {name} ON search_embeddings "
        f"USING hnsw ((vector::halfvec({width})) halfvec_ip_ops) WHERE {covered}"
    )
    memory = min(size * width * BUILD_BYTES_PER_NUMBER // 1024, MOST_BUILD_KIB)
    with _session_for_building(max(memory, 2**16)):
        try:
            if (pgvector_version() or ()) >= FIRST_SAFE_IN_PARALLEL:
                # That takes more shared memory than containers have.
                with suppress(OperationalError):
                    _run(create)
                    return
                _run(f"DROP INDEX CONCURRENTLY IF EXISTS {name}")
            _run_in_one_process(create)
        except OperationalError as error:
            if isinstance(error.__cause__, QueryCanceled):
                _timed_out.add(name)
            raise


@contextmanager
def _session_for_building(memory_kib: int) -> Iterator[None]:
    """Behind a pooler, settings would stay with a session that others get. The user's own hold."""
    if is_behind_pooler(connection.connection):
        yield
        return
    _run(f"SET maintenance_work_mem = {memory_kib}; SET statement_timeout = 0")
    try:
        yield
    finally:
        _run("RESET maintenance_work_mem; RESET statement_timeout")


def _run_in_one_process(create: str) -> None:
    """By a setting of the table, which holds whichever session a pooler picks."""
    _run("ALTER TABLE search_embeddings SET (parallel_workers = 0)")
    try:
        _run(create)
    finally:
        _run("ALTER TABLE search_embeddings RESET (parallel_workers)")


def _run(statement: str) -> None:
    with connection.cursor() as cursor:
        cursor.execute(statement)


def _name(integration: int, model: str) -> str:
    return f"{PREFIX}{integration}_{hashlib.sha256(model.encode()).hexdigest()[:12]}"


def _indexes() -> dict[str, bool]:
    """Each with whether its build came to an end."""
    listed = f"""
        SELECT relname::text, indisvalid FROM pg_index JOIN pg_class ON oid = indexrelid
        WHERE indrelid = 'search_embeddings'::regclass AND starts_with(relname, '{PREFIX}')
    """
    return dict(sql.rows(listed))
