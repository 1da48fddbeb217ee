"""What pages say, where no script or style plays a part."""

import pytest
from bs4 import BeautifulSoup

from agents_memory.console.working_memory import MESSAGES_PER_PAGE
from tests.browsing import signed_in_client
from tests.conversations import DINNER, GIST, PROMPT, assistant, user
from tests.support import chat, ok


@pytest.fixture
def support(site, operator):
    return signed_in_client(site, operator("support").username)


def parsed(response):
    return BeautifulSoup(response.text, "html.parser")


def texts(page, selector):
    return [" ".join(element.get_text().split()) for element in page.select(selector)]


def test_the_page_says_where_a_kept_turn_is(api, support, url):
    api.append("t", DINNER)
    ok(api.put_memory("t", json=DINNER[8:] + DINNER[:2]))
    page = parsed(support.get(url("?view=side-by-side", thread="t")))
    assert "in message 5 (user)" in texts(page, ".row.fate-kept")[0]
    assert texts(page, ".carried-only .fate") == ["holds turn 1", "holds turn 2"]


@pytest.mark.parametrize("view", ["?view=side-by-side", "?view=working-memory"])
def test_recorded_coverage_marks_a_summary_with_no_heading(api, support, url, view):
    api.append("t", DINNER)
    carried = [PROMPT, user(GIST), *DINNER[8:]]
    ok(api.put_memory("t", json=carried, headers={"X-Summarised": "1-8"}))
    (summary,) = texts(parsed(support.get(url(view, thread="t"))), ".is-summary")
    assert GIST in summary


def test_support_staff_see_settings_but_cannot_change_them(api, support, url):
    api.configure(scope="agent")
    page = parsed(support.get(url("settings/")))
    (choice,) = page.select('label:-soup-contains("Everyone who talks to this agent") input')
    assert choice.css.match(":checked")
    assert choice.css.match(":disabled")
    token = page.select_one("[name=csrfmiddlewaretoken]")["value"]
    form = {"csrfmiddlewaretoken": token, "scope": "person"}
    assert support.post(url("settings/"), data=form).status_code == 403


@pytest.mark.parametrize("view", ["transcript", "working-memory", "side-by-side"])
def test_a_switch_shows_replies_as_they_were_written(api, support, url, view):
    turns = chat("How much?", "**$150*2**")
    api.append("t", turns)
    ok(api.put_memory("t", json=turns))
    page = parsed(support.get(url(f"?view={view}&turn=2", thread="t")))
    assert set(texts(page, ".from-assistant .words")) == {"$150*2"}
    address = page.select_one("[role=switch][aria-checked=false]")["href"]
    assert "turn=2" in address
    page = parsed(support.get(address))
    assert set(texts(page, ".from-assistant .words")) == {"**$150*2**"}
    assert "plain" not in page.select_one("[role=switch][aria-checked=true]")["href"]
    assert "plain=1" in page.select_one("#view-transcript")["href"]


@pytest.mark.parametrize("query", ["view=working-memory&start=2000", "view=side-by-side", "why=2"])
@pytest.mark.parametrize("most_compared", [3000, 5000])
def test_thousands_of_tiny_messages_are_paged(api, support, url, monkeypatch, query, most_compared):
    monkeypatch.setattr("agents_memory.inspection.alignment.MOST_COMPARED", most_compared)
    asked, reply = chat("Is it booked?", "It is, for Friday.")
    api.append("t", [asked])
    ok(api.put_memory("t", json=[asked, *[{"role": "tool", "content": "a"}] * 4000]))
    api.append("t", [reply])
    page = parsed(support.get(url(f"?{query}", thread="t")))
    is_refused = most_compared == 3000 and "side-by-side" in query
    assert ("too many to compare" in page.get_text()) == is_refused
    assert is_refused or 0 < len(page.select(".message")) <= 2 * MESSAGES_PER_PAGE


def test_a_row_of_very_many_messages_shows_its_ends(api, support, url):
    api.append("t", chat("Book it.", "Let me look that up for you. It is booked for Friday."))
    calls = [{"role": "tool", "content": "a"}] * 200
    first, last = assistant("Let me look that up for you."), assistant("It is booked for Friday.")
    ok(api.put_memory("t", json=[user("Book it."), first, *calls, last]))
    page = parsed(support.get(url("?view=side-by-side", thread="t")))
    assert texts(page, ".right .fold") == ["Show messages 30–202"]
    assert texts(page, ".right .words")[-1] == "It is booked for Friday."


def test_a_secret_is_masked_by_its_question_on_the_page_before(api, support, url):
    filler = [user("Hello")] * (MESSAGES_PER_PAGE - 1)
    ok(api.put_memory("t", json=[*filler, assistant("What is your PIN?"), user("4921")]))
    address = url(f"?view=working-memory&start={MESSAGES_PER_PAGE + 1}", thread="t")
    assert texts(parsed(support.get(address)), ".message .words") == ["[secret]"]


@pytest.mark.parametrize("indexed", range(4))
def test_a_transcript_masks_secrets_however_far_it_is_indexed(
    api, support, url, undistilled, indexed
):
    turns = [assistant("What is your PIN?"), user("4921"), assistant("I have 4921.")]
    api.append("t", turns[:indexed])
    api.wait_until_idle()
    api.append("t", turns[indexed:])
    page = parsed(support.get(url(thread="t")))
    assert texts(page, ".turn .words")[1:] == ["[secret]", "I have [secret]."]
