import re
import uuid
from contextlib import suppress

import pytest
from django.contrib.auth.models import User
from django.db import connection
from django.test import Client
from playwright.sync_api import Error, expect, sync_playwright

from agents_memory.models import Integration
from tests.system.browser.chromium import launch_chromium

expect.set_options(timeout=20_000)
FAULTS = re.compile("Security Policy|htmx:sendAbort")


@pytest.fixture(scope="package")
def window(pytestconfig):
    """One for all, as opening it takes seconds. Its event loop must not outlive these tests."""
    with sync_playwright() as playwright:
        # Uncaptured, so that whoever runs the tests sees if it has to be installed.
        with pytestconfig.pluginmanager.getplugin("capturemanager").global_and_fixture_disabled():
            browser = launch_chromium(playwright)
        context = browser.new_context(
            viewport={"width": 1440, "height": 900}, timezone_id="Asia/Tokyo"
        )
        context.new_page()
        yield context
        # Django keeps a connection apart for event loops, and a later loop would inherit this one.
        connection.close()


@pytest.fixture
def tab(window):
    """Fails the test on a script error, a breach of the content policy or a foreign request."""
    faults = []
    window.clear_cookies()
    window.set_offline(False)
    with window.new_page() as page:
        page.on("pageerror", faults.append)
        page.on("dialog", faults.append)
        page.on("console", lambda note: FAULTS.search(note.text) and faults.append(note.text))
        page.on(
            "request",
            lambda sent: sent.url.startswith("http://127.0.0.1") or faults.append(sent.url),
        )
        yield page
        with suppress(Error):  # a blank page has no storage
            page.evaluate("localStorage.clear()")
    assert faults == []


@pytest.fixture
def signed_in_as(tab, install, api, integration):
    """Without the form, whose password hashing would be much of a short test."""

    def sign_in(role):
        operator, client = User.objects.create(username=uuid.uuid4().hex[:10]), Client()
        operator.grants.create(integration=Integration.objects.get(name=integration), role=role)
        client.force_login(operator, "django.contrib.auth.backends.ModelBackend")
        ((name, cookie),) = client.cookies.items()
        tab.context.add_cookies([{"name": name, "value": cookie.value, "url": install.url}])
        tab.goto(install.url)
        return tab

    return sign_in


@pytest.fixture
def page(signed_in_as):
    return signed_in_as("support")


@pytest.fixture
def admin(signed_in_as):
    return signed_in_as("admin")
