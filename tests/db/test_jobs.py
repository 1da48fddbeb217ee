import threading
import time
from dataclasses import replace
from datetime import timedelta
from types import SimpleNamespace

import pytest
from django.apps import apps
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from agents_memory import tasks
from agents_memory.common.problems import WorkFailed
from agents_memory.jobs import runner
from agents_memory.jobs.batch import MOST_ATTEMPTS, Batch
from agents_memory.jobs.heartbeats import SILENCE, save_heartbeats
from agents_memory.jobs.runner import Bypass, Runner
from agents_memory.jobs.worker import Worker
from agents_memory.models import Distillation, Heartbeat, IndexJob, Job, Turn
from agents_memory.pipeline.queues import QUEUES
from agents_memory.tenancy.credentials import create_key
from memory_console import scheduler
from tests.support import chat, eventually, ok


def test_every_table_of_jobs_has_a_queue():
    tables = {model for model in apps.get_models() if issubclass(model, Job)}
    assert tables == {queue.table for queue in QUEUES.values()}


def test_the_scheduler_names_tasks_and_queues_that_exist():
    for entry in scheduler.app.conf.beat_schedule.values():
        assert getattr(tasks, entry["task"].rpartition(".")[2]).name == entry["task"]
        assert entry["options"]["queue"] in QUEUES


def test_a_row_that_fails_in_an_outage_is_shown_and_gets_three_later_rounds(api):
    api.say("t", "Hello.")
    turn = Turn.objects.get(seq=1)
    row = Distillation.objects.create(integration=turn.integration, turn=turn, at=turn.at)
    outcomes = []
    for _ in range(4):
        with Batch(Distillation, {row.pk: MOST_ATTEMPTS}, lease_seconds=1).attempting(row.pk):
            raise WorkFailed("The LLM did not answer in time.", pause=1)
        row.refresh_from_db()
        outcomes.append((row.failed_with, row.retry_at is not None))
    assert outcomes == [("local", True)] * 3 + [("local", False)]


def test_a_worker_reports_a_backlog_while_its_batches_are_full(api):
    for thread in "abc":
        ok(api.post(f"threads/{thread}/turns", json={"turns": chat("Hello.")}), 201)
    reports = []
    queue = replace(QUEUES[IndexJob.QUEUE], batch_size=2)
    worker = Runner(queue, on_change=lambda: reports.append(worker.heartbeat().has_backlog))
    while worker.run_for_a_while():
        pass
    assert reports == [True, False]


@pytest.mark.parametrize(("age", "gives_way"), [(timedelta(0), True), (2 * SILENCE, False)])
def test_distillation_gives_way_to_the_backlog_of_any_live_worker(monkeypatch, age, gives_way):
    save_heartbeats([Heartbeat(queue="embedding", seen_at=timezone.now() - age, has_backlog=True)])
    waits = []

    def backlog_clears(seconds):
        waits.append(seconds)
        Heartbeat.objects.update(has_backlog=False)

    # The runner's own, since other threads sleep too.
    clock = SimpleNamespace(monotonic=time.monotonic, sleep=backlog_clears)
    monkeypatch.setattr(runner, "time", clock)
    Runner(QUEUES["distillation"]).run_for_a_while()
    assert (runner.GIVE_WAY_POLL_SECONDS in waits) == gives_way


def test_other_integrations_work_goes_round_a_long_batch(api, site, monkeypatch):
    monkeypatch.setattr(runner, "HELD_UP_SECONDS", 0)
    other = site.client(create_key(integration="other", scopes=["write"]))
    served = []

    def write(client):
        ok(client.post("threads/t/turns", json={"turns": chat("Hello.")}), 201)

    def process(batch):
        served.append(batch.jobs.get().integration.name)
        batch.jobs.delete()
        if len(served) == 1:
            write(api)
            write(other)
            bypass.run_for_a_while()
            served.append("the long batch ends")

    main = Runner(replace(QUEUES[IndexJob.QUEUE], process=process))
    bypass = Bypass(main)
    write(api)
    assert not bypass.run_for_a_while()
    assert served == []
    main.run_for_a_while()
    assert served == [served[0], "other", "the long batch ends", served[0]]


def test_retention_with_nothing_to_do_asks_no_more_for_many_agents(api):
    def queries():
        with CaptureQueriesContext(connection) as captured:
            tasks.apply_retention()
        return len(captured)

    without = queries()
    for agent in "abc":
        api.configure(agent, retention_days=30)
    assert queries() == without


def test_a_worker_finds_work_that_no_message_told_it_of(api):
    ok(api.post("threads/t/turns", json={"turns": chat("Hello.")}), 201)
    queue, looked = QUEUES[IndexJob.QUEUE], threading.Event()
    IndexJob.objects.update(retry_at=timezone.now() + timedelta(hours=1))
    worker = Worker([replace(queue, prepare=looked.set)])
    worker.start()
    try:
        assert looked.wait(30)
        IndexJob.objects.update(retry_at=None)
        eventually(lambda: not IndexJob.objects.exists())
    finally:
        worker.stop()
