"""Checks each part of an install, and says how to mend it. It changes no data."""

from collections.abc import Callable, Iterable, Iterator

from agents_memory.doctor import database, models, parts, queues
from agents_memory.doctor.finding import Finding, failed, note


def examine() -> Iterator[Finding]:
    yield from _guarded("Processes", parts.supervisor)
    server = list(_guarded("Database", database.server))
    yield from server
    is_usable = not any(finding.is_failure for finding in server)
    if is_usable:
        tables = list(_guarded("Migrations", database.migrations))
        yield from _guarded("Durability", database.durability)
        yield from _guarded("Database's disk", database.room)
        yield from _guarded("Pooler", database.pooler)
        yield from _guarded("Privileges", database.hosting)
        yield from _guarded("pgvector", database.pgvector)
        yield from _guarded("pg_trgm", database.trigrams)
        yield from tables
        is_usable = not any(finding.is_failure for finding in tables)
    yield from _guarded("Redis", parts.broker)
    yield from _guarded("Web server", parts.web)
    yield from _guarded("Embedding model", models.embedding)
    yield from _guarded("Distiller", models.distiller)
    if is_usable:
        yield from _guarded("Queues", queues.each_queue)
        yield from _guarded("Admin", database.admin)
    else:
        yield note("Queues, admin", "Not checked, for want of the database.")
    yield from _guarded("Disk", parts.disk)


def _guarded(part: str, check: Callable[[], Iterable[Finding]]) -> Iterator[Finding]:
    """A part can fail while it is looked at, and the rest must still be checked."""
    try:
        yield from check()
    except Exception as error:
        cause = str(error).partition("\n")[0]
        yield failed(part, f"The check raised {type(error).__name__}: {cause}", "Run it again.")
