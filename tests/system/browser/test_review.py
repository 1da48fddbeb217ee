"""Reviewing facts by keyboard, and following a reply to its explanation."""

from playwright.sync_api import expect

from tests.conversations import DINNER
from tests.support import ok


def test_facts_are_reviewed_with_single_keys(api, undistilled, page, url):
    for number in range(6):
        api.remember(f"Has locker {number}.", user="mei")
    page.goto(url("review/"))
    rows = page.locator(".reviewed")
    for key in "jrww":
        page.keyboard.press(key)
    expect(rows.locator(".badge")).to_have_text(["reviewed", "marked wrong", "marked wrong"])
    page.keyboard.press("k")
    page.keyboard.press("u")
    expect(rows.locator(".badge")).to_have_count(2)
    expect(rows.nth(2)).to_be_focused()
    page.keyboard.press("w")
    expect(page.locator("[data-key=u]")).to_be_visible()
    page.keyboard.press("u")
    expect(rows.locator(".badge")).to_have_count(2)
    page.keyboard.press("k")
    expect(rows.nth(2)).to_be_focused()

    for key in "jxjx":
        page.keyboard.press(key)
    expect(page.locator("#selected")).to_have_text("2 selected")
    page.get_by_role("button", name="Forget…").click()
    page.get_by_role("button", name="Forget 2 facts").click()
    page.get_by_role("link", name="Back to the review").click()
    expect(rows).to_have_count(2)
    page.keyboard.press("a")
    page.get_by_role("button", name="Mark as right").click()
    expect(rows.locator(".badge")).to_have_text(["reviewed", "reviewed"])
    assert api.facts() == ["Has locker 5.", "Has locker 3.", "Has locker 0."]


def test_a_reply_leads_to_its_explanation_and_that_to_the_versions(api, undistilled, page, url):
    for stop in (2, 4, 6):
        api.append("t", DINNER[stop - 2 : stop], user="mei")
        ok(api.put_memory("t", json=DINNER[stop - 2 : stop]))
    page.goto(url(thread="t"))
    page.locator("#turn-4").get_by_role("link", name="Why this reply?").click()
    expect(page.get_by_text("never asked for recall")).to_be_visible()
    page.keyboard.press("]")
    page.get_by_role("link", name="Open v2 side by side").click()
    expect(page.locator(".departures")).to_have_text("Turns 1–2 fell out at v2")
    page.keyboard.press("]")
    expect(page.locator(".verdict")).to_contain_text("The model still has 2 of 6 turns")
