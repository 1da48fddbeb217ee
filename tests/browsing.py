"""Signing in to the console, and reading its pages."""

import re

from tests.support import PASSWORD


def signed_in_client(site, name, password=PASSWORD):
    client = site.http_client(follow_redirects=True)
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


def sign_in(page, name, password=PASSWORD):
    """In a browser."""
    page.get_by_label("Name").fill(name)
    page.get_by_label("Password").fill(password)
    page.keyboard.press("Enter")
