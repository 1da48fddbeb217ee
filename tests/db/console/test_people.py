"""A person's page, the one search box, and the Review page."""

import pytest

from tests.browsing import signed_in_client, submit, words_of
from tests.support import chat, ok


@pytest.fixture
def browser(site, operator):
    return signed_in_client(site, operator().username)


@pytest.fixture
def known(api, undistilled):
    api.append(
        "t",
        chat("Where is my kayak?", at="2026-01-01"),
        user="mei@example.com",
        title="Late delivery",
    )
    other = {"user": "visitor-7", "turns": chat("Do you sell paddles?", "Yes.")}
    ok(api.post("../sales/threads/s-19/turns", json=other), 201)
    ok(api.post("../sales/facts", json={"text": "Paddles on the Wye.", "user": "visitor-7"}), 201)
    ok(api.put("core?user=mei@example.com", json={"sections": {"profile": "Prefers texts."}}))
    ok(api.delete(f"facts/{api.remember('Keeps bees.', user='mei@example.com')['id']}"))


def test_a_persons_page_spans_agents_and_the_ids_that_it_links(api, known, browser, integration):
    page = browser.get(f"/people/{integration}/", params={"id": "mei@example.com"})
    assert "mei" not in str(page.url)
    for words in ("Late delivery no reply", "profile: Prefers texts.", "A fact was forgotten"):
        assert words in words_of(page)
    assert "Wye" not in words_of(page)
    linked = words_of(submit(browser, page.url, link="visitor-7"))
    assert "Paddles on the Wye. sales as visitor-7" in linked
    assert "must differ" in words_of(submit(browser, page.url, link="mei@example.com"))
    assert "Wye" not in words_of(submit(browser, page.url, unlink="visitor-7"))


def test_every_mention_of_a_person_links_to_their_page(api, known, browser, url, integration):
    api.remember("Likes tea.", user="mei@example.com")
    api.recall("tea", user="mei@example.com")
    link = f'href="/people/{integration}/?id=mei%40example.com"'
    paths = ["conversations/", "facts/", "search/?q=kayak", "review/", "quality/recalls"]
    for address in [url(thread="t"), *map(url, paths)]:
        assert link in browser.get(address).text, address


@pytest.mark.parametrize(
    ("typed", "found"),
    [
        ("MEI@ex", "People mei@example.com known to helper"),
        ("late delivery", "Conversations Late delivery mei@example.com helper"),
        ("s-19", "Conversations Do you sell paddles? visitor-7 sales"),
        ("Wye", "Said and remembered Fact Paddles on the Wye"),
        ("kayak", "Where is my kayak ? mei@example.com helper turn 1"),
    ],
)
def test_one_box_finds_people_conversations_and_remarks(
    known, browser, client_for, integration, typed, found
):
    client_for(integration="elsewhere").append(
        "s-19", chat("Another kayak on the Wye"), user="mei@example.org"
    )
    page = words_of(browser.get(f"/find/{integration}/", params={"q": typed}))
    assert found in page
    assert "example.org" not in page


def test_the_consoles_metadata_filter_narrows_or_says_why_not(api, browser, url):
    api.append("a", chat("Kayak by web", metadata={"channel": "web"}))
    api.append("b", chat("Kayak by app", metadata={"channel": "app"}))
    for path in ("conversations/", "search/"):
        narrowed, refused = (
            words_of(browser.get(url(path), params={"q": "kayak", "metadata": typed}))
            for typed in ("channel=web", "web")
        )
        assert ("by web" in narrowed, "by app" in narrowed) == (True, False)
        assert ("must be pairs" in refused, "by web" in refused) == (True, False)


def test_many_facts_are_reviewed_rejected_or_forgotten_at_once(api, browser, url):
    ids = [api.remember(f"Has locker {n}.", user=f"user-{n}")["id"] for n in range(7)]
    submit(browser, url("review/mark"), fact=ids[:2], mark="reviewed")
    submit(browser, url("review/mark"), fact=ids[2:4], mark="rejected")
    assert "Forget 2 facts of 2 people?" in words_of(
        submit(browser, url("review/forget"), fact=ids[4:6])
    )
    assert len(api.facts()) == 5
    done = submit(browser, url("review/forget"), fact=ids[4:6], reason="wrong")
    assert "2 facts are forgotten" in words_of(done)
    assert api.facts() == ["Has locker 6.", "Has locker 1.", "Has locker 0."]
    assert words_of(browser.get(url("review/"))).count("Has locker") == 1
    assert "locker 3" in words_of(browser.get(url("review/?show=rejected&person=user-3")))
    assert submit(browser, url("review/mark"), mark="rejected").status_code == 422
