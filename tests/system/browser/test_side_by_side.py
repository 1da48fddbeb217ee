"""The side-by-side view, in Chromium."""

import pytest
from playwright.sync_api import expect

from tests.conversations import DINNER, GIST, LONG, PROMPT, user
from tests.support import chat, ok

pytestmark = pytest.mark.usefixtures("undistilled")


def test_the_page_says_where_a_kept_turn_is(api, page, url):
    api.append("t", DINNER)
    ok(api.put_memory("t", json=DINNER[8:] + DINNER[:2]))
    page.goto(url("?view=side-by-side", thread="t"))
    expect(page.locator(".row.fate-kept").first).to_contain_text("in message 5 (user)")
    expect(page.locator(".carried-only .fate")).to_have_text(["holds turn 1", "holds turn 2"])


@pytest.mark.parametrize("view", ["?view=side-by-side", "?view=working-memory"])
def test_recorded_coverage_marks_a_summary_with_no_heading(api, page, url, view):
    api.append("t", DINNER)
    carried = [PROMPT, user(GIST), *DINNER[8:]]
    ok(api.put_memory("t", json=carried, headers={"X-Summarised": "1-8"}))
    page.goto(url(view, thread="t"))
    expect(page.locator(".is-summary")).to_contain_text(GIST)


def test_one_shortened_turn_on_a_phone(api, page, url):
    api.append("t", chat(LONG))
    ok(api.put_memory("t", json=[user(LONG[:40] + "…")]))
    page.set_viewport_size({"width": 390, "height": 800})
    page.goto(url("?view=side-by-side", thread="t"))
    expect(page.locator(".verdict h3")).to_have_text(
        "The model still has the only turn. It is shortened."
    )
    transcript, memory = (page.locator(f".column-heads .{side}") for side in ("left", "right"))
    assert transcript.bounding_box()["y"] > memory.bounding_box()["y"]
