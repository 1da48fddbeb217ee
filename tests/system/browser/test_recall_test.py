"""The Recall test, in Chromium."""

from playwright.sync_api import expect

DINNER = "what should I cook for dinner"


def test_over_the_budget_with_a_remedy_that_works(api, page, url):
    for text in (
        "Cooks dinner on Sundays.",
        "Cooks curry for dinner.",
        "Eats no peanuts at dinner.",
    ):
        api.remember(text, user="mei")
    api.wait_until_idle()
    page.goto(url("facts/?person=mei"))
    page.get_by_role("link", name="Recall test").click()
    page.get_by_label("Query").fill(DINNER)
    page.get_by_label("Token budget").fill("80")
    page.get_by_label("What should have come back?").fill("peanuts")
    expect(page.locator(".ruling h3")).to_have_text("Ranked, but over the budget")
    expect(page.locator(".budget-line + ol")).to_contain_text("Eats no peanuts")
    expect(page.locator(".memory .signals").first).to_contain_text("meaning")
    page.get_by_text("The exact prompt").click()
    assert page.locator("#prompt pre").inner_text() == api.recall(DINNER, max_tokens=80)["prompt"]
    page.get_by_role("link", name="Try that").click()
    expect(page.locator(".ruling h3")).to_have_text("Recalled correctly")
