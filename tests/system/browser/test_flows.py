"""Moving about the console, in Chromium."""

import json
import re

from playwright.sync_api import expect

from tests.browsing import sign_in
from tests.conversations import LONG, user
from tests.support import chat, ok


def test_import_compare_find_by_meaning_forget_and_erase(install, integration, api, page, tmp_path):
    call = {"role": "assistant", "tool_calls": [{"id": "1", "function": {"name": "find_vet"}}]}
    ask, answer = chat(
        "Our puppy Rex swallowed a sock yesterday.", "The clinic on Mill Road is open."
    )
    pet = {
        "id": "pet",
        "user": "mei",
        "messages": [ask, call, {"role": "tool", "content": "Mill Road"}, answer],
    }
    others = [
        {"id": n, "user": "ann", "messages": chat(f"Invoice {n} is wrong.", "Fixed.")}
        for n in range(60)
    ]
    (tmp_path / "chats.json").write_text(json.dumps([pet, *others]))
    install.run("import", tmp_path / "chats.json", "--integration", integration, "--agent=helper")
    api.wait_for_facts()
    api.wait_for_vectors()

    page.goto(install.url)
    expect(page.locator("#list li")).to_have_count(50)
    page.get_by_role("link", name="Older").click()
    expect(page.locator("#list li")).to_have_count(11)
    page.get_by_role("link", name="Our puppy").click()
    page.get_by_role("link", name="Side by side").click()
    expect(page.locator(".verdict")).to_contain_text("The model still has all 2 turns.")
    expect(page.locator(".column-heads")).to_contain_text("imported")
    expect(page.locator(".tool summary")).to_contain_text(["tool call find_vet", "result find_vet"])

    page.keyboard.press("/")
    page.get_by_role("searchbox").press_sequentially("dog ate clothing")
    expect(page).to_have_url(re.compile("clothing"))
    expect(page.get_by_role("status")).to_contain_text("Ranked by meaning and words")
    page.locator(".hits li", has_text="turn 1").get_by_role("link", name="swallowed a sock").click()
    expect(page.locator(".is-focus")).to_contain_text("swallowed")

    page.get_by_role("link", name="Facts", exact=True).click()
    page.get_by_role("searchbox").fill("ME")
    expect(page.locator("#list li")).to_have_count(1)
    page.locator("#list").get_by_role("link", name="mei").click()
    expect(page.get_by_role("heading", name="mei")).to_be_visible()
    expect(page.locator(".fact .words")).to_contain_text("Our puppy Rex swallowed a sock yesterday")
    page.get_by_role("link", name="Forget").click()
    expect(page.get_by_role("dialog")).to_contain_text("Where it was said")
    page.get_by_role("button", name="Forget fact").click()
    expect(page.get_by_role("heading", name="The fact is forgotten")).to_be_visible()
    assert api.facts(user="mei") == []

    page.get_by_role("link", name="Conversations", exact=True).click()
    page.get_by_role("searchbox").fill("mei")
    expect(page.locator("#list li")).to_have_count(1)
    expect(page.locator("#list")).not_to_contain_text("Our puppy")
    page.locator("#list li").get_by_role("link").first.click()
    page.get_by_role("link", name="Erase", exact=True).click()
    page.get_by_role("link", name="Cancel").click()
    expect(page.get_by_role("dialog")).to_be_hidden()
    page.get_by_role("link", name="Erase", exact=True).click()
    expect(page.get_by_role("dialog")).to_contain_text("2 turns")
    page.get_by_role("button", name="Erase conversation").click()
    expect(page.get_by_role("heading", name="The conversation is erased")).to_be_visible()
    assert api.get("threads/pet").status_code == 404
    page.go_back()
    expect(page.locator("body")).to_contain_text("may have been erased")
    assert "puppy" not in page.evaluate("JSON.stringify([{...localStorage}, {...sessionStorage}])")


def test_a_slow_erasure_ends_at_its_receipt_though_the_page_hears_of_it_first(api, page, url):
    def answer_after_a_poll(route):
        erased = route.fetch(max_redirects=0)
        page.wait_for_event("response", lambda response: "hx-refresh" in response.headers)
        page.wait_for_event("response")  # by now a reload would have begun
        route.fulfill(response=erased)

    api.append("t", chat("Hello"))
    page.goto(url(thread="t"))
    page.get_by_role("link", name="Erase", exact=True).click()
    expect(page.get_by_role("dialog")).to_be_visible()
    page.route(re.compile("/erase"), answer_after_a_poll)
    page.get_by_role("button", name="Erase conversation").click()
    expect(page.get_by_role("heading", name="The conversation is erased")).to_be_visible()


