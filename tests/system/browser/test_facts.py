"""Facts, their graph, settings and the pipeline, in Chromium."""

import re

from playwright.sync_api import expect

from tests.browsing import sign_in
from tests.support import chat, ok


def test_from_a_fact_to_its_words_its_history_and_an_earlier_date(api, page, url):
    api.say("a", "I live in Bristol.", at="2026-01-10")
    api.say("b", "Good news. I moved to Leeds!", at="2026-03-10")
    page.goto(url("facts/?person=mei"))
    fact = page.locator(".fact")
    expect(fact).to_contain_text(
        re.compile("I moved to Leeds.*I moved to Leeds.*Replaced: I live in Bristol", re.DOTALL)
    )
    page.get_by_label("As of").fill("2026-02-01")
    expect(page.locator(".fact .words")).to_have_text(["I live in Bristol."])
    page.get_by_role("link", name="Turn 1 of").click()
    expect(page.locator(".is-focus .learned")).to_contain_text(
        re.compile("I live in Bristol.*replaced")
    )
    page.locator(".learned").click()
    expect(page.locator(".fact .words")).to_have_text(["I moved to Leeds.", "I live in Bristol."])


def test_the_graph_stays_small_and_a_node_opens_its_facts(api, page, url):
    for n in range(30):
        api.append(
            f"t{n}", chat(f"I live in Town{n}x. I work at Northwind.", "Noted."), user=f"u{n}"
        )
    api.wait_for_facts()
    page.goto(url("facts/?view=graph"))
    expect(page.locator(".graph-view")).to_contain_text(re.compile(r"4\d of 61 entities"))
    expect(page.locator("#graph canvas").first).to_be_visible()
    spot = page.locator("#graph").evaluate(
        "box => box.graph.getElementById('northwind').renderedPosition()"
    )
    page.locator("#graph").click(position=spot)
    expect(page.locator(".graph-side h3")).to_have_text("Northwind")
    expect(page.locator(".graph-side .fact")).to_have_count(30)

    page.get_by_label("Open an entity").fill("Town29x")
    page.keyboard.press("Enter")
    expect(page.locator(".graph-side .fact .words")).to_have_text(["I live in Town29x."])

    page.set_viewport_size({"width": 390, "height": 800})
    page.goto(url("facts/?view=graph&entity=northwind"))
    expect(page.locator("#graph canvas").first).to_be_visible()
    drawn = page.locator("#graph").evaluate(
        "({graph}) => [graph.nodes().length, graph.zoom(), graph.userPanningEnabled()]"
    )
    assert drawn == [9, 1, False]  # a few names at full size, and a swipe scrolls the page


def test_an_admin_changes_who_shares_and_distils_history_again(install, api, tab, url, operator):
    api.configure(long_term=False)
    api.append("t", chat("I live in Leeds.", "Noted."), user="mei")
    tab.goto(url("settings/"))
    sign_in(tab, operator("admin").username)
    tab.get_by_label("Everyone in a project").check()
    tab.get_by_label("Distil facts").check()
    tab.get_by_label("Time zone").fill("Nowhere")
    tab.get_by_role("button", name="Save").click()
    expect(tab.get_by_role("alert")).to_contain_text("time zone")
    tab.get_by_label("Time zone").fill("Europe/Lisbon")
    tab.get_by_role("button", name="Save").click()
    expect(tab.get_by_role("status").first).to_contain_text("Saved")
    assert (
        ok(api.get("settings")).items()
        >= {
            "scope": "project",
            "long_term": True,
            "distillation": "graph",
            "time_zone": "Europe/Lisbon",
        }.items()
    )

    tab.locator(".pipeline-link").click()
    with tab.expect_navigation():
        tab.get_by_role("button", name="Distil again").click()
    api.say("p", "The launch is on 3 May.", project="apollo")
    tab.goto(url("facts/"))
    tab.get_by_role("link", name="Project apollo").click()
    expect(tab.locator(".fact .words")).to_have_text(["The launch is on 3 May."])
    assert api.facts(user="mei") == ["I live in Leeds."]
