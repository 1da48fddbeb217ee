"""The five jobs that people come for, each as a new user would do it."""

import json
import re
import subprocess
import sys
from datetime import UTC, datetime, timedelta

import httpx
from playwright.sync_api import expect

from agents_memory.models import Distillation, Review, Thread, Turn
from tests.browsing import sign_in
from tests.support import PASSWORD, chat, eventually, ok, tables_holding


def reviewed(integration):
    eventually(lambda: not Review.objects.filter(integration__name=integration))


def test_from_an_address_to_the_turn_that_fell_out_of_context(api, integration, page, url):
    turns = chat("My order number is 4471.", *[f"Line {n} of the chat." for n in range(2, 31)])
    api.append("t", turns, user="mei@example.com")
    api.append("other", chat("Hello"), user="ann@example.com")
    ok(api.put_memory("t", json=turns[20:]))
    reviewed(integration)
    page.goto(url())

    page.get_by_role("searchbox").fill("mei@example.com")
    expect(page.locator("#list li")).to_have_count(1)
    page.get_by_role("link", name="context lost", exact=False).last.click()
    page.get_by_role("link", name="Turn 1 fell out of context").click()
    expect(page.locator(".fate-gone .is-focus")).to_contain_text("My order number is 4471.")
    expect(page.locator(".is-focus")).to_be_in_viewport()


def test_from_a_fact_to_its_words_and_what_it_replaced(api, page, url):
    api.say("first", "I live in York.", at="2026-01-05T10:00:00Z")
    api.say("second", "I moved from York to Leeds.", at="2026-03-05T10:00:00Z")
    page.goto(url())
    page.get_by_role("link", name="Facts", exact=True).click()
    page.locator("#list").get_by_role("link", name="mei").click()
    fact = page.locator(".fact", has_text="Leeds")
    expect(fact.locator("blockquote")).to_contain_text("I moved from York to Leeds")
    expect(fact).to_contain_text("Replaced: I live in York.")
    fact.locator("a[href*='turn=']").click()
    expect(page.locator(".is-focus")).to_contain_text("I moved from York to Leeds.")


def test_export_a_person_erase_them_and_hand_over_the_receipt(api, integration, page, url):
    address = f"{integration}@example.com"
    api.say("t", "I live in Leeds.", user=address)
    page.goto(url(thread="t"))
    page.get_by_role("link", name="Export or erase").click()
    with page.expect_download() as download:
        page.get_by_role("button", name="Download JSON").click()
    assert (
        json.loads(download.value.path().read_text())["threads"][0]["turns"][0]["text"]
        == "I live in Leeds."
    )
    page.get_by_label("to confirm").fill(address)
    page.get_by_role("button", name="Erase from every agent").click()
    expect(page.get_by_role("heading", name="The person is erased")).to_be_visible()
    expect(page.get_by_role("button", name="Print")).to_be_visible()
    page.evaluate("document.documentElement.dataset.theme = 'dark'")
    page.emulate_media(media="print")
    expect(page.locator("html")).to_have_css("color-scheme", "light")
    receipt = page.locator("#receipt code").text_content()
    assert ok(api.get(f"../../receipts/{receipt}"))["removed"]["turns"] == 2
    assert tables_holding(address) == set()


def test_which_conversations_went_wrong_this_week(api, integration, page, url):
    def ago(days):
        return (datetime.now(UTC) - timedelta(days)).isoformat()

    api.append("old", chat("Old question?", at=ago(20)))
    api.append("ignored", chat("Ignored question?", at=ago(2)))
    for key in ("fine", "lost", "tool", "undistilled"):
        api.append(key, chat(f"The {key} one", "Noted."))
    ok(api.put_memory("fine", json=chat("The fine one", "Noted.")))
    ok(api.put_memory("lost", json=chat("The lost one", "Noted.")[1:]))
    failure = {"role": "tool", "content": "Error: no such flight"}
    ok(api.put_memory("tool", json=[*chat("The tool one", "Noted."), failure]))
    api.wait_for_facts()
    reviewed(integration)
    turn = Turn.objects.get(integration__name=integration, text="The undistilled one")
    Distillation.objects.create(
        integration=turn.integration, turn=turn, at=turn.at, failed_with=Distillation.processed_by()
    )
    page.goto(url())

    titles, chart = page.locator("#list .item-title"), page.get_by_label("Activity")
    expect(chart).to_contain_text("5 conversations")
    for trouble, title, place in [
        ("No reply", "Ignored question?", "Ignored question?"),
        ("Context lost", "The lost one", "The lost one"),
        ("Distillation failed", "The undistilled one", "The undistilled one"),
        ("Tool error", "The tool one", "no such flight"),
    ]:
        chart.get_by_role("link", name=f"{trouble} 1").click()
        expect(titles).to_have_text([title])
        titles.click()
        page.get_by_label("Where it went wrong").get_by_role("link").click()
        expect(page.locator(".is-focus")).to_contain_text(place)
    ok(api.put_memory("tool", json=chat("The tool one", "Noted.")))
    page.reload()
    expect(page.locator("#pane")).to_contain_text("was in an earlier working memory")

    chart.get_by_role("link", name="Any trouble 4").click()
    expect(titles).to_have_count(4)
    chart.get_by_role("link", name="30 d", exact=True).click()
    expect(titles).to_have_count(5)
    page.set_viewport_size({"width": 900, "height": 900})
    expect(chart).to_contain_text("6 conversations")
    assert chart.evaluate("chart => chart.scrollWidth <= chart.clientWidth")
    chart.get_by_role("link", name="7 d", exact=True).click()
    expect(titles).to_have_count(4)
    page.get_by_role("link", name="Show all").click()
    chart.get_by_title("1 conversation, 1 with a trouble").click()
    expect(titles).to_have_text(["Ignored question?"])
    page.reload()
    expect(titles).to_have_text(["Ignored question?"])


