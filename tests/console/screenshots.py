"""Not a test: what scripts/screenshots runs."""

import tempfile
from pathlib import Path

from playwright.sync_api import expect, sync_playwright

from tests.console.browsing import launch_chromium, sign_in
from tests.support import PASSWORD, ROOT, Install


def main():
    with (
        tempfile.TemporaryDirectory() as folder,
        Install(Path(folder) / "home") as install,
        sync_playwright() as playwright,
    ):
        install.up("--demo")
        install.run("createoperator", "admin", "--role=admin", MEMORY_OPERATOR_PASSWORD=PASSWORD)
        page = launch_chromium(playwright).new_page(viewport={"width": 1440, "height": 1180})
        page.goto(install.url)
        sign_in(page, "admin")
        page.get_by_role("link", name="Moving the Friday deploy").click()
        page.get_by_role("link", name="Side by side").click()
        expect(page.locator(".verdict")).to_be_visible()
        expect(page.locator(".pipeline-link")).to_contain_text("up to date", timeout=30_000)
        page.screenshot(path=ROOT / "docs/images/side-by-side.png")


if __name__ == "__main__":
    main()
