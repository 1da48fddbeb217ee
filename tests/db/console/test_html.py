"""What pages say, where no script or style plays a part."""

import pytest
from bs4 import BeautifulSoup

from tests.browsing import signed_in_client
from tests.conversations import DINNER, GIST, PROMPT, user
from tests.support import ok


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