def test_wire_up_an_agent_from_an_empty_install_under_a_path_prefix(new_install, tab):
    """The prefix is also the first word of the console's own routes."""
    site, asked = f"{new_install.url}/memory", []
    tab.on("request", lambda request: asked.append(request.url))
    link = re.search(r"http\S+/setup/\S+", new_install.migrated().up(MEMORY_URL=site).output)[0]
    assert tab.goto(link[:-2]).status == 404
    tab.goto(link)
    tab.get_by_label("Type it again").fill("password")
    sign_in(tab, "ann", "password")
    expect(tab.get_by_role("alert")).to_contain_text("too common")
    tab.get_by_label("Type it again").fill(PASSWORD)
    sign_in(tab, "ann", PASSWORD)
    tab.get_by_role("button", name="Create integration").click()
    tab.get_by_role("button", name="Create a key").click()
    expect(tab.locator("#new-key")).to_be_visible()
    tab.reload()  # makes no second key, so the button is back
    tab.get_by_role("button", name="Create a key").click()
    expect(tab.get_by_role("status")).to_contain_text("Waiting")

    python = tab.locator("#python").text_content()
    subprocess.run(["sh", "-ec", tab.locator("#curl").text_content()], check=True)
    tab.get_by_role("link", name="Open the conversation").click()
    expect(tab.locator("#turn-2")).to_contain_text("Will do, Alex.")
    subprocess.run([sys.executable, "-c", python], check=True)
    expect(tab.locator("#turn-3")).to_contain_text("Call me Alex.")
    expect(tab.locator(".topbar")).to_have_css("display", "flex")
    assert [address for address in asked if not address.startswith(f"{site}/")] == []

    # A proxy that strips the prefix.
    stripped = httpx.get(f"{new_install.url}/memory/default/my-agent/facts/")
    assert (
        stripped.headers["Location"]
        == "/memory/sign-in?next=/memory/memory/default/my-agent/facts/"
    )
    assert tab.goto(link).status == 404
    assert "/setup/" not in new_install.run("prepare", MEMORY_EMBEDDING_MODEL="off").stdout


def test_tool_calls_that_are_saved_late_take_their_place_in_an_open_transcript(
    api, undistilled, page, url
):
    asked, answered = turns = chat("Where is my parcel?", "It left the depot.")
    api.append("t", turns)
    page.goto(url(thread="t"))
    for count in (1, 2):
        calls = [{"type": "tool_use", "id": str(n), "name": "track"} for n in range(count)]
        ok(api.put_memory("t", json=[asked, {"role": "assistant", "content": calls}, answered]))
        expect(page.locator("#turn-1 + .tool-run:has(+ #turn-2) .tool")).to_have_count(count)


def test_an_open_conversation_follows_without_moving_the_reader(
    install, api, integration, undistilled, page, url
):
    api.append("t", chat(*[f"Line {n}" for n in range(1, 41)]))
    page.goto(url(thread="t"))
    page.locator("#turn-20").scroll_into_view_if_needed()
    place = page.locator("#turn-20").bounding_box()
    api.append("t", chat("Line 41", "Line 42"))
    api.append("new", chat("A new one"))
    expect(page.locator("#turn-42")).to_be_attached()
    expect(page.locator("#list")).to_contain_text("A new one")
    expect(page.locator("#turn-count")).to_have_text("42 turns")
    expect(page.get_by_label("Activity")).to_contain_text("2 conversations")
    assert page.locator("#turn-20").bounding_box() == place
    page.get_by_role("button", name="New turns").click()
    expect(page.locator("#turn-42")).to_be_in_viewport()

    page.set_viewport_size({"width": 390, "height": 900})
    page.get_by_role("link", name="Side by side").click()
    expect(page.locator("#pane")).to_contain_text("No working memory")
    api.append("t", chat("Line 43"))
    expect(page.get_by_role("link", name="has moved on")).to_be_in_viewport(ratio=1)
    page.get_by_role("link", name="Transcript").click()

    # An agent that was at work already is not the one being connected.
    after = Thread.objects.get(integration__name=integration, key="t").pk
    arrival = f"{install.url}/manage/{integration}/arrival?after={after}&thread="
    assert [page.request.get(arrival + key).status for key in ("hello", "new")] == [204, 200]

    ok(api.delete("threads/t"))
    expect(page.locator("body")).to_contain_text("may have been erased")
