"""A whole database as one zip file: each table in Postgres's COPY format, and a manifest.

It needs no pg_dump, so it works with any server. A restore is one transaction.
"""

import json
import os
import time
import zipfile
import zlib
from datetime import datetime
from pathlib import Path

from django.contrib.sessions.models import Session
from django.db import OperationalError, connection, transaction
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.recorder import MigrationRecorder
from django.utils import timezone
from psycopg.errors import DeadlockDetected, LockNotAvailable, QueryCanceled

from agents_memory.common.database.hosted import NO_TIME_LIMIT
from agents_memory.common.json_object import Json
from agents_memory.common.problems import Conflict, Invalid
from agents_memory.models import ApiKey, AuditEntry, Integration
from agents_memory.privacy.reapply import known_erasures, reapply
from agents_memory.search.vector_index import drop_indexes
from agents_memory.tenancy.access import Access
from agents_memory.tenancy.audit import record

FORMAT = "memory-console backup 1"
MANIFEST = "manifest.json"
# Every request and every batch of work starts by reading one of these, so a lock holds them off.
DOORS = (Session, ApiKey, Integration)
# A try at the locks has three steps, which end before Postgres would take a second's wait for a
# deadlock and fail a writer.
STEP_MILLISECONDS, LOCK_SECONDS = 280, 30
CHUNK_BYTES = 2**20


def write_backup(path: Path) -> int:
    """One moment's data, while writes go on. Returns the number of rows."""
    draft = path.with_name(f"{path.name}.{os.getpid()}.tmp")
    try:
        with open(draft, "xb", opener=_open_private) as file:
            with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
                rows = _dump(archive)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        raise Invalid(f"Cannot write {path}: {error.strerror}.") from None
    finally:
        draft.unlink(missing_ok=True)
    _record_everywhere(AuditEntry.Action.EXPORT, "backup")
    return rows


def _open_private(name: str, flags: int) -> int:
    return os.open(name, flags, 0o600)


@transaction.atomic
def _dump(archive: zipfile.ZipFile) -> int:
    with connection.cursor() as cursor:
        cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
        cursor.execute(NO_TIME_LIMIT)
        tables = _columns()
        at = timezone.now()
        rows = 0
        for table, columns in tables.items():
            with (
                archive.open(f"{table}.copy", "w", force_zip64=True) as member,
                cursor.copy(f"COPY {_quoted(table, columns)} TO STDOUT") as copy,
            ):
                for row in copy:
                    member.write(row)
                    rows += 1
    applied = sorted(MigrationRecorder(connection).applied_migrations())
    manifest = {"format": FORMAT, "at": at.isoformat(), "migrations": applied}
    archive.writestr(MANIFEST, json.dumps(manifest | {"tables": tables}, indent=1))
    return rows


def restore_backup(path: Path) -> int:
    """Replaces everything. Returns how many later erasures were applied again."""
    try:
        with zipfile.ZipFile(path) as archive, transaction.atomic():
            manifest = json.loads(archive.read(MANIFEST))
            if manifest["format"] != FORMAT:
                raise Invalid(f"{path} is in a format that this version does not read.")
            _run(NO_TIME_LIMIT)
            _lock_every_table()
            known = known_erasures(since=datetime.fromisoformat(manifest["at"]))
            _load(archive, manifest)
            applied = sum(map(reapply, known))
            _record_everywhere(AuditEntry.Action.CHANGE, "everything, from a backup")
    except OSError as error:
        raise Invalid(f"Cannot read {path}: {error.strerror}.") from None
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, TypeError, ValueError):
        raise Invalid(f"{path} is not a whole backup. Nothing was changed.") from None
    return applied


def _lock_every_table() -> None:
    """A writer may hold one table and want another, so this lets go and tries again."""
    tables, deadline = _columns(), time.monotonic() + LOCK_SECONDS
    doors = [model._meta.db_table for model in DOORS]
    while not _try_to_lock(doors, then=list(tables)):
        if time.monotonic() > deadline:
            raise Conflict(
                f"The tables have been in use for {LOCK_SECONDS} seconds, as by a backup, an "
                "import or an index build. Nothing was changed. Try again when that has ended, or "
                "stop the web server and the worker first."
            )


