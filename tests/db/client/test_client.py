import asyncio
import logging
from datetime import UTC, datetime

import pytest

from memory_console_client import AsyncMemory, Memory, MemoryConsoleError, Refused, Unavailable
from tests.support import chat, eventually

SECRET = "my passport is in the freezer"


def test_the_async_client_has_the_same_calls_and_outlives_a_loop(connect):
    memory = connect(AsyncMemory)
    asyncio.run(memory.remember("Keeps bees.", user="mei"))
    assert "Keeps bees." in asyncio.run(memory.recall("bees", user="mei")).prompt
    assert {n for n in dir(Memory) if n[0] != "_"} == {n for n in dir(AsyncMemory) if n[0] != "_"}


def test_a_link_is_queued_before_the_turns_that_need_it(memory, transcript):
    memory.record("t", chat("Hello.", metadata={"channel": "web"}), user="visitor")
    memory.link_alias("mei", "visitor")
    memory.record("t", chat("Hello again."), user="mei")
    assert memory.flush()
    assert transcript("t") == ["Hello.", "Hello again."]
    found = memory.search("hello", user="mei", metadata={"channel": "web"})
    assert [hit.text for hit in found] == ["Hello."]
    memory.unlink_alias("visitor")
    assert memory.flush()
    assert memory.search("hello", user="mei") == []


def test_more_turns_than_a_request_holds_are_split(memory, transcript):
    memory.record("t", [{"role": "system", "content": "Skipped."}] * 1000 + chat("Last."))
    assert memory.flush()
    assert transcript("t") == ["Last."]


def test_reads_give_up_and_removals_raise_however_the_server_fails(connect, relay):
    memory, strict = connect(deadline=0.05, timeout=0.05), connect(deadline=0.05, strict=True)
    for relay.mode in ("down", "hang", "drip", "html"):
        assert (memory.recall("bees", user="mei").prompt, memory.search("bees")) == ("", [])
        assert memory.context("t").degraded
        with pytest.raises(Unavailable):
            strict.recall("bees", user="mei")
        with pytest.raises(Unavailable):
            memory.erase_user("mei")
    relay.mode = "down"
    assert memory.working_memory("t").degraded
    with pytest.raises(Unavailable):
        strict.record("t", chat("Hello."))
    with pytest.raises(Unavailable):
        memory.forget("0" * 32)


def test_queued_writes_are_stored_once_in_order_with_their_times(memory, relay, api):
    relay.mode = "deaf"
    turns = chat("One.")
    memory.record("t", turns, user="mei")
    turns[0]["text"] = "Changed afterwards."
    eventually(lambda: relay.unanswered)
    relay.mode = "down"
    for text in ("Two.", "Three."):
        memory.record("t", chat(text))
        memory.save_working_memory("t", [text])
    assert memory.working_memory("t").json() == ["Three."]
    assert not memory.flush(0)

    recovered, relay.mode = datetime.now(UTC), "up"
    assert memory.flush()
    assert [turn["text"] for turn in api.turns("t")] == ["One.", "Two.", "Three."]
    assert all(datetime.fromisoformat(turn["at"]) < recovered for turn in api.turns("t"))
    assert api.get_memory("t").json() == ["Three."]


def test_what_is_refused_is_logged_without_text_and_blocks_nothing(memory, transcript, caplog, key):
    caplog.set_level(logging.DEBUG)
    memory.record("t", chat("Mine."), user="mei")
    memory.record("t", chat(SECRET), user="someone else")
    memory.record("t/turns", chat(SECRET))
    memory.record("t", SECRET)
    memory.record("t", chat("Still mine."))
    assert not memory.flush()
    assert transcript("t") == ["Mine.", "Still mine."]
    assert caplog.text.count("Dropped turns") == 3
    assert "HTTP 409 on user" in caplog.text
    assert "freezer" not in caplog.text
    assert key not in caplog.text


