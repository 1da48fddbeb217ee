"""Not a test: what scripts/screenshots runs."""

import tempfile
from pathlib import Path

from playwright.sync_api import expect, sync_playwright

from benchmarks.throwaway import Throwaway
from tests.browsing import sign_in
from tests.support import PASSWORD, ROOT
from tests.system.browser.chromium import launch_chromium

IMAGES = ROOT / "docs/images"


def main():
    with (
        tempfile.TemporaryDirectory() as folder,
        Throwaway(Path(folder) / "home") as install,
        sync_playwright() as playwright,
    ):
        install.up("--demo")
        install.run("createoperator", "admin", "--role=admin", MEMORY_OPERATOR_PASSWORD=PASSWORD)
        page = launch_chromium(playwright).new_page(viewport={"width": 1440, "height": 1180})
        page.goto(install.url)
        sign_in(page, "admin")
        expect(page.locator(".pipeline-link")).to_contain_text("up to date", timeout=90_000)
        page.reload()
        page.get_by_role("link", name="Moving the Friday deploy").click()
        page.get_by_role("link", name="Side by side").click()
        expect(page.locator(".verdict")).to_be_visible()
        page.screenshot(path=IMAGES / "side-by-side.png")

        page.set_viewport_size({"width": 1440, "height": 1080})
        page.goto(f"{install.url}/memory/demo-shop/gear-adviser/conversations/")
        page.get_by_role("link", name="Packing for the West Highland Way").click()
        page.locator("#turn-18").get_by_role("link", name="Why this reply?").click()
        expect(page.locator(".why")).to_be_visible()
        expect(page.locator(".bars")).to_be_visible()
        page.screenshot(path=IMAGES / "why.png")

        page.set_viewport_size({"width": 1440, "height": 800})
        page.goto(f"{install.url}/memory/demo-shop/customer-support/conversations/")
        page.locator("#list a", has=page.locator(".badge")).first.click()
        expect(page.locator(".transcript")).to_be_visible()
        expect(page.locator(".bars")).to_be_visible()
        page.screenshot(path=IMAGES / "conversations.png")

        page.get_by_role("link", name="Facts", exact=True).click()
        expect(page.locator(".fact").first).to_be_visible()
        expect(page.locator(".pipeline-link")).to_contain_text("up to date")
        page.screenshot(path=IMAGES / "facts.png")

        page.goto(f"{install.url}/memory/demo-shop/gear-adviser/conversations/")
        page.get_by_role("link", name="What else for camping with a dog").click()
        page.get_by_role("link", name="Their facts").click()
        page.get_by_role("link", name="Recall test").click()
        expect(page.locator("#recalled")).to_be_attached()
        page.goto(f"{page.url}&query=Which+shop+is+nearest+to+me%3F&expected=Leeds")
        expect(page.locator(".ruling")).to_be_visible()
        page.screenshot(path=IMAGES / "recall-test.png")

        page.set_viewport_size({"width": 1440, "height": 1260})
        page.goto(f"{install.url}/memory/demo-shop/gear-adviser/conversations/")
        page.get_by_role("link", name="What else for camping with a dog").click()
        page.get_by_role("link", name="Export or erase them").click()
        expect(page.locator("#erase")).to_be_visible()
        page.screenshot(path=IMAGES / "erase.png")


if __name__ == "__main__":
    main()
