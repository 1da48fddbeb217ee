import uuid

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.console.browsing import launch_chromium, sign_in
from tests.support import PASSWORD

expect.set_options(timeout=20_000)


@pytest.fixture(scope="session")
def browser():
    with sync_playwright() as playwright:
        yield launch_chromium(playwright)


@pytest.fixture
def tab(browser):
    """Fails the test on a script error, a breach of the content policy or a foreign request."""
    faults = []
    with browser.new_context(
        viewport={"width": 1440, "height": 900}, timezone_id="Asia/Tokyo"
    ) as context:
        page = context.new_page()
        page.on("pageerror", faults.append)
        page.on("dialog", faults.append)
        page.on("console", lambda note: "Security Policy" in note.text and faults.append(note.text))
        page.on(
            "request",
            lambda sent: sent.url.startswith("http://127.0.0.1") or faults.append(sent.url),
        )
        yield page
    assert faults == []


@pytest.fixture
def operator(install, integration):
    from agents_memory.credentials import create_operator

    def make(role="support", integration=integration):
        name = uuid.uuid4().hex[:10]
        return create_operator(name=name, password=PASSWORD, role=role, integration=integration)

    return make


@pytest.fixture
def url(install, integration):
    """The address of a page of the agent `helper`, or of the thread with this key."""
    from agents_memory.models import Thread

    def build(path="conversations/", *, thread=None):
        if thread:
            found = Thread.objects.get(integration__name=integration, key=thread)
            path = f"conversations/{found.pk}/{'' if path == 'conversations/' else path}"
        return f"{install.url}/memory/{integration}/helper/{path}"

    return build


@pytest.fixture
def page(tab, install, operator):
    tab.goto(install.url)
    sign_in(tab, operator().username)
    tab.wait_for_url("**/memory/**")
    return tab


@pytest.fixture
def admin(tab, install, operator):
    tab.goto(install.url)
    sign_in(tab, operator("admin").username)
    tab.wait_for_url("**/memory/**")
    return tab
