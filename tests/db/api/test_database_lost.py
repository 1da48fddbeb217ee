"""Postgres ends the request's connection, at points throughout each route."""

import json
from itertools import count

import psycopg
from django.db import connection
from django.test import Client

from tests.routes import operations, real_values
from tests.support import chat

BODIES = {
    "turns": {"turns": chat("Hello.", "Hello.")},
    "facts": {"text": "Likes jam.", "user": "mei"},
    "core": {"sections": {"persona": "Be brief."}},
    "search": {"query": "tea"},
    "recall": {"query": "tea", "user": "mei"},
    "aliases": {"user": "ann", "alias": "visitor"},
}
QUERIES = {
    "retention": "?days=1",
    "working-memory-versions": "?thread=t",
    "aliases": "?alias=visitor",
}


class Cut:
    """Ends the connection just before the query with this number."""

    def __init__(self, admin, at):
        self.admin, self.left = admin, at

    def __call__(self, execute, *query):
        self.left -= 1
        if self.left == 0:
            backend = connection.connection.info.backend_pid
            self.admin.execute("SELECT pg_terminate_backend(%s)", [backend])
        return execute(*query)


def test_every_route_answers_503_wherever_it_loses_the_database(api, database_url):
    values = real_values(api)
    api.wait_until_idle()
    headers = {"Authorization": api.headers["Authorization"], "Host": "localhost"}
    client = Client(headers=headers, raise_request_exception=False)
    with psycopg.connect(database_url, autocommit=True) as admin:
        for method, path in [("GET", "/healthz"), *operations(api)]:
            ending = path.rpartition("/")[2]
            body = json.dumps(BODIES.get(ending, {}))
            address = path.format(**values) + QUERIES.get(ending, "")
            for at in (2**n for n in count()):
                cut = Cut(admin, at)
                with connection.execute_wrapper(cut):
                    answer = client.generic(method, address, body, "application/json")
                connection.close()  # as the end of a real request does
                if cut.left > 0:
                    break
                if ending == "recall" and answer.status_code == 200:  # only its log was lost
                    break
                assert answer.status_code == 503, (method, path, at)
                assert answer["Retry-After"]
                kind = "json" if "/otel/" in path else "problem+json"
                assert answer["Content-Type"] == f"application/{kind}"
            assert answer.status_code < 300 or "receipts" in path, (method, path)
    assert api.get("threads").status_code == 200


def test_a_connection_that_was_ended_while_idle_is_replaced_unseen(api, database_url):
    assert api.get("threads").status_code == 200
    ending = """
        SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity
        WHERE datname = current_database() AND pid <> pg_backend_pid()
    """
    with psycopg.connect(database_url, autocommit=True) as admin:
        assert admin.execute(ending).rowcount
    assert api.get("threads").status_code == 200
