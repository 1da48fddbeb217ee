import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.conversations import talk
from tests.support import assert_problem, chat, ok

pytestmark = pytest.mark.usefixtures("undistilled")


def contents(api, key="t"):
    return [message["content"] for message in api.context(key)["messages"]]


def test_by_default_no_history_is_given(api):
    api.append("t", talk(2))
    context = api.context("t")
    assert (context["strategy"], context["messages"], context["tokens"]) == ("none", [], 0)
    assert context["tokens_estimated"] is True
    assert_problem(api.get("threads/unknown/context"), 404)


def test_short_term_gives_the_newest_whole_interactions(api):
    roles = ["assistant", "user", "assistant", "user", "user", "assistant", "assistant", "user"]
    api.append("t", [{"role": role, "text": f"m{n}"} for n, role in enumerate(roles, start=1)])
    for most, first in [(1, 8), (2, 4), (3, 1)]:
        api.configure(strategy="short-term", max_interactions=most)
        assert contents(api) == [f"m{n}" for n in range(first, 9)]
    api.configure(max_tokens=api.context("t")["tokens"] - 1)
    assert contents(api) == ["m4", "m5", "m6", "m7", "m8"]


def test_a_metadata_filter_keeps_only_matching_turns(api):
    for channel in ("web", "mail", "web"):
        api.append(
            "t", chat(f"By {channel}", metadata={"channel": channel, "n": 1}) + chat("", "Ok")
        )
    api.configure(strategy="short-term", metadata_filter={"channel": "web"}, max_interactions=2)
    assert contents(api) == ["By web", "By web"]


@settings(max_examples=10)
@given(sizes=st.lists(st.integers(1, 150), min_size=1, max_size=8), budget=st.integers(1, 400))
def test_the_budget_is_never_exceeded(api, sizes, budget):
    key = str(sizes)
    api.append(key, chat(*("word " * size for size in sizes)))
    for strategy in ("short-term", "neuralyzer"):
        api.configure(strategy=strategy, max_tokens=budget, threshold_interactions=1)
        unsummarised = api.context(key)
        api.wait_until_idle()
        for context in (unsummarised, api.context(key)):
            assert (
                sum(len(m["content"]) for m in context["messages"]) / 4
                <= context["tokens"]
                <= budget
            )


def test_a_rolling_summary_waits_for_its_threshold_and_never_holds_context_up(api):
    api.configure(strategy="neuralyzer", threshold_interactions=4, keep_interactions=2)
    api.append("t", talk(4))
    ok(api.put_memory("t", content=b"the agent's own"))
    api.wait_until_idle()
    assert len(contents(api)) == 8
    api.append("t", talk(1, first=5))
    assert (len(contents(api)), api.status()["pending"]["summary"]) == (10, 1)
    api.wait_until_idle()
    summary, *kept = contents(api)
    assert [f"Town{n}x" in summary for n in range(1, 6)] == [True] * 3 + [False] * 2
    assert (len(kept), api.context("t")["summarised_to"]) == (4, 6)

    api.append("t", talk(3, first=6))
    api.wait_until_idle()
    assert all(f"Town{n}x" in contents(api)[0] for n in range(1, 7))
    assert (len(api.turns("t")), api.get_memory("t").content) == (16, b"the agent's own")
    assert api.search("Town1x")["hits"][0]["kind"] == "turn"
    assert len(api.found("Town1x", kinds=["summary"])) == 1


def test_each_trigger_can_be_off_and_zero_folds_all_that_is_answered(api):
    api.append("t", talk(30) + chat("And now?"))
    api.configure(strategy="neuralyzer", threshold_interactions=-1, threshold_tokens=-1)
    api.wait_until_idle()
    assert len(contents(api)) == 61
    api.configure(threshold_tokens=500, keep_interactions=0)
    api.wait_until_idle()
    assert (contents(api)[1:], api.context("t")["summarised_to"]) == (["And now?"], 60)


def test_density_fits_more_in_the_same_budget_and_a_collection_keeps_every_summary(api):
    held = {}
    for strategy in ("neuralyzer", "cod-summarizer"):
        folding = {"threshold_interactions": 3, "keep_interactions": 0, "max_tokens": 400}
        api.configure(strategy=strategy, collection=strategy, **folding)
        for first in (1, 21):
            api.append(strategy, talk(20, first))
            api.wait_until_idle()
        held[strategy] = contents(api, strategy)[0].count("Town")
        hits = api.search("parcel town", collection=strategy)["hits"]
        assert [(hit["kind"], hit["thread"]) for hit in hits] == [("summary", strategy)] * 2
    assert held["cod-summarizer"] > held["neuralyzer"]
    assert api.found("parcel", collection="other") == []


def test_a_forgotten_exchange_leaves_context_and_its_summary_at_once(api):
    api.configure(strategy="neuralyzer", threshold_interactions=2, keep_interactions=1)
    api.append("t", chat("I bank with Monzo.", "Monzo it is.") + talk(3), user="mei")
    fact = api.remember("Banks with Monzo.", thread="t", seq=1)
    api.wait_until_idle()
    assert "Monzo" in contents(api)[0]
    ok(api.delete(f"facts/{fact['id']}"))
    assert "Monzo" not in str(contents(api))
    api.wait_until_idle()
    assert ("Monzo" in str(contents(api)), api.context("t")["summarised_to"]) == (False, 6)
