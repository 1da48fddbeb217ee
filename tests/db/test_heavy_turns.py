"""Indexing that would take longer than a recall may wait."""

import threading

import psycopg

from agents_memory.jobs.runner import Runner
from agents_memory.models import IndexJob, Passage
from agents_memory.pipeline.queues import QUEUES
from agents_memory.search import indexing, portions, query_vector
from tests.support import chat, ok

CHINESE = "我住在北京，喜欢喝茶。" * 30_000


def post(api, thread, *texts):
    """Leaves the indexing to be done."""
    ok(api.post(f"threads/{thread}/turns", json={"user": "mei", "turns": chat(*texts)}), 201)


def test_recall_leaves_a_huge_turn_to_the_worker_and_finds_the_rest(api):
    post(api, "t", "My bicycle is green.", CHINESE, "My bicycle has a bell.")
    recalled = api.recall("bicycle", user="mei")
    assert recalled["degraded"] is True
    assert {hit["seq"] for hit in recalled["hits"]} == {1, 3}
    assert list(IndexJob.objects.values_list("first_seq", "last_seq")) == [(2, 2)]


def test_recall_does_not_wait_for_a_thread_that_a_worker_holds(api, database_url, settings):
    settings.MEMORY_RECALL_DEADLINE = 100
    post(api, "t", "My bicycle is green.")
    with psycopg.connect(database_url) as worker:
        worker.execute("SELECT FROM agent_threads FOR NO KEY UPDATE")
        assert api.recall("bicycle", user="mei")["degraded"] is True


def test_a_heavy_append_is_indexed_in_portions_and_each_turn_once(api, monkeypatch):
    for module in (indexing, portions):
        monkeypatch.setattr(module, "PORTION_WEIGHT", 3 * portions.TURN_WEIGHT)
    post(api, "t", *(f"Note {n}." for n in range(9)))
    sizes, store = [], indexing.store_passages
    monkeypatch.setattr(indexing, "store_passages", lambda p: (sizes.append(len(p)), store(p)))
    while Runner(QUEUES[IndexJob.QUEUE]).run_for_a_while():
        pass
    assert sizes == [2, 2, 2, 2, 1]
    assert sorted(Passage.objects.values_list("seq", flat=True)) == list(range(1, 10))


def test_a_recall_does_not_wait_for_a_busy_embedder(api, settings):
    api.append("t", chat("My bicycle is green."), user="mei")
    api.wait_until_idle()
    settings.MEMORY_RECALL_DEADLINE, is_free = 50, threading.Event()
    for _ in range(query_vector.THREADS):
        query_vector._threads.submit(is_free.wait, 60)
    recalled = api.recall("bicycle")
    is_free.set()
    assert recalled["degraded"] is True
    assert "bicycle is green" in recalled["prompt"]