def _try_to_lock(doors: list[str], *, then: list[str]) -> bool:
    try:
        with transaction.atomic():
            _run(f"SET LOCAL statement_timeout = {STEP_MILLISECONDS}")
            _lock(doors)
            time.sleep(STEP_MILLISECONDS / 1000)  # for the work in hand to end
            _lock(then)
            _run(NO_TIME_LIMIT)
    except OperationalError as error:
        if isinstance(error.__cause__, QueryCanceled | LockNotAvailable | DeadlockDetected):
            return False
        raise
    return True


def _lock(tables: list[str]) -> None:
    _run(f"LOCK TABLE {', '.join(map(_quoted, tables))}")


def _load(archive: zipfile.ZipFile, manifest: Json) -> None:
    graph = MigrationExecutor(connection).loader.graph
    backed_up = {(app, name) for app, name in manifest["migrations"]}
    if backed_up - graph.nodes.keys():
        raise Invalid("This backup is from a later version of Memory Console. Upgrade first.")
    drop_indexes()  # a worker builds them again far faster than they would take the rows
    _run(f"TRUNCATE {', '.join(map(_quoted, _columns()))}")
    # The tables go back to the backup's day, and its data then comes forward with them.
    for app in {app for app, _ in graph.nodes.keys() - backed_up}:
        names = [name for owner, name in backed_up if owner == app]
        _migrate_to(app, max(names, default=None))
    # What the triggers would write is in the backup already.
    _run(*(f"ALTER TABLE {_quoted(table)} DISABLE TRIGGER USER" for table in _columns()))
    _copy_in(archive, manifest["tables"])
    _check_constraints()
    _run(*(f"ALTER TABLE {_quoted(table)} ENABLE TRIGGER USER" for table in _columns()))
    for app, name in graph.leaf_nodes():
        _migrate_to(app, name)
    _run("ANALYZE")


def _copy_in(archive: zipfile.ZipFile, tables: dict[str, list[str]]) -> None:
    present = _columns()
    with connection.cursor() as cursor:
        for table, columns in tables.items():
            if set(columns) != set(present[table]):
                raise Invalid(f"This backup's table {table} does not fit its version.")
            with (
                archive.open(f"{table}.copy") as member,
                cursor.copy(f"COPY {_quoted(table, columns)} FROM STDIN") as copy,
            ):
                while chunk := member.read(CHUNK_BYTES):
                    copy.write(chunk)
            for sequence in connection.introspection.get_sequences(cursor, table):
                last = f"SELECT max({_quoted(sequence['column'])}) FROM {_quoted(table)}"
                cursor.execute(f"SELECT setval(%s, ({last}))", [_quoted(sequence["name"])])


def _migrate_to(app: str, migration: str | None) -> None:
    executor = MigrationExecutor(connection, progress_callback=lambda *_: _check_constraints())
    executor.migrate([(app, migration)])


def _check_constraints() -> None:
    """Postgres alters no table that has rows still to be checked, as a migration may leave."""
    _run("SET CONSTRAINTS ALL IMMEDIATE", "SET CONSTRAINTS ALL DEFERRED")


def _columns() -> dict[str, list[str]]:
    """Of every model, so that a new table is never left out."""
    ours = set(connection.introspection.django_table_names(only_existing=True))
    with connection.cursor() as cursor:
        describe = connection.introspection.get_table_description
        return {
            table: [column.name for column in describe(cursor, table)] for table in sorted(ours)
        }


def _quoted(name: str, columns: list[str] | None = None) -> str:
    quote = connection.ops.quote_name
    if not columns:
        return quote(name)
    return f"{quote(name)} ({', '.join(map(quote, columns))})"


def _run(*statements: str) -> None:
    with connection.cursor() as cursor:
        for statement in statements:
            cursor.execute(statement)


def _record_everywhere(action: str, what: str) -> None:
    for integration in Integration.objects.all():
        record(Access(integration), action, what)
