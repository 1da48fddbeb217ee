""" "This is wrong" and "Still true"."""

import pytest

from agents_memory.facts.distillation import distil_history_again
from agents_memory.models import Agent, AuditEntry, Statement
from tests.db.site import run_command
from tests.support import assert_problem, ok

LUND, AARHUS = "I live in Lund.", "I moved to Aarhus."


@pytest.fixture(params=["distilled", "written"])
def moved(request, api):
    """A way to state a home, which has stated two."""

    def state(text):
        if request.param == "written":
            api.remember(text, user="mei", name="home")
        else:
            api.say(text, text)

    state(LUND)
    state(AARHUS)
    return state


def statuses(api):
    return [(fact["text"], fact["status"]) for fact in api.items("facts", status="all")]


def recalled_facts(api):
    return [hit["text"] for hit in api.recall("where do I live?")["hits"] if hit["fact_id"]]


def test_a_wrong_fact_leaves_recall_and_what_it_replaced_comes_back(api, moved):
    before = api.items("facts", status="all")
    rejected = api.mark(AARHUS, "reject")
    assert (rejected["id"], rejected["status"]) == (before[0]["id"], "rejected")
    assert api.mark(AARHUS, "reject") == rejected
    assert recalled_facts(api) == api.facts() == [LUND]
    assert [api.facts(status=each) for each in ("rejected", "ended")] == [[AARHUS], []]
    api.mark(AARHUS, "reject", "DELETE")
    assert api.items("facts", status="all") == before
    audited = AuditEntry.objects.filter(what__startswith="fact:").order_by("id")
    assert [entry.what for entry in audited] == ["fact: wrong", "fact: wrong, undone"]


def test_a_fact_that_is_still_true_stands_until_something_later_replaces_it(api, moved):
    before = api.items("facts", status="all")
    assert api.mark(LUND, "keep")["status"] == "current"
    assert sorted(recalled_facts(api)) == [LUND, AARHUS]
    api.mark(LUND, "keep", "DELETE")
    assert api.items("facts", status="all") == before
    api.mark(LUND, "keep")
    moved("I moved to Oslo.")
    assert api.facts() == ["I moved to Oslo."]


def test_keeping_the_first_of_three_does_not_bring_back_the_second(api, moved):
    moved("I moved to Oslo.")
    api.mark(LUND, "keep")
    assert api.facts() == ["I moved to Oslo.", LUND]


def test_a_retraction_can_be_overruled(api):
    api.say("a", "I have a dog called Rex.")
    api.say("b", "I don't have a dog any more.")
    assert api.fact("Rex")["status"] == "ended"
    api.mark("Rex", "keep")
    assert api.facts() == ["I have a dog called Rex."]


def test_the_turn_of_a_wrong_fact_stays_usable(api):
    api.configure(strategy="short-term")
    api.say("t", AARHUS)
    api.mark(AARHUS, "reject")
    hits = api.recall("Aarhus")["hits"]
    assert ("turn", AARHUS, False) in [(hit["kind"], hit["text"], hit["outdated"]) for hit in hits]
    assert api.context("t")["messages"][0]["content"] == AARHUS


@pytest.mark.parametrize("wording", [AARHUS, "Lives in Aarhus."])
def test_distilling_again_keeps_the_marks_even_in_other_words(api, wording):
    for key, text in enumerate([LUND, AARHUS, AARHUS]):
        api.say(str(key), text)
    api.mark(AARHUS, "reject")
    Statement.objects.filter(text=AARHUS).update(text=wording, traits={})  # as an older model's
    distil_history_again(Agent.objects.get())
    api.wait_until_idle()
    assert statuses(api) == [(AARHUS, "rejected"), (LUND, "current")]


def test_marks_outlast_a_replay(api):
    api.say("a", LUND, at="2026-02-01")
    api.say("b", AARHUS, at="2026-03-01")
    api.say("c", "I keep bees.", at="2026-04-01")
    api.mark(LUND, "keep")
    api.mark("bees", "reject")
    before = statuses(api)
    api.say("earlier", "I drive a Volvo.", at="2026-01-01")
    ok(api.delete("threads/earlier"))
    assert statuses(api) == before


def test_marks_links_and_versions_outlast_an_archive_and_a_backup(
    api, moved, client_for, integration, tmp_path
):
    api.mark(LUND, "keep")
    api.remember("Keeps bees.", user="visitor")
    api.mark("bees", "reject")
    ok(api.link("mei", "visitor"), 201)
    for text in ("first", "second"):
        ok(api.put_memory("t", content=text))
    api.wait_until_idle()
    before = statuses(api)
    run_command("export", tmp_path / "archive", "--integration", integration)
    run_command("backup", tmp_path / "backup.zip")
    run_command("restore", tmp_path / "backup.zip")
    run_command("import", tmp_path / "archive", "--integration", "copy", "--agent", "helper")
    for client in (api, client_for(integration="copy")):
        client.wait_until_idle()
        assert statuses(client) == before
        assert client.facts(user="mei", status="rejected") == ["Keeps bees."]
        assert client.get("threads/t/working-memory?version=1").text == "first"


def test_a_wrong_fact_takes_its_twin_and_leaves_a_shared_digest(api):
    api.configure(scope="agent")
    api.say("t", "I work at Vestas.")
    api.remember("Works at Vestas.", user="mei")
    api.mark("I work", "reject")
    api.wait_until_idle()
    assert (api.facts(), api.items("digests")) == ([], [])
    api.mark("Works", "reject", "DELETE")
    assert len(api.facts()) == 2


def test_a_pinned_key_marks_only_its_own_persons_facts(api, client_for):
    api.configure(scope="agent")
    fact = api.remember("Keeps bees.", user="mei")
    assert_problem(client_for(user="ann").post(f"facts/{fact['id']}/reject"), 404)
    client_for(user="mei").mark("bees", "reject")
    assert_problem(api.post(f"facts/{fact['id']}/keep"), 409, "marked as wrong")
