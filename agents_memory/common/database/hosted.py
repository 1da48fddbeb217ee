"""Allows for what a host sets up: a time limit, an API over every table, extensions elsewhere."""

from collections.abc import Iterable

from django.db import connection
from django.db.migrations.recorder import MigrationRecorder

from agents_memory.common.problems import Invalid

# For a transaction whose statements grow with the data. Supabase ends one after two minutes.
NO_TIME_LIMIT = "SET LOCAL statement_timeout = 0"
# Supabase grants these every new table in `public`, and serves them over HTTP.
DATA_API_ROLES = ["anon", "authenticated", "service_role"]

_OPEN_TABLES = """
    SELECT DISTINCT relname::text, rolname::text
    FROM pg_class, aclexplode(relacl) JOIN pg_roles ON pg_roles.oid = grantee
    WHERE relname = ANY(%s) AND pg_table_is_visible(pg_class.oid)
        AND rolname = ANY(%s) AND rolname <> current_user
"""
_SCHEMAS_OFF_THE_PATH = """
    SELECT DISTINCT quote_ident(nspname)
    FROM pg_extension JOIN pg_namespace ON pg_namespace.oid = extnamespace
    WHERE extname IN ('vector', 'pg_trgm') AND nspname <> ALL(current_schemas(true))
"""


def open_to_data_api(tables: Iterable[str] | None = None) -> list[tuple[str, str]]:
    """Of these tables, or of all of ours: each with a role that may use it."""
    if tables is None:
        applied = MigrationRecorder.Migration._meta.db_table
        tables = [*connection.introspection.django_table_names(), applied]
    with connection.cursor() as cursor:
        cursor.execute(_OPEN_TABLES, [list(tables), DATA_API_ROLES])
        return list(cursor.fetchall())


def close_to_data_api(tables: Iterable[str] | None = None) -> None:
    """Other tables in the schema are somebody else's, and keep their grants."""
    quote = connection.ops.quote_name
    with connection.cursor() as cursor:
        for table, role in open_to_data_api(tables):
            cursor.execute(f"REVOKE ALL ON {quote(table)} FROM {quote(role)}")


def schemas_off_the_path() -> list[str]:
    """Those that hold our extensions, which are of no use until they are on the search path."""
    with connection.cursor() as cursor:
        cursor.execute(_SCHEMAS_OFF_THE_PATH)
        return [name for (name,) in cursor.fetchall()]


def put_extensions_on_the_path() -> None:
    """As a setting of our role in this database, since a session's is lost behind a pooler."""
    if not (schemas := schemas_off_the_path()):
        return
    with connection.cursor() as cursor:
        cursor.execute("SELECT quote_ident(current_database()), current_setting('search_path')")
        database, path = cursor.fetchone()
        path = ", ".join([path, *schemas])
        cursor.execute(f"ALTER ROLE SESSION_USER IN DATABASE {database} SET search_path = {path}")
    connection.close()
    connection.close_pool()  # type: ignore[attr-defined]
    if schemas := schemas_off_the_path():
        raise Invalid(
            f"pgvector or pg_trgm is in the schema {', '.join(schemas)}, which is out of reach. "
            "It has been added to this user's search_path. Grant the user USAGE on it, set no "
            "other search_path in DATABASE_URL, and restart any connection pooler."
        )
