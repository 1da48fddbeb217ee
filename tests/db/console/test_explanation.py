""" "Why this reply?", and the history of working memory."""

import pytest

from tests.browsing import signed_in_client, words_of
from tests.conversations import DINNER, assistant, user
from tests.support import chat, ok


@pytest.fixture
def browser(site, operator):
    return signed_in_client(site, operator("viewer").username)


@pytest.fixture
def why(browser, url):
    """The page's parts: recalled memory, missed facts, working memory and tool calls."""

    def parts(seq):
        page = browser.get(url(thread="t"), params={"why": seq})
        page._text = page.text.replace("<h4", "|<h4")
        return [each.strip() for each in words_of(page).split("|")[1:]]

    return parts


@pytest.mark.parametrize("order", ["recall first", "question first", "all at the end", "lagging"])
def test_each_reply_shows_its_own_recall(api, why, order):
    exchanges = [chat("Which oar?", "The long one."), chat("Which sail?", "The red one.")]
    for asked, reply in exchanges:
        if order == "question first":
            api.append("t", [asked], user="mei")
        api.recall(asked["text"], thread="t")
        if order.endswith("first"):
            api.append("t", [reply] if order == "question first" else [asked, reply], user="mei")
    if order == "all at the end":
        api.append("t", exchanges[0] + exchanges[1], user="mei")
    for exchange in exchanges if order == "lagging" else ():
        api.append("t", exchange, user="mei")
    api.append("t", chat("Thanks", "You're welcome."))
    assert [why(seq)[0].count("Query:") for seq in (2, 4, 6)] == [1, 1, 0]
    assert "Query: “Which sail?”" in why(4)[0]
    assert "never asked for recall" in why(6)[0]
    assert "last asked for turn 4" in why(6)[0]


def test_a_recall_that_named_no_thread_is_only_probably_the_replys(api, why):
    api.recall("oars")
    api.recall("somebody else's", user="ann")
    api.append("t", chat("Which oar?", "The long one."), user="mei")
    assert "probably" in why(2)[0]
    assert why(2)[0].count("Query:") == 1
    api.append("t", chat("Which sail?", "The red one."))
    assert "never asked" in why(4)[0]


def test_it_says_so_when_recalls_cannot_be_told_apart(api, why):
    for query in ("oars", "sails"):
        api.recall(query, thread="t")
    api.append("t", chat("Which oar?", "The long one.", "Which sail?", "The red one."), user="mei")
    assert "may have been recalled for another" in why(2)[0]
    assert "no telling which recall" in why(4)[0]


def test_later_marks_do_not_rewrite_what_was_current(api, why):
    for text, name in [
        ("Lives in Lund.", "home"),
        ("Lives in Kiel.", "home"),
        ("Keeps bees.", None),
    ]:
        api.remember(text, user="mei", name=name)
    api.append("t", chat("Any ideas?", "No."), user="mei")
    api.mark("bees", "reject")
    api.mark("Lund", "keep")
    then, restored = why(2)[1].split("Not current then")
    assert "Keeps bees. marked wrong since Lives in Kiel." in then
    assert "Lund" in restored


def test_it_does_not_blame_the_agent_for_a_log_that_was_off(api, why):
    api.configure(recall_log_days=0)
    api.recall("oars", thread="t")
    api.append("t", chat("Which oar?", "The long one."), user="mei")
    assert "log is off" in why(2)[0]
    api.configure(recall_log_days=30)
    assert "does not reach back" in why(2)[0]


def test_each_fact_that_was_not_given_has_its_reason(api, why):
    api.remember("Lives in Lund.", user="mei", name="home")
    api.remember("Lives in Kiel.", user="mei", name="home")
    api.remember("Owns a very long oar, " + "and it is varnished " * 40, user="mei")
    api.append("earlier", chat("I keep bees.", "Noted."), user="mei")
    api.recall("Which oar?", thread="t", max_tokens=120)
    api.append("t", chat("Which oar? I'm left-handed.", "The short one."), user="mei")
    api.wait_until_idle()
    api.mark("Kiel", "reject")
    api.remember("Was told this only afterwards.", user="mei")
    recalled, missed, *_ = why(2)
    assert "Lives in Kiel. Fact just now marked wrong since" in recalled
    expected = [
        "Over the budget",
        "very long oar",
        "Not yet distilled",
        "bees",
        "Not current then",
        "Lund",
    ]
    places = [missed.index(words) for words in expected]
    assert places == sorted(places)
    assert not any(words in missed for words in ("Kiel", "left-handed", "told this"))


def test_a_forgotten_fact_shows_only_as_erased_and_a_fact_lists_its_replies(api, why, browser, url):
    fact = api.remember("Keeps bees.", user="mei")
    api.recall("hobbies", thread="t")
    api.append("t", chat("Any ideas?", "Mead."), user="mei")
    assert "Turn 2 of “Any ideas?”" in words_of(browser.get(url(f"facts/{fact['id']}/")))
    ok(api.delete(f"facts/{fact['id']}"))
    assert "erased Fact" in why(2)[0]
    assert "bees" not in " ".join(why(2))


@pytest.fixture(params=["saved after", "saved before", "all saved at the end"])
def pruning(request, api):
    """Six exchanges, of which working memory carries the last two. The fourth calls a tool."""
    messages = [(user, assistant)[n % 2](turn["text"]) for n, turn in enumerate(DINNER)]
    call = {"id": "c", "type": "function", "function": {"name": "quote_taxi", "arguments": "{}"}}
    tools = [
        assistant(None, tool_calls=[call]),
        {"role": "tool", "tool_call_id": "c", "content": "18"},
    ]
    exchanges = [
        [messages[n], *(tools if n == 6 else []), messages[n + 1]] for n in range(0, 12, 2)
    ]
    if request.param == "all saved at the end":
        api.append("t", DINNER, user="mei")
    for number, exchange in enumerate(exchanges):
        if request.param == "saved after":
            api.append("t", exchange, user="mei")
        carried = [each for own in exchanges[max(number - 1, 0) : number + 1] for each in own]
        ok(api.put_memory("t", json=carried))
        if request.param == "saved before":
            api.append("t", exchange, user="mei")


def test_it_shows_the_working_memory_from_before_the_reply_and_its_tools(pruning, why):
    _, _, carried, tools = why(8)
    assert "It held 4 of the 6 earlier turns." in carried
    assert "Turns 1–2: gone" in carried
    assert "Open v3 side by side" in carried
    assert "tool call quote_taxi" in tools
    assert "shows none" in why(10)[3]


def test_side_by_side_steps_through_versions_and_says_when_turns_fell_out(pruning, browser, url):
    def page(**params):
        return browser.get(url(thread="t"), params={"view": "side-by-side", **params})

    assert "Turns 1–2 fell out at v3 Turns 3–4 fell out at v4" in words_of(page())
    assert "This version holds 4 of 12 turns" in words_of(page(version=2))
    assert "version=1" in page(version=2).text
    assert page(version=9).status_code == 404
