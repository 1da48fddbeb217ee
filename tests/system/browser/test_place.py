"""The reader keeps their place, and a form is never refused in silence."""

from playwright.sync_api import expect

from tests.support import chat, ok


def test_a_hit_is_scrolled_to_and_the_place_survives_more_tabs_and_back(api, page, url):
    api.configure(long_term=False)
    turns = chat(*(f"Crate {n}.\n" + "Straw.\n" * 45 + "A walnut." for n in range(40)))
    api.append("t", turns, user="mei")
    ok(api.put_memory("t", json=turns))
    page.goto(url("search/?q=walnut&kind=turn"))
    page.get_by_role("link", name="Show more").click()
    hits = page.locator(".hits li > a")
    expect(hits).to_have_count(40)
    expect(hits.nth(24)).to_be_in_viewport()
    hits.nth(24).click()
    expect(page.locator("#hit")).to_be_in_viewport()

    page.locator("#turn-20").evaluate("turn => turn.scrollIntoView()")
    page.locator("#pane > .scroller").evaluate("panel => panel.scrollBy(0, 150)")
    page.get_by_role("link", name="Working memory").click()
    expect(page.locator(".message.is-focus")).to_contain_text("Crate 19.")
    page.go_back()
    expect(page.locator("#turn-20")).to_be_in_viewport()
    page.go_back()
    expect(hits.nth(24)).to_be_in_viewport()


def test_an_emptied_field_of_another_strategy_does_not_block_saving(api, admin, url):
    api.configure(strategy="short-term", max_interactions=7)
    admin.goto(url("settings/"))
    admin.get_by_label("Most interactions").fill("")
    admin.get_by_label("A rolling summary").check()
    admin.get_by_role("button", name="Save").click()
    expect(admin.get_by_text("Saved.")).to_be_in_viewport()
    expect(admin.get_by_label("A rolling summary")).to_be_in_viewport()
    saved = ok(api.get("settings"))
    assert (saved["strategy"], saved["max_interactions"]) == ("neuralyzer", 7)
