"""Core memory, context strategies and the timeline, in Chromium."""

import re

from playwright.sync_api import expect

from tests.conversations import talk
from tests.support import ok


def test_an_admin_edits_core_memory_and_never_overwrites_unseen(api, admin, url):
    ok(api.put("core?user=mei", json={"sections": {"profile": "Likes green tea."}}))
    api.remember("Has a cat.", user="mei")
    admin.goto(url("facts/?person=mei"))
    admin.get_by_role("button", name="Pin").click()
    expect(admin.locator(".pinned")).to_contain_text("Has a cat.")

    text, save = admin.get_by_label("Text of profile"), admin.get_by_role("button", name="Save")
    text.fill("word " * 900)
    expect(admin.locator("#meter.is-over")).to_contain_text("1,131 of 600")
    save.click()
    expect(admin.get_by_role("alert")).to_contain_text("1,131 tokens")
    text.fill("Likes black tea.")
    ok(api.put("core?user=mei", json={"sections": {"profile": "Likes green tea. Is 40."}}))
    save.click()
    expect(admin.locator(".ruling ins")).to_have_text("Is 40.")
    expect(text).to_have_value("Likes black tea.")
    save.click()
    expect(admin.locator(".versions [open] del").first).to_have_text("green")
    admin.get_by_text("Version 1", exact=True).click()
    admin.get_by_role("button", name="Restore version 1").click()
    expect(admin.get_by_text("Saved as version 4.")).to_be_visible()
    assert ok(api.get("core?user=mei"))["sections"] == {"profile": "Likes green tea."}


def test_a_strategy_is_previewed_saved_and_shown_beside_the_agents_own(api, admin, url):
    turns = talk(20)
    api.append("t", turns, user="mei")
    ok(api.put_memory("t", json=turns[-2:]))
    admin.goto(url("settings/"))
    admin.get_by_label("A dense rolling summary").check()
    admin.get_by_label("Most tokens", exact=True).fill("500")
    admin.get_by_label("Fold past this many interactions").fill("5")
    admin.get_by_role("button", name="Preview").click()
    expect(admin.locator("#preview")).to_contain_text("8 of 40 turns, and a summary of 32")
    assert ok(api.get("settings"))["strategy"] == "none"
    admin.get_by_role("button", name="Save").click()
    expect(admin.get_by_text("Saved.")).to_be_visible()
    api.wait_until_idle()

    admin.goto(url("?view=side-by-side", thread="t"))
    expect(admin.locator(".column-heads")).to_contain_text("The agent's working memory")
    expect(admin.locator(".verdict")).to_contain_text("2 of 40")
    admin.get_by_role("link", name="Memory Console's").click()
    expect(admin.locator(".verdict")).to_contain_text("8 of 40 turns. 32 are summarised.")
    expect(admin.locator(".passes summary").nth(1)).to_contain_text(re.compile(r"Pass 2.*\+ Town"))


def test_the_timeline_shows_each_day_and_leads_to_its_turns(api, page, url):
    api.say("a", "I live in Bristol.", at="2026-01-10")
    api.say("b", "I moved to Leeds.", at="2026-03-10")
    api.wait_until_idle()
    page.goto(url("facts/?person=mei"))
    page.get_by_role("link", name="Timeline").click()
    expect(page.locator(".day h3")).to_contain_text(["10 Mar 2026", "10 Jan 2026"])
    events = page.locator(".day").first.locator(".event")
    expect(events).to_have_text(["learnedI moved to Leeds.", "replacedI live in Bristol."])
    page.locator(".digest-line").last.click()
    expect(page.locator(".is-focus")).to_contain_text("I live in Bristol.")
