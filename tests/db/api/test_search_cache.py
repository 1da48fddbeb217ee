"""Search keeps passages in memory, and must answer as if it did not."""

import gc
import random
from datetime import timedelta

import pytest
from django.utils import timezone

from agents_memory.models import Fact, PassageChange, Thread
from agents_memory.search import snapshots
from agents_memory.search.changes import Owners, merge_changes
from agents_memory.search.postings import Postings
from tests.support import chat, eventually, ok

THINGS = ["kayak", "violin", "allotment", "telescope", "tandem"]
PEOPLE = ["mei", "ann"]


@pytest.fixture(autouse=True)
def empty_cache():
    snapshots._entries().clear()


def is_in_memory(term):
    gc.collect()
    return any(term in each for each in gc.get_objects() if type(each) is Postings)


@pytest.mark.usefixtures("undistilled")
def test_an_erased_word_is_unseen_at_once_and_then_leaves_memory(api):
    api.append("kept", chat("The invoice is overdue."), user="mei")
    api.append("gone", chat("I keep a quokka."), user="mei")
    assert api.found("quokka", user="mei") == api.found("quokka") == ["I keep a quokka."]
    assert api.delete("threads/gone").status_code < 300
    assert api.found("quokka", user="mei") == []
    assert is_in_memory("quokka")  # in the whole agent's snapshot, which nobody has used since
    snapshots.refresh_all()
    assert not is_in_memory("quokka")


@pytest.mark.usefixtures("undistilled")
def test_an_erased_persons_id_leaves_memory(api):
    api.append("t", chat("I keep a quokka."), user="mei")
    assert api.found("quokka", user="mei")
    Thread.objects.all().delete()
    snapshots.refresh_all()
    assert "mei" not in repr(list(snapshots._entries()))


@pytest.mark.usefixtures("undistilled")
def test_a_version_moves_with_its_own_person_alone_and_survives_merging(api):
    api.append("a", chat("Hello."), user="mei")
    api.wait_until_idle()
    hers = Owners(Thread.objects.get().integration_id, ("mei",))
    before = hers.version()
    api.append("b", chat("Hello."), user="ann")
    api.wait_until_idle()
    merge_changes()
    assert not PassageChange.objects.filter(is_merged=False).exists()
    assert hers.version() == before
    api.append("a", chat("Again."), user="mei")
    api.wait_until_idle()
    assert hers.version() != before


@pytest.mark.usefixtures("undistilled")
def test_a_corpus_too_large_for_the_cache_is_still_searched(api, monkeypatch):
    monkeypatch.setattr(snapshots, "MOST_KEPT", 2)
    api.append("t", chat("One kayak.", "Two violins.", "Three tandems."), user="mei")
    for _ in range(2):
        assert api.found("violins", user="mei") == ["Two violins."]


def test_after_any_change_the_answers_are_those_of_a_fresh_read(api, client_for, settings):
    api.configure(scope="agent")
    pinned, choose = client_for(user="mei"), random.Random(1).choice

    def answers(thing):
        query = f"what about my {thing}?"
        asked = [api.search(query), pinned.search(query), api.search(query, user="ann")]
        asked += [api.recall(query), pinned.recall(query), api.recall(query, user="ann")]
        return [
            sorted((hit["text"], round(hit["score"], 2)) for hit in each["hits"]) for each in asked
        ]

    def say(thing, number):
        user = choose(PEOPLE)
        api.append(f"t{number}", chat(f"I own a {thing}.", f"A fine {thing}."), user=user)

    def rename(thing, _):
        api.remember(f"Wants a {thing}.", user="mei", name="wish")

    def forget(*_):
        ok(api.delete(f"facts/{min(api.items('facts'), key=lambda fact: fact['text'])['id']}"))

    def reject(*_):
        api.mark(min(api.facts()), "reject")

    def erase(*_):
        assert api.delete(api.thread(api.items("threads")[0]["thread"])).status_code < 300

    def link(*_):
        assert api.link("mei", "ann").status_code < 300

    steps = [say, say, rename, say, rename, forget, say, reject, erase, link, say]
    for number, step in enumerate(steps):
        thing = THINGS[number % len(THINGS)]
        step(thing, number)
        api.wait_until_idle()
        kept = answers(thing)
        settings.MEMORY_SEARCH_CACHE, size = 0, settings.MEMORY_SEARCH_CACHE
        assert kept == answers(thing), step.__name__
        settings.MEMORY_SEARCH_CACHE = size


@pytest.mark.usefixtures("undistilled")
def test_a_large_corpus_is_loaded_in_the_background_and_searched_meanwhile(api, monkeypatch):
    monkeypatch.setattr(snapshots, "MOST_READ_ONCE", 2)
    api.append("t", chat("One kayak.", "Two violins.", "Three tandems."), user="mei")
    assert api.found("violins", user="mei") == ["Two violins."]
    assert not is_in_memory("tandem")
    snapshots.refresh_all()
    api.append("t", chat("Four oboes."), user="mei")
    assert api.found("oboes", user="mei") == ["Four oboes."]
    assert is_in_memory("tandem")


def test_a_fact_stops_being_found_when_it_expires_though_nothing_was_written(api):
    api.remember("Has a hired kayak.", user="mei")
    api.wait_until_idle()
    Fact.objects.update(expires_at=timezone.now() + timedelta(seconds=1))
    assert api.found("kayak", user="mei")
    assert "kayak" in api.recall("violin")["prompt"]
    eventually(lambda: not Fact.objects.current().exists())
    assert not api.found("kayak", user="mei")
    assert "kayak" not in api.recall("violin")["prompt"]


@pytest.mark.usefixtures("undistilled")
def test_a_new_speakers_name_counts_in_the_next_search(api):
    api.append("t", chat("I sail a dinghy.", speaker="Ann"), user="mei")
    assert api.found("dinghy", user="mei")
    api.append("t", chat("I sail a ketch.", speaker="Noor"), user="mei")
    api.wait_until_idle()
    kept = api.search("What does Noor sail?", user="mei")["hits"]
    assert kept[0]["text"] == "I sail a ketch."
    assert kept == api.search("What does Noor sail?", user="mei")["hits"]
