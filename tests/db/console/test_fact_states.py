"""What the console says of a fact or a context is what the agent is given."""

import re
from importlib import import_module

import pytest
from django.db import connection

from agents_memory.models import StatementLink, Thread
from tests.browsing import form_on, submit, words_of
from tests.conversations import talk
from tests.jobs import run_pending_jobs
from tests.support import ok


def recalled_facts(api, **fields):
    hits = api.recall("where do I live", **fields)["hits"]
    return sorted(hit["text"] for hit in hits if hit["kind"] == "fact")


@pytest.mark.parametrize("scope", ["person-all-agents", "project", "agent", "integration"])
def test_the_newer_fact_wins_after_a_change_of_scope(api, admin, url, scope):
    api.say("a", "I live in Leeds.", project="p")
    api.remember("Plan: basic", name="plan", user="mei", project="p")
    api.configure(scope=scope)
    api.say("b", "I live in Hull.", user="bo", project="p")
    api.remember("Plan: free", name="plan", user="bo", project="p")
    assert {"I live in Leeds.", "Plan: basic"} <= set(recalled_facts(api, project="p"))
    api.say("c", "I moved to York.", project="p")
    api.remember("Plan: gold", name="plan", user="mei", project="p")
    given = set(recalled_facts(api, project="p")) - {"I live in Hull.", "Plan: free"}
    assert given == {"I moved to York.", "Plan: gold"}
    assert words_of(admin.get(url("facts/"))).count("replaced in another bucket") == 2
    ok(api.delete("threads/c"))
    assert "I live in Leeds." in recalled_facts(api, project="p")


def test_an_upgrade_compares_across_scopes_and_forgetting_takes_both(api):
    api.configure(scope="agent")
    api.say("a", "I live in Leeds.")
    api.configure(scope="person")
    api.say("b", "I moved to York.")
    api.configure(scope="agent")
    StatementLink.objects.all().delete()
    with connection.cursor() as cursor:
        cursor.execute(import_module("agents_memory.migrations.0019_review_again").COMPARISONS)
    run_pending_jobs()
    assert recalled_facts(api) == ["I moved to York."]
    assert recalled_facts(api, user="bo") == ["I live in Leeds."]  # York was said in private
    ok(api.delete(f"facts/{api.fact('York')['id']}"))
    assert api.facts(status="all") == []


@pytest.mark.parametrize(
    ("change", "obstacle", "words"),
    [
        ({}, None, None),
        ({"core_memory": False}, "core-memory-off", "core memory is off"),
        ({"core_max_tokens": 1}, "over-limit", "core memory is full"),
        ({"scope": "person"}, "other-scope", "the scope has changed"),
    ],
)
def test_a_pin_has_one_state_everywhere(api, admin, url, change, obstacle, words):
    api.configure(scope="agent")
    first = api.remember("Has a cat.", name="pet", user="mei")
    ok(api.put(f"facts/{first['id']}/pin"))
    api.remember("Has a dog.", name="pet", user="mei")
    api.configure(**change)
    (pin,) = ok(api.get(f"core?bucket={first['bucket']}"))["pinned"]
    assert pin["left_out"] == obstacle
    assert api.recall("")["core"] == ({} if obstacle else {"pinned": "Has a dog."})
    for path in ("facts/", f"facts/{pin['fact_id']}/", f"facts/{first['bucket']}/?view=core"):
        shown = words_of(admin.get(url(path)))
        assert "Unpin" in shown
        assert f"not in effect: {words}" in shown if obstacle else "not in effect" not in shown


def test_a_pin_with_no_room_says_how_to_make_some(api, admin, url):
    long = api.remember("word " * 1000, user="mei")
    shown = words_of(submit(admin, url(f"facts/{long['id']}/pin")))
    assert re.search("Not pinned. That fact needs about 1,250 tokens.* 0 of 600. Unpin", shown)


def test_the_timeline_has_a_fact_that_ends_with_no_successor(api, admin, url):
    api.say("a", "I'm vegan.", at="2025-03-01T10:00:00Z")
    api.say("b", "I'm not vegan any more.", at="2025-03-03T10:00:00Z")
    api.say("c", "I am working in Rome until Friday.", at="2025-03-04T10:00:00Z")
    rome = api.fact("Rome")
    shown = words_of(admin.get(url(f"facts/{rome['bucket']}/?view=timeline")))
    assert re.search(
        r"8 Mar 2025 Saturday ended I am working in Rome[^.]*\. its time ran out", shown
    )
    assert "ended I'm vegan. taken back" in shown


@pytest.mark.parametrize("change", [{"keep_interactions": 6}, {"threshold_interactions": 2}])
def test_a_preview_goes_on_from_the_stored_summary(api, admin, url, undistilled, change):
    api.configure(strategy="neuralyzer", threshold_interactions=8, keep_interactions=2)
    for turns in (talk(10), talk(2, first=11)):
        api.append("t", turns)
        run_pending_jobs()
    form = form_on(admin.get(url("settings/")), "[name=scope]") | change
    form["thread"] = Thread.objects.get().pk
    preview = words_of(submit(admin, url("settings/"), **form, preview=1))
    api.configure(**change)
    run_pending_jobs()
    context = api.context("t")
    summary, *turns = context["messages"]
    assert f"get {len(turns)} of 24 turns" in preview
    assert f"about {context['tokens']} tokens" in preview
    assert " ".join(summary["content"].splitlines()[2:-1]) in preview
