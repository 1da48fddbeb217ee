"""Postgres, and what it should hold."""

import os
from collections.abc import Iterator

import psycopg
from django.db import DatabaseError, connection, transaction
from django.db.migrations.executor import MigrationExecutor

from agents_memory.common.database.base import is_behind_pooler
from agents_memory.common.database.hosted import open_to_data_api, schemas_off_the_path
from agents_memory.common.disk import is_from_full_disk, own_disk_is_full
from agents_memory.doctor.finding import Finding, failed, note, ok
from agents_memory.doctor.parts import FREE_SPACE, not_started, restart
from agents_memory.search.vector_index import FIRST_SAFE_IN_PARALLEL, pgvector_version
from agents_memory.tenancy.credentials import has_admin

OLDEST_POSTGRES = 15
OLDEST_PGVECTOR = (0, 8)
OLDEST_WITHOUT_HNSW_BUGS = (0, 8, 4)


def server() -> Iterator[Finding]:
    part = "Database"
    if not os.environ.get("DATABASE_URL"):
        yield not_started(part)
        return
    try:
        # A pool would only report a time-out. A connection of our own gets the server's reason.
        with psycopg.connect(**connection.get_connection_params()) as session:
            major, minor = divmod(session.info.server_version, 10_000)
            encoding = session.info.parameter_status("server_encoding")
    except psycopg.Error as error:
        if own_disk_is_full():
            yield failed(part, "It has stopped, since the disk is full.", FREE_SPACE)
        else:
            yield failed(part, str(error).partition("\n")[0], restart("postgres", "DATABASE_URL"))
        return
    seen = f"Postgres {major}.{minor}, in {encoding}."
    if major < OLDEST_POSTGRES:
        yield failed(part, seen, f"Upgrade to Postgres {OLDEST_POSTGRES} or later.")
    elif encoding != "UTF8":
        yield failed(part, seen, "Use a database made with `createdb -E UTF8 -T template0`.")
    else:
        yield ok(part, seen)


def durability() -> Iterator[Finding]:
    settings = ("fsync", "synchronous_commit")
    off = [name for name in settings if _value(f"SHOW {name}") == "off"]
    for name in off:
        yield failed(
            "Durability",
            f"{name} is off, so a crash can lose acknowledged writes.",
            f"Set `{name} = on` in Postgres, for the server, the database and the role.",
        )
    if not off:
        yield ok("Durability", "fsync and synchronous_commit are on.")


def room() -> Iterator[Finding]:
    """An outside server does not say how much it has, so this writes a table and undoes it."""
    try:
        with transaction.atomic(), connection.cursor() as cursor:
            cursor.execute("CREATE TEMP TABLE probe AS SELECT generate_series(1, 30000)")
            transaction.set_rollback(True)
    except DatabaseError as error:  # any other is for want of the right to
        if is_from_full_disk(error):
            yield failed("Database's disk", "It is full, so writes are refused.", FREE_SPACE)


def pooler() -> Iterator[Finding]:
    connection.ensure_connection()
    if not is_behind_pooler(connection.connection):
        return
    seen = "The database is behind one, so statements are not prepared."
    if (limit := _value("SHOW statement_timeout")) == "0":
        yield ok("Pooler", seen)
    else:
        remedy = "Run `ALTER ROLE CURRENT_USER SET statement_timeout = 0`, and restart the worker."
        yield note("Pooler", f"{seen} Building a vector index is given up after {limit}.", remedy)


def hosting() -> Iterator[Finding]:
    remedy = "Run `memory-console prepare`."
    if schemas := schemas_off_the_path():
        yield failed("Extensions", f"Not on the search_path: {', '.join(schemas)}.", remedy)
    if roles := sorted({role for _, role in open_to_data_api()}):
        seen = f"Supabase's Data API can reach the tables, as {', '.join(roles)}."
        yield failed("Privileges", seen, remedy)


def pgvector() -> Iterator[Finding]:
    yield judge_pgvector(pgvector_version())


def judge_pgvector(numbers: tuple[int, ...] | None) -> Finding:
    part = "pgvector"
    if numbers is None:
        return failed(part, "Not installed.", "Install pgvector on the database's machine.")
    version = ".".join(map(str, numbers))
    upgrade = (
        "Upgrade pgvector, then run `ALTER EXTENSION vector UPDATE`. "
        "`up` does both for its own Postgres, once conda-forge has a newer one."
    )
    if numbers < OLDEST_PGVECTOR:
        return failed(part, f"{version} is older than 0.8.", upgrade)
    if numbers < OLDEST_WITHOUT_HNSW_BUGS:
        seen = f"{version} has bugs in vacuuming HNSW indexes, which 0.8.4 mends."
        if numbers < FIRST_SAFE_IN_PARALLEL:
            seen += " They are built in one process, to avoid CVE-2026-3172."
        return note(part, seen, upgrade)
    return ok(part, f"{version}.")


def trigrams() -> Iterator[Finding]:
    if _value("SELECT name FROM pg_available_extensions WHERE name = 'pg_trgm'"):
        yield ok("pg_trgm", "Available.")
    else:
        remedy = "Install Postgres's contrib package on the database's machine."
        yield failed("pg_trgm", "Not installed.", remedy)


def migrations() -> Iterator[Finding]:
    executor = MigrationExecutor(connection)
    if plan := executor.migration_plan(executor.loader.graph.leaf_nodes()):
        yield failed("Migrations", f"{len(plan)} not applied.", "Run `memory-console prepare`.")
    else:
        yield ok("Migrations", "All applied.")


def admin() -> Iterator[Finding]:
    if has_admin():
        yield ok("Admin", "There is one.")
    else:
        remedy = "Run `memory-console createoperator NAME --role admin`."
        yield failed("Admin", "There is none, so nobody can manage the console.", remedy)


def _value(query: str) -> str | None:
    with connection.cursor() as cursor:
        cursor.execute(query)
        row = cursor.fetchone()
    return str(row[0]) if row else None
