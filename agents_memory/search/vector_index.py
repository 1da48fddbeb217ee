"""An HNSW index for each integration that has outgrown exact scans.

One for all would let a large tenant crowd a small one's neighbours out. They come and go with the
data and the model, so they are not in the migrations.
"""

import hashlib

from django.db import OperationalError, connection, transaction
from django.db.models import Func, IntegerField, OuterRef
from django.db.models.functions import Cast
from pgvector.django import HalfVectorField, MaxInnerProduct
from psycopg.sql import Literal

from agents_memory.common import sql
from agents_memory.models import Embedding, Integration
from agents_memory.models.search import PassageQuerySet, for_each_row
from agents_memory.search.query_vector import QueryVector
from agents_memory.search.statistics import MOST_SCANNED

PREFIX = "vectors_of_"
SEARCH_BREADTH = 400
MOST_DIMENSIONS = 4000
# The graph is built in memory while it fits, which is many times faster.
BUILD_BYTES_PER_NUMBER, MOST_BUILD_KIB = 5, 2 * 2**20
BUILD_LOCK = 0x686E7377
_SEARCH_SETTINGS = f"""
    SELECT set_config('hnsw.iterative_scan', 'relaxed_order', true),
        set_config('hnsw.ef_search', '{SEARCH_BREADTH}', true),
        set_config('hnsw.scan_mem_multiplier', '4', true),
        set_config('enable_sort', 'off', true)
"""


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
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_try_advisory_lock(%s)", [BUILD_LOCK])
        if not cursor.fetchone()[0]:
            return
        try:
            names = {
                _name(pk, model): pk for pk in Integration.objects.values_list("pk", flat=True)
            }
            for name, is_whole in _indexes().items():
                if not (is_whole and name in names):
                    cursor.execute(f"DROP INDEX CONCURRENTLY IF EXISTS {name}")
            for name in names.keys() - _indexes().keys():
                _build_if_large(names[name], model)
        finally:
            cursor.execute("SELECT pg_advisory_unlock(%s)", [BUILD_LOCK])
            cursor.execute("RESET maintenance_work_mem")


def drop_indexes() -> None:
    with connection.cursor() as cursor:
        for name in _indexes():
            cursor.execute(f"DROP INDEX {name}")


def _build_if_large(integration_id: int, model: str) -> None:
    embeddings = Embedding.objects.filter(integration=integration_id, model=model)
    if (size := embeddings.count()) <= MOST_SCANNED:
        return
    dimensions = Func("vector", function="vector_dims", output_field=IntegerField())
    if (width := embeddings.values_list(dimensions, flat=True)[0]) > MOST_DIMENSIONS:
        return
    name = _name(integration_id, model)
    covered = f"integration_id = {integration_id} AND model = {Literal(model).as_string()}"
    with connection.cursor() as cursor:
        memory = min(size * width * BUILD_BYTES_PER_NUMBER // 1024, MOST_BUILD_KIB)
        cursor.execute(f"SET maintenance_work_mem = {max(memory, 2**16)}")
        create = (
            f"CREATE INDEX CONCURRENTLY {name} ON search_embeddings "
            f"USING hnsw ((vector::halfvec({width})) halfvec_ip_ops) WHERE {covered}"
        )
        try:
            cursor.execute(create)
        except OperationalError:  # a parallel build needs more shared memory than containers have
            cursor.execute(f"DROP INDEX CONCURRENTLY IF EXISTS {name}")
            cursor.execute("SET max_parallel_maintenance_workers = 0")
            cursor.execute(create)


def _name(integration: int, model: str) -> str:
    return f"{PREFIX}{integration}_{hashlib.sha256(model.encode()).hexdigest()[:12]}"


def _indexes() -> dict[str, bool]:
    """Each with whether its build came to an end."""
    listed = f"""
        SELECT relname::text, indisvalid FROM pg_index JOIN pg_class ON oid = indexrelid
        WHERE indrelid = 'search_embeddings'::regclass AND starts_with(relname, '{PREFIX}')
    """
    return dict(sql.rows(listed))
