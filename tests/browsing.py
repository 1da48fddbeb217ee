"""Signing in to the console, and reading its pages."""

import html
import re

from bs4 import BeautifulSoup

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


def words_of(response):
    """A page's main text, with single spaces."""
    assert response.status_code == 200, response.text
    main = response.text.partition("<main")[2].partition("</main>")[0] or response.text
    return " ".join(
        html.unescape(re.sub(r"<[^>]*>", " ", re.sub("</?bdi[^>]*>", "", main))).split()
    )


def submit(browser, address, **fields):
    token = {"X-CSRFToken": browser.cookies["memory_console_csrf"]}
    return browser.post(address, data=fields, headers=token)


def form_on(response, selector):
    """What a browser would send of the form that holds this element."""
    form = BeautifulSoup(response.text, "html.parser").select_one(selector).find_parent("form")
    values = {}
    for field in form.select("input[name], textarea[name], select[name]"):
        if field.name == "select":
            option = field.select_one("[selected]") or field.option
            value = option.get("value", option.text)
        elif field.name == "textarea":
            value = re.sub(r"\r?\n", "\r\n", field.text.removeprefix("\n"))
        elif field.get("type") not in ("checkbox", "radio"):
            value = field.get("value", "")
        elif field.has_attr("checked"):
            value = field.get("value", "on")
        else:
            continue
        values.setdefault(field["name"], []).append(value)
    return values