def test_side_by_side_folds_lost_turns_and_opens_them(api, page, url):
    turns = chat(*[f"Line number {n}." for n in range(1, 41)])
    api.append("t", turns)
    summary = {"role": "user", "content": "Summary of earlier conversation: lines."}
    headers = {"X-Summarised": "13-34", "X-Tokens": "3912", "X-Iteration": "9"}
    ok(api.put_memory("t", json=[summary, *turns[34:]], headers=headers))

    page.goto(url("?view=side-by-side", thread="t"))
    expect(page.locator(".verdict h3")).to_have_text(
        "The model still has 6 of 40 turns. 22 are summarised, 12 are gone."
    )
    expect(page.locator(".counts")).to_contain_text(
        re.compile(r"3,912 tokens.*iteration 9.*v1", re.DOTALL)
    )
    expect(page.locator(".row.fate-summarised .right")).to_contain_text("Summary of earlier")
    expect(page.locator("#turn-20")).to_have_count(0)
    page.get_by_role("link", name="Show turns 15–33").click()
    expect(page.locator("#turn-15")).to_be_in_viewport()
    expect(page.locator(".row.fate-summarised #turn-20")).to_contain_text("Line number 20.")


def test_working_memory_that_is_missing_unknown_or_binary_says_so(api, page, url):
    api.append("t", chat("hi"))
    page.goto(url("?view=working-memory", thread="t"))
    expect(page.locator("#pane")).to_contain_text("normal for a conversation that ended cleanly")
    for payload, shown in [
        (b"state: waiting", "state: waiting"),
        (b"\x80\x04\x00", "00000000  80 04 00"),
    ]:
        ok(api.put_memory("t", content=payload, headers={"X-Tokens": "7"}))
        page.reload()
        expect(page.locator(".raw")).to_contain_text(shown)
        expect(page.locator(".counts")).to_contain_text("7 tokens")
    page.get_by_role("link", name="Side by side").click()
    expect(page.locator("#pane")).to_contain_text("cannot be compared")


def test_keys_move_and_every_view_survives_reload_and_back(api, page, url):
    for name in ("older", "newer"):
        api.append(name, chat(f"The {name} one"))
    page.goto(url())
    heading = page.locator(".pane-title h2")
    page.keyboard.press("j")
    expect(heading).to_have_text("The newer one")
    page.keyboard.press("3")
    expect(page.locator("#view-side-by-side")).to_have_attribute("aria-current", "page")
    page.keyboard.press("j")
    expect(heading).to_have_text("The older one")
    page.reload()
    expect(heading).to_have_text("The older one")
    expect(page.locator("#view-side-by-side")).to_have_attribute("aria-current", "page")
    page.go_back()
    expect(heading).to_have_text("The newer one")
    page.wait_for_load_state()
    page.keyboard.press("?")
    expect(page.get_by_role("dialog")).to_contain_text("Keyboard shortcuts")


def test_dates_and_badges_follow_the_readers_time_zone(api, page, url):
    api.append("a", chat("Is anyone there?", at="2026-03-01T20:00:00Z"))  # 2 March in Tokyo
    api.append("b", chat("Thanks, bye", at="2026-03-01T10:00:00Z"))
    page.goto(url())
    expect(page.locator("#list .badge")).to_have_text(["no reply"])
    page.get_by_title("Filter by date").click()
    page.get_by_label("From").fill("2026-03-02")
    expect(page.locator("#list li")).to_have_count(1)
    expect(page.locator("#list time")).to_have_attribute("title", "Mon 2 Mar 2026, 05:00:00 JST")


def test_a_hit_opens_a_long_conversation_at_the_matching_words(api, page, url):
    long = "Nothing to see here. " * 600 + "Then the Quagga arrived."
    api.append("t", chat(*["filler"] * 240, long, *["filler"] * 80))
    page.goto(url("search/?q=quagga"))
    expect(page.locator("mark")).to_have_text("Quagga")
    page.locator("mark").click()
    expect(page.locator("#turn-241")).to_be_in_viewport()
    expect(page.locator("#turn-241")).to_contain_text("Then the Quagga arrived.")
    page.get_by_role("link", name="Earlier").first.click()
    expect(page.locator("#turn-200")).to_be_attached()


def test_a_failed_request_shows_an_error_and_an_expired_sign_in_leaves_the_page(api, page, url):
    for name in ("first", "second"):
        api.append(name, chat(f"The {name} one"))
    # A hidden page does not poll, so it is the clicks that meet the failures.
    page.add_init_script("Object.defineProperty(document, 'hidden', {value: true})")
    page.goto(url())
    ok(api.delete("threads/first"))
    page.get_by_role("link", name="The first one").click()
    expect(page.get_by_role("alert")).to_contain_text("may have been erased")

    page.context.clear_cookies()
    page.get_by_role("link", name="The second one").click()
    expect(page).to_have_url(re.compile(r"/sign-in\?next=/memory/"))
    sign_in(page, "nobody", "wrong")
    expect(page.get_by_role("alert")).to_contain_text("do not match")


def test_the_api_reference_works_from_local_files(install, tab):
    tab.goto(f"{install.url}/api/v1/docs")
    expect(tab.get_by_text("Working memory", exact=True)).to_be_visible()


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