def test_a_refused_turn_costs_no_other(memory, transcript, caplog):
    memory.record("t", chat("As first said.", id="m1"))
    circular = {"role": "user"}
    circular["content"] = circular
    bad = [
        *chat(SECRET, id="m1"),
        *chat(SECRET, at="yesterday"),
        *chat(SECRET, metadata={"score": float("nan")}),
        *chat("x" * (2**20 + 1)),
        circular,
        SECRET,
    ]
    good = [f"Kept {number}." for number in range(len(bad))]
    memory.record("t", [turn for pair in zip(chat(*good), bad, strict=True) for turn in pair])
    assert not memory.flush()
    assert transcript("t") == ["As first said.", *good]
    assert "HTTP 409 on turns[1].id (6 of 12 refused, the rest saved)" in caplog.text
    assert "freezer" not in caplog.text


def test_a_strict_client_saves_the_other_turns_and_then_raises(connect, transcript):
    strict = connect(strict=True)
    skipped = [{"role": "system", "content": "Skipped."}] * 998
    with pytest.raises(Refused, match=r"turns\[1\].id: turn 1 has this id") as refusal:
        strict.record("t", [*chat("One.", "Other.", id="m1"), *skipped, *chat("Last.")])
    assert (refusal.value.status, refusal.value.field) == (409, "turns[1].id")
    assert transcript("t") == ["One.", "Last."]


def test_nothing_sent_with_an_erased_turn_comes_back(memory, api):
    memory.record("t", chat(SECRET, id="m1"))
    assert memory.flush()
    memory.erase_thread("t")
    memory.record("t", [*chat(SECRET, id="m1"), *chat("Its reply, which has no id.")])
    assert not memory.flush()
    assert api.items("threads") == []


def test_turns_with_placeholder_ids_are_stored_once_when_retried(memory, relay, transcript):
    relay.mode = "deaf"
    memory.record("t", [*chat("yes", "Good.", id="__fake_id__"), *chat("yes", "Fine.", id="")])
    eventually(lambda: relay.unanswered)
    relay.mode = "up"
    assert memory.flush()
    assert transcript("t") == ["yes", "Good.", "yes", "Fine."]


def test_a_write_that_keeps_breaking_the_server_is_given_up(connect, relay, caplog):
    memory, relay.mode = connect(timeout=0.1), "broken"
    memory.record("t", chat("Hello."))
    eventually(lambda: memory.flush(0.1))
    assert "of thread 't': HTTP 500" in caplog.text


def test_the_queue_is_bounded_in_count_and_bytes(connect, relay, transcript, caplog):
    memory, relay.mode = connect(queue_size=3, queue_bytes=2000), "down"
    for version in range(5):  # each replaces the last
        memory.save_working_memory("t", [version])
    for text in ("One.", "long " * 500, "Two.", "Three."):
        memory.record("t", chat(text))
    relay.mode = "up"
    assert not memory.flush()
    assert transcript("t") == ["One.", "Two."]
    assert memory.working_memory("t").json() == [4]
    assert caplog.text.count("the queue is full") == 2


def test_an_erasure_is_not_undone_by_queued_writes(memory, relay, api, undistilled):
    relay.mode = "hang"
    memory.record("kept", chat("Hello."), user="bo")
    memory.record("erased", chat(SECRET))
    memory.record("hers", chat(SECRET), user=7)
    memory.save_working_memory("hers", [SECRET])
    memory.remember(SECRET, user="7")
    relay.mode = "down"
    with pytest.raises(Unavailable):
        memory.erase_user("7")
    relay.mode = "up"
    assert memory.erase_thread("erased").done
    assert memory.flush()
    assert [thread["thread"] for thread in api.items("threads")] == ["kept"]
    assert api.facts() == []


def test_a_forgotten_fact_is_not_restated_from_the_queue(memory, relay, api):
    fact, relay.mode = api.remember("Keeps bees.", user="mei"), "down"
    memory.remember("Keeps bees.", user="mei")
    relay.mode = "up"
    memory.forget(fact["id"])
    assert memory.flush()
    assert api.facts() == []


def test_a_removal_that_did_not_happen_raises(memory, connect, client_for, api):
    api.put_memory("t", json=["kept"])
    unable = client_for(scopes=["read", "write"]).headers["Authorization"].split()[1]
    with pytest.raises(Refused, match="403"):
        connect(key=unable).erase_thread("t")
    for thread in ("t/working-memory", "..", "", "never written"):
        with pytest.raises(MemoryConsoleError):
            memory.erase_thread(thread)
    assert api.get_memory("t").json() == ["kept"]
