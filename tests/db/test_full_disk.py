"""Postgres refuses to add rows, as it does when it cannot extend a file."""

from contextlib import contextmanager

from django.db import connection

from agents_memory.jobs.batch import MOST_ATTEMPTS, Backoff
from agents_memory.jobs.runner import Runner
from agents_memory.models import IndexJob
from agents_memory.pipeline.queues import QUEUES
from tests.support import assert_problem, chat, ok


@contextmanager
def no_room_in(table):
    with connection.cursor() as cursor:
        cursor.execute(
            "CREATE FUNCTION no_room() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE disk_full; "
            f"END'; CREATE TRIGGER no_room BEFORE INSERT ON {table} EXECUTE FUNCTION no_room()"
        )
    try:
        yield
    finally:
        with connection.cursor() as cursor:
            cursor.execute("DROP FUNCTION no_room CASCADE")


def test_a_write_is_refused_with_the_cause(api):
    with no_room_in("agent_turns"):
        assert_problem(api.post_turns("t", chat("Hello.")), 503, "disk is full")


def test_a_job_waits_with_the_cause_and_loses_no_try(api, monkeypatch):
    monkeypatch.setattr(Backoff, "is_paused", False)
    ok(api.post("threads/t/turns", json={"user": "mei", "turns": chat("I like tea.")}), 201)
    runner = Runner(QUEUES[IndexJob.QUEUE])
    with no_room_in("search_passages"):
        for _ in range(MOST_ATTEMPTS + 1):
            runner.run_for_a_while()
        assert "disk is full" in runner.heartbeat().problem
        assert api.recall("tea", user="mei")["degraded"] is True
    runner.run_for_a_while()
    assert not IndexJob.objects.exists()
    assert runner.heartbeat().problem is None
