"""Signing in, over plain HTTP and in Chromium."""

import re
import shutil

import httpx

from tests.support import PASSWORD, TLS

# The shell is the same engine without the browser's own interface, which is costly to draw.
BROWSERS = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")
QUIET_FLAGS = [
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update"),
    "--font-render-hinting=none",  # or words run together in screenshots
]


def signed_in_client(install, name, password=PASSWORD):
    client = install.enter_context(
        httpx.Client(base_url=install.url, follow_redirects=True, timeout=60, verify=TLS)
    )
    client.get("/sign-in")
    form = {"username": name, "password": password}
    client.post(
        "/sign-in", data=form | {"csrfmiddlewaretoken": client.cookies["memory_console_csrf"]}
    )
    return client


def ruling(browser, integration, query, expected, **more):
    """The text of the Recall test's verdict, for mei."""
    theirs = browser.get(f"/memory/{integration}/helper/facts/?person=mei").url
    asked = {"view": "recall", "query": query, "expected": expected, **more}
    page = browser.get(theirs, params=asked).text
    section = re.search(r'<section class="ruling.*?</section>', page, re.DOTALL)[0]
    return " ".join(re.sub(r"<[^>]*>", " ", section).split())


def launch_chromium(playwright):
    path = next(filter(None, map(shutil.which, BROWSERS)), None)
    assert path, "The browser tests need Chromium on the PATH."
    return playwright.chromium.launch(executable_path=path, args=QUIET_FLAGS)


def sign_in(page, name, password=PASSWORD):
    page.get_by_label("Name").fill(name)
    page.get_by_label("Password").fill(password)
    page.keyboard.press("Enter")
