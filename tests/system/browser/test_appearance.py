"""Every page, with the demo and with awkward text: accessible, within the screen, and inert."""

import json
from itertools import cycle

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from agents_memory.demo import load_demo
from agents_memory.models import SummaryJob, Thread
from tests.browsing import sign_in
from tests.support import chat, eventually, ok

HTML = "<img src=x onerror=alert(1)><script>alert(2)</script>"
MARKDOWN = (
    "# Title\n**bold** ![pixel](https://example.invalid/p.png) [bad](javascript:alert(3))\n\n"
    "|a|\n|:-:|\n|b|\n\n"
)


def check(page, addresses, theme, width, axe_on=None):
    page.emulate_media(color_scheme=theme)
    page.set_viewport_size({"width": width, "height": 900})
    for address in addresses:
        assert page.goto(address).status == 200
        assert page.evaluate("document.documentElement.scrollWidth") <= width, address
        if axe_on is None or address in axe_on:
            results = Axe().run(page)
            assert results.violations_count == 0, f"{address}\n{results.generate_report()}"
        injected = "main img[src=x], main script:not(#graph-data), main a[href^=javascript]"
        expect(page.locator(injected)).to_have_count(0)


@pytest.mark.parametrize(("theme", "width"), [("dark", 1440), ("light", 390)])
def test_awkward_text_stays_text_on_every_page(install, integration, api, admin, url, theme, width):
    page = admin
    name = HTML + "w" * 190
    turns = chat(
        HTML + "x" * 20_000, MARKDOWN + HTML, "مرحبًا بالعالم", speaker=name, metadata={HTML: HTML}
    )
    api.append(name, turns, user=name, title=name, project=name)
    call = {
        "role": "assistant",
        "tool_calls": [{"function": {"name": name, "arguments": HTML + "\ud800"}}],
    }
    ok(api.put_memory(name, content=json.dumps([turns[1], call])))
    api.remember(f"Before {name}", name=name, thread=name, seq=1)
    fact = api.remember(name, name=name, thread=name, seq=1, quote=HTML)
    api.say("graph", f"My manager is Priya {HTML}", user=name)
    api.say("graph", "I live in Leeds.", user=name)
    ok(api.put("core", params={"user": name}, json={"sections": {name: HTML}}))
    api.append("gone", chat("x"))
    receipt = ok(api.delete("threads/gone?reason=request"))
    ok(api.link(name, HTML), 201)
    api.recall(HTML, user=name, thread="graph", metadata={HTML: HTML})
    api.say("graph", "And again.", user=name)
    ok(api.post("../other/facts", json={"text": HTML, "user": HTML}), 201)

    views = ["?view=working-memory", "?view=side-by-side", "erase", ""]
    pages = [
        "facts/?status=all",
        f"facts/{fact['id']}/",
        f"facts/{fact['id']}/forget",
        "search/?q=onerror",
        f"facts/{fact['bucket']}/?view=recall&query=Priya+onerror&expected=Before&budget=500",
        "settings/",
        f"facts/{fact['bucket']}/?view=core",
        f"facts/{fact['bucket']}/?view=timeline",
        f"people/{fact['bucket']}/",
        "facts/?view=graph",
        *("review/?show=all", "quality/", "quality/recalls", "receipts/", "quality/checks"),
    ]
    addresses = [
        *(f"{install.url}/{path}" for path in ("sign-in", f"pipeline/{integration}/")),
        f"{install.url}/memory/{integration}/",
        f"{install.url}/find/{integration}/?q=onerror",
        f"{install.url}/people/{integration}/{fact['bucket']}/",
        url(thread="graph") + "?why=6",
        *(
            f"{install.url}/manage/{integration}/{path}"
            for path in ("keys", "operators", "audit", "imports", "connect")
        ),
        *map(url, ["conversations/", f"receipts/{receipt['id']}", *pages]),
        *(url(view, thread=name) for view in views),
    ]
    # Each page gets one of the two looks, and the transcript gets both.
    check(page, [*addresses[theme == "dark" : -1 : 2], addresses[-1]], theme, width)
    expect(page.locator("#turn-2 strong")).to_have_text("bold")
    expect(page.locator("#turn-2")).to_contain_text(HTML)
    expect(page.locator("#turn-2")).to_contain_text("Image not loaded")
    expect(page.locator("#turn-3 .words")).to_have_css("direction", "rtl")
    page.locator("#turn-1").get_by_role("button", name="Show more").click()
    expect(page.locator("#turn-1 .words")).to_have_css("max-height", "none")


@pytest.fixture(scope="module")
def demo(install):
    load_demo()
    eventually(lambda: not SummaryJob.objects.filter(thread__key="plan-noor-2"))
    return Thread.objects.filter(integration__name__startswith="demo-")


def test_the_demo_shows_every_fate_of_a_turn(install, demo, tab, operator):
    looks = cycle([("light", 1440), ("dark", 390)])
    tab.goto(install.url)
    sign_in(tab, operator("admin", None).username)
    tab.wait_for_url("**/memory/**")
    for title, verdict in [
        ("Moving the Friday deploy", "16 are summarised, 4 are gone"),
        (
            "Why is the search build red?",
            "1 of those is shortened. 2 are newer than the checkpoint",
        ),
        ("Checkout latency alert", "8 are probably summarised"),
        ("Venue, food and the running order", "18 are summarised"),
        ("Packing for the West Highland Way", "12 are gone"),
    ]:
        thread = demo.get(title=title)
        place = f"{install.url}/memory/{thread.integration.name}/{thread.agent.name}"
        address = f"{place}/conversations/{thread.pk}/?view=side-by-side"
        check(tab, [address], *next(looks), axe_on=[address] * ("summarised" in verdict))
        expect(tab.locator(".verdict")).to_contain_text(verdict)
