"""What each recall gave is logged as references, and leaves with what it refers to."""

from datetime import timedelta

import pytest
from django.db import connection, transaction
from django.utils import timezone

from agents_memory.models import Integration, LoggedRecall
from agents_memory.privacy.retention import remove_expired
from agents_memory.tenancy.tombstones import lock_person
from tests.support import chat, in_another_thread, ok, tables_holding


def texts(hits):
    return [hit["text"] for hit in hits]


def test_an_entry_reads_as_the_recall_did(api):
    api.append(
        "old", chat("I keep bees.", "Do they swarm in May?", "The hive is blue."), user="mei"
    )
    ok(api.put("core?user=mei", json={"sections": {"profile": "Mei"}}))
    api.wait_until_idle()
    recalled = api.recall("bees in a hive", thread="new")
    (entry,) = api.items("recalls", thread="new")
    assert (entry["query"], entry["user"], entry["degraded"]) == ("bees in a hive", "mei", False)
    assert entry["tokens"] == recalled["tokens"]
    assert [core["version"] for core in entry["core"]] == [1]
    shared = ("kind", "text", "score", "thread", "seq", "fact_id")
    logged, given = (
        [[hit[name] for name in shared] for hit in each["hits"]] for each in (entry, recalled)
    )
    assert logged == given
    assert {"fact", "turn"} <= {hit["kind"] for hit in entry["hits"]}


def test_what_the_budget_cut_is_logged_too(api):
    for number in range(12):
        api.remember(f"Has locker {number} at the depot.", user="mei")
    api.recall("locker", max_tokens=120)
    (entry,) = api.items("recalls", user="mei")
    assert entry["hits"]
    assert sorted(texts(entry["hits"] + entry["over_budget"])) == sorted(api.facts())


def test_an_agents_very_first_recall_is_logged_and_creates_no_agent(api):
    api.recall("Hello there, shop", thread="t")
    assert api.items("../../agents") == []
    assert [entry["thread"] for entry in api.items("recalls")] == ["t"]
    assert ok(api.delete("../../users/mei"))["removed"]["recalls"] == 1
    assert tables_holding("shop") == set()


@pytest.mark.parametrize("removal", ["forget", "erase"])
def test_what_is_removed_loses_its_text_and_the_entry_stays(api, removal):
    said = "I take quetiapine at night, and it makes mornings in the workshop rather slow."
    api.recall(said)
    api.say("old", said)
    api.wait_until_idle()
    api.recall("sleep and mornings", thread="other")
    fact = api.items("facts")[-1]
    ok(api.delete(f"facts/{fact['id']}" if removal == "forget" else "threads/old"))
    latest, first = api.items("recalls")
    assert {(hit["text"], hit["erased"]) for hit in latest["hits"]} == {(None, True)}
    assert (latest["query"], first["query"]) == ("sleep and mornings", None)
    assert "recall_log" not in tables_holding("quetiapine")


def test_an_entry_goes_with_its_own_thread_or_person(api):
    api.recall("asked before they had a name", user=None, thread="anonymous")
    for key in ("anonymous", "t"):
        api.append(key, chat("Hi"), user="mei")
    api.recall("in t", thread="t")
    api.recall("of ann", user="ann")
    assert len(ok(api.get("users/mei/export"))["recalls"]) == 2
    assert ok(api.delete("threads/t"))["removed"]["recalls"] == 1
    assert ok(api.delete("users/mei"))["removed"]["recalls"] == 1
    api.recall("a late one")
    api.recall("another late one", user=None, thread="t")
    assert [entry["query"] for entry in api.items("recalls")] == ["of ann"]


def test_nothing_is_logged_under_a_person_whose_erasure_is_under_way(api, integration):
    with transaction.atomic():
        lock_person(Integration.objects.get(name=integration), "mei", to_erase=True)
        in_another_thread(lambda: api.recall("anything"))
    assert api.items("recalls") == []


def test_a_log_that_fails_fails_no_recall_and_tells_no_query(api, caplog):
    with connection.cursor() as cursor:
        cursor.execute("ALTER TABLE recall_log ADD CONSTRAINT refuses CHECK (false)")
    try:
        assert api.recall("a private matter")["hits"] == []
    finally:
        with connection.cursor() as cursor:
            cursor.execute("ALTER TABLE recall_log DROP CONSTRAINT refuses")
    assert "could not be logged" in caplog.text
    assert "private" not in caplog.text


def test_the_setting_bounds_the_log(api):
    api.recall("old")
    LoggedRecall.objects.update(at=timezone.now() - timedelta(days=10))
    api.recall("new")
    api.configure(recall_log_days=7)
    assert [entry["query"] for entry in api.items("recalls")] == ["new"]
    LoggedRecall.objects.update(expires_at=timezone.now())
    remove_expired()
    api.configure(recall_log_days=0)
    api.recall("not logged")
    assert not LoggedRecall.objects.exists()


def test_a_pinned_key_reads_only_its_own_entries_and_sources(api, client_for):
    api.append("t", chat("The kiln is in the shed."), user="mei", project="other")
    api.recall("kiln", project="p")
    api.recall("of ann", user="ann")
    assert [entry["query"] for entry in client_for(user="ann").items("recalls")] == ["of ann"]
    (entry,) = client_for(project="p").items("recalls")
    assert texts(entry["hits"]) == [None]


def test_a_query_that_has_a_forgotten_facts_words_goes_with_it(api):
    fact = api.remember("Takes quetiapine.", user="mei")
    for query in ("who takes Quetiapine here?", "who takes sugar?"):
        api.recall(query)
    ok(api.delete(f"facts/{fact['id']}"))
    assert [entry["query"] for entry in api.items("recalls")] == ["who takes sugar?", None]
