"""Two ids of one person."""

import pytest

from agents_memory.models import AuditEntry
from tests.db.site import run_command
from tests.support import assert_problem, chat, ok, tables_holding

VISITOR = "visitor-7"


@pytest.fixture
def linked(api):
    api.say("before", "I'm allergic to kiwi.", user=VISITOR, at="2026-01-01")
    api.say("after", "I keep bees.", at="2026-01-02")
    ok(api.link("mei", VISITOR), 201)
    api.wait_until_idle()


def test_a_visitor_signs_in_and_the_conversation_goes_on(api):
    api.append("t", chat("Hello"), user=VISITOR)
    assert_problem(api.post_turns("t", chat("It's me"), user="mei"), 409, "link them")
    ok(api.link("mei", VISITOR), 201)
    assert api.append("t", chat("It's me"), user="mei")["seqs"] == [2]
    ok(api.put_memory("t", json=[], params={"user": "mei"}))
    api.recall("hello", thread="t")
    assert [each["user"] for each in api.items("threads", user="mei")] == [VISITOR]
    assert_problem(api.post_turns("t", chat("Me too"), user="ann"), 409)


@pytest.mark.parametrize("user", ["mei", VISITOR])
def test_either_id_has_the_whole_memory(api, client_for, linked, user):
    both = {"I'm allergic to kiwi.", "I keep bees."}
    for client in (api, client_for(user=user)):
        recalled = client.recall("dinner", user=user)
        assert both <= {hit["text"] for hit in recalled["hits"]}
        assert set(client.facts(user=user)) == both
        assert both <= set(client.found("kiwi bees", user=user))
        exported = ok(client.get(f"users/{user}/export"))
        assert {thread["user"] for thread in exported["threads"]} == {"mei", VISITOR}
        assert [link["alias"] for link in exported["aliases"]] == [VISITOR]
    assert api.recall("dinner", user="ann")["hits"] == []


@pytest.mark.parametrize("user", ["mei", VISITOR])
def test_erasing_either_id_erases_both(api, linked, user):
    api.recall("dinner", user=VISITOR)
    receipt = ok(api.delete(f"../../users/{user}"))
    assert (receipt["removed"]["threads"], receipt["removed"]["aliases"]) == (2, 1)
    assert tables_holding(VISITOR) == tables_holding("bees") == set()
    for each in ("mei", VISITOR):
        assert ok(api.delete(f"../../users/{each}")) == receipt
        assert_problem(api.post_turns("new", chat("Hi"), user=each), 410)
    assert_problem(api.link("mei", VISITOR), 410)


def test_the_link_stays_while_another_agent_knows_them(api, linked):
    ok(api.post("../other/facts", json={"text": "Likes jam.", "user": VISITOR}), 201)
    ok(api.delete("users/mei"))
    assert api.items("threads") == []
    assert len(api.items("../../aliases")) == 1


def test_undoing_it_parts_them_again_and_both_are_audited(api, linked):
    assert api.unlink(VISITOR).status_code == 204
    assert "kiwi" not in api.recall("dinner")["prompt"]
    assert_problem(api.unlink(VISITOR), 404)
    changes = AuditEntry.objects.filter(what__endswith="linked ids", action="change")
    assert (
        sorted(changes.values_list("what", flat=True)) == ["linked ids"] * 2 + ["unlinked ids"] * 2
    )


@pytest.mark.parametrize("is_linked_first", [True, False])
def test_recall_gives_the_newer_of_two_rival_facts(api, is_linked_first):
    if is_linked_first:
        ok(api.link("mei", VISITOR), 201)
    api.say("a", "I live in Lund.", user=VISITOR, at="2026-01-01")
    api.remember("Is on the Basic plan.", user=VISITOR, name="plan")
    api.say("b", "I moved to Aarhus.", at="2026-02-01")
    api.remember("Is on the Pro plan.", user="mei", name="plan")
    ok(api.link("mei", VISITOR), 201)
    api.wait_until_idle()

    def recalled(user):
        hits = api.recall("where do I live?", user=user)["hits"]
        return {hit["text"] for hit in hits if not hit["outdated"]} - {"Noted."}

    assert recalled(VISITOR) == {"I moved to Aarhus.", "Is on the Pro plan."}
    api.mark("Aarhus", "reject")
    assert "I live in Lund." in recalled("mei")
    api.mark("Aarhus", "reject", "DELETE")
    api.unlink(VISITOR)
    assert recalled(VISITOR) == {"I live in Lund.", "Is on the Basic plan."}


def test_links_chain_and_undoing_one_parts_only_there(api):
    for user in "abcd":
        api.remember(f"Has locker {user * 3}.", user=user)
    for user, alias in ["bc", "ab", "cd", "da"]:
        ok(api.link(user, alias), 201)
    assert len(api.items("../../aliases")) == 3
    assert len(api.facts(user="d")) == 4
    api.unlink("c")
    assert [len(api.facts(user=user)) for user in "abcd"] == [2, 2, 2, 2]


def test_what_cannot_be_linked_is_refused_with_the_reason(api, client_for):
    ok(api.link("mei", VISITOR), 201)
    assert_problem(api.link("ann", VISITOR), 409, "another person")
    assert_problem(api.link("mei", "mei"), 422, "alias")
    assert_problem(api.link("mei", None), 422, "alias")
    assert_problem(client_for(user="ann").link("ann", "mei"), 403, "pinned to a person")


@pytest.mark.parametrize("action", ["reject", "forget"])
def test_a_fact_goes_together_with_its_twin_under_the_other_id(api, linked, action):
    api.say("again", "I'm allergic to kiwi.")
    path = f"facts/{api.fact('kiwi')['id']}"
    ok(api.post(f"{path}/reject") if action == "reject" else api.delete(path))
    assert api.facts() == ["I keep bees."]


def test_forgetting_a_fact_forgets_what_it_replaced_under_the_other_id(api, linked):
    api.say("a", "I live in Lund.", user=VISITOR)
    api.say("b", "I moved to Aarhus.")
    ok(api.delete(f"facts/{api.fact('Aarhus')['id']}"))
    assert "Lund" not in api.recall("where do I live?")["prompt"]


def test_once_undone_nothing_of_the_other_comes_back(api, linked, integration, tmp_path):
    api.recall("a question of mei's", thread="before")
    run_command("export", tmp_path / "archive", "--integration", integration)
    api.unlink(VISITOR)
    said = run_command(
        "import", tmp_path / "archive", "--integration", integration, "--agent", "helper"
    )
    assert "undone since" in said
    assert "mei" not in api.get(f"users/{VISITOR}/export").text
