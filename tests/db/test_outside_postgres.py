"""Behind a real PgBouncer, and in a database that is set up as Supabase sets up its own."""

from urllib.parse import urlsplit

import psycopg
import pytest
from django.db import OperationalError, connection

from agents_memory.common.database.base import is_behind_pooler
from agents_memory.common.database.locks import long_lock
from agents_memory.doctor import database as doctor
from agents_memory.search import vector_index
from agents_memory.search.embedders import DEFAULT_MODEL
from agents_memory.tenancy.credentials import create_key
from agents_memory.transfer import backup
from agents_memory.transfer.exporting.folder import exporting_to
from tests.db.site import run_command
from tests.pgbouncer import pgbouncer
from tests.postgres import connected_to
from tests.support import EVERY_SCOPE, chat, ok

PUPPY = "Our puppy chewed the sofa again."
AS_SUPABASE = """
    CREATE SCHEMA extensions;
    CREATE EXTENSION vector SCHEMA extensions;
    CREATE EXTENSION pg_trgm SCHEMA extensions;
    GRANT USAGE ON SCHEMA extensions TO tenant;
    ALTER DEFAULT PRIVILEGES FOR ROLE tenant IN SCHEMA public
        GRANT ALL ON TABLES TO anon, authenticated, service_role;
    ALTER DATABASE hosted SET statement_timeout = '2min';
    SET ROLE tenant;
    CREATE TABLE their_own ();
    RESET ROLE;
"""
# As if each of these took longer than the limit.
EVERY_BUILD_IS_SLOW = """
    CREATE FUNCTION time_out() RETURNS event_trigger LANGUAGE plpgsql AS $$ BEGIN
        IF current_setting('statement_timeout') <> '0' THEN RAISE query_canceled; END IF;
    END $$;
    CREATE EVENT TRIGGER slow ON ddl_command_start WHEN TAG IN ('CREATE INDEX')
        EXECUTE FUNCTION time_out();
"""
READ_BY_ANON = """
    SELECT relname FROM pg_class WHERE relnamespace = 'public'::regnamespace
        AND relkind <> 'S' AND has_table_privilege('anon', oid, 'SELECT, INSERT, UPDATE, DELETE')
"""


def values(query):
    with connection.cursor() as cursor:
        cursor.execute(query)
        return [value for (value,) in cursor.fetchall()] if cursor.description else None


def hnsw_indexes():
    return values("SELECT count(*) FROM pg_indexes WHERE indexdef ~ 'hnsw'")[0]


@pytest.fixture
def index_any_size(monkeypatch):
    monkeypatch.setattr(vector_index, "MOST_SCANNED", 0)
    monkeypatch.setattr(vector_index, "_timed_out", set())
    yield
    vector_index.drop_indexes()


def test_it_works_behind_transaction_pooling(
    api, database_url, integration, index_any_size, tmp_path
):
    assert not is_behind_pooler(connection.connection)
    with pgbouncer(database_url) as pooled, connected_to(pooled):
        for key in ("t", "u"):
            api.append(key, chat("I live in Leeds.", "Noted.", PUPPY), user="mei")
        api.wait_until_idle()
        assert api.found("dog damaging furniture")[0] == PUPPY
        assert "Leeds" in str(api.recall("where do I live?", user="mei")["hits"])
        assert len(ok(api.get("users/mei/export"))["threads"]) == 2
        ok(api.delete(f"facts/{api.items('facts')[0]['id']}"))

        with long_lock(vector_index.BUILD_LOCK, wait=True):
            vector_index.build_indexes(DEFAULT_MODEL)
            assert hnsw_indexes() == 0
        vector_index.build_indexes(DEFAULT_MODEL)
        assert hnsw_indexes() == 1

        assert "2 conversations" in run_command(
            "export", tmp_path / "a", "--integration", integration
        )
        run_command("backup", tmp_path / "backup.zip")
        ok(api.delete("threads/u"))
        run_command("restore", tmp_path / "backup.zip")
        assert (len(api.turns("t")), len(api.items("threads"))) == (3, 1)
        assert [finding.verdict for finding in doctor.pooler()] == ["ok"]


@pytest.fixture
def hosted(database_url):
    """Its address, for a user who owns it and is no superuser."""
    url = urlsplit(database_url)
    with psycopg.connect(database_url, autocommit=True) as server:
        server.execute("CREATE ROLE anon; CREATE ROLE authenticated; CREATE ROLE service_role")
        server.execute("CREATE ROLE tenant LOGIN PASSWORD 'secret'")
        server.execute("CREATE DATABASE hosted OWNER tenant")
    with psycopg.connect(database_url, dbname="hosted") as database:
        database.execute(AS_SUPABASE + EVERY_BUILD_IS_SLOW)
    return f"postgresql://tenant:secret@{url.hostname}:{url.port}/hosted"


def test_it_works_on_supabase_and_its_data_api_reaches_nothing(
    site, hosted, index_any_size, tmp_path, monkeypatch
):
    """One story, because the migrations take seconds."""
    with connected_to(hosted):
        assert [finding.part for finding in doctor.hosting()] == ["Extensions"]
        run_command("listkeys")
        assert values(READ_BY_ANON) == ["their_own"]
        values("GRANT ALL ON agent_turns TO anon")  # as an earlier release left it
        assert [finding.part for finding in doctor.hosting()] == ["Privileges"]
        run_command("listkeys")
        assert (values(READ_BY_ANON), list(doctor.hosting())) == (["their_own"], [])

        limits, columns = [], backup._columns
        monkeypatch.setattr(
            backup, "_columns", lambda: limits.extend(values("SHOW statement_timeout")) or columns()
        )
        run_command("backup", tmp_path / "backup.zip")
        run_command("restore", tmp_path / "backup.zip")
        with exporting_to(tmp_path / "export"):
            assert {*limits, *values("SHOW statement_timeout")} == {"0"}

    with pgbouncer(hosted) as pooled, connected_to(pooled):
        api = site.client(create_key(integration="own", scopes=EVERY_SCOPE))
        api.configure(long_term=False)
        api.append("t", chat(PUPPY))
        api.wait_for_vectors()
        assert api.found("dog damaging furniture")[0] == PUPPY
        with pytest.raises(OperationalError):
            vector_index.build_indexes(DEFAULT_MODEL)
        vector_index.build_indexes(DEFAULT_MODEL)  # it is not tried again
        (finding,) = doctor.pooler()
        assert "given up after 2min" in finding.seen

    vector_index._timed_out.clear()
    with connected_to(hosted):
        vector_index.build_indexes(DEFAULT_MODEL)
        assert (hnsw_indexes(), values("SHOW statement_timeout")) == (1, ["2min"])


@pytest.mark.parametrize(("version", "is_parallel"), [((0, 8, 1), False), ((0, 8, 2), True)])
def test_an_index_is_built_in_parallel_only_where_that_is_safe(
    api, undistilled, database_url, index_any_size, monkeypatch, version, is_parallel
):
    monkeypatch.setattr(vector_index, "pgvector_version", lambda: version)
    api.append("t", chat(PUPPY))
    api.wait_for_vectors()
    with connected_to(database_url):  # so that these settings go with their connection
        values("SET min_parallel_table_scan_size = 0; SET client_min_messages = debug1")
        said = []
        connection.connection.add_notice_handler(lambda notice: said.append(notice.message_primary))
        vector_index.build_indexes(DEFAULT_MODEL)
    assert (hnsw_indexes(), "parallel workers" in str(said)) == (1, is_parallel)
    assert values("SELECT reloptions FROM pg_class WHERE relname = 'search_embeddings'") == [None]
