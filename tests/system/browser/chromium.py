"""Starting Chromium, and signing in there."""

import shutil

from tests.support import PASSWORD

# The shell is the same engine without the browser's own interface, which is costly to draw.
BROWSERS = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")


QUIET_FLAGS = [
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update"),
    "--font-render-hinting=none",  # or words run together in screenshots
]


def launch_chromium(playwright):
    path = next(filter(None, map(shutil.which, BROWSERS)), None)
    assert path, "The browser tests need Chromium on the PATH."
    return playwright.chromium.launch(executable_path=path, args=QUIET_FLAGS)


def sign_in(page, name, password=PASSWORD):
    page.get_by_label("Name").fill(name)
    page.get_by_label("Password").fill(password)
    page.keyboard.press("Enter")
