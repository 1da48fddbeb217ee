"""The throwaway Postgres of tests/db, and how Django is pointed at a database."""

from contextlib import contextmanager

import dj_database_url
import psycopg
from django.db import connection, transaction

from memory_console.embedded.servers import Postgres
from memory_console.home import Home

FILLED_BY_MIGRATE = {"auth_permission", "django_content_type"}


def start_postgres(folder):
    """Returns its URL. The first process to ask starts it, and the others share it."""
    home = Home(folder)
    with home.lock("servers"):
        server = Postgres(home)
        if not server.child.running():
            server.choose_port()
            server.start()
            # This data need not survive a power cut.
            with psycopg.connect(server.url, autocommit=True) as database:
                database.execute("ALTER SYSTEM SET fsync = off")
                database.execute("SELECT pg_reload_conf()")
    return server.url


def stop_postgres(folder):
    if folder.exists():
        Postgres(Home(folder)).child.stop()


def delete_every_row():
    tables = set(connection.introspection.django_table_names()) - FILLED_BY_MIGRATE
    with transaction.atomic(), connection.cursor() as cursor:
        cursor.execute("SET LOCAL session_replication_role = replica")  # no triggers
        cursor.execute("".join(f'DELETE FROM "{table}";' for table in sorted(tables)))


@contextmanager
def connected_to(url):
    parsed = dj_database_url.parse(url)
    address = {name: parsed[name] for name in ("HOST", "PORT", "USER", "PASSWORD", "NAME")}
    before = {name: connection.settings_dict[name] for name in address}
    _switch_to(address)
    try:
        yield
    finally:
        _switch_to(before)


def _switch_to(address):
    connection.close()
    connection.close_pool()
    connection.settings_dict.update(address)
