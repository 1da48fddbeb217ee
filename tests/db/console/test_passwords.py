"""Signing in with a password, being locked out, and setting a new one."""

import re
from datetime import timedelta
from ipaddress import ip_network

import pytest
from django.contrib.auth.models import User
from django.core.management import CommandError

from agents_memory.models import AuditEntry
from agents_memory.tenancy.credentials import create_operator, setup_token
from agents_memory.tenancy.passwords import reset_tokens
from tests.browsing import signed_in_client, submit
from tests.db.site import run_command
from tests.support import PASSWORD

NEW = "another long password"
NEW_TWICE = {"new_password1": NEW, "new_password2": NEW}


@pytest.fixture(autouse=True)
def quick_hashes(settings):
    settings.PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]


def is_signed_in(browser):
    return browser.get("/").url.path != "/sign-in"


def attempt(site, name, password=PASSWORD, *, forwarded=None):
    """302 if it signs in, 200 if it is refused, and 429 if it is locked out."""
    browser = site.http_client(headers={"X-Forwarded-For": forwarded} if forwarded else {})
    browser.get("/sign-in")
    return submit(browser, "/sign-in", username=name, password=password).status_code


def changes():
    return list(AuditEntry.objects.order_by("id").values_list("actor", "what"))


def test_a_name_is_one_name_in_any_case(site, operator):
    create_operator(name="Émile", password=PASSWORD, role="viewer")
    assert attempt(site, "éMILE") == 302
    for name in ("Émile", "émile", "ÉMILE", "éMile", "émilE"):
        attempt(site, name, "wrong")
    assert attempt(site, "ÉmIlE") == 429
    assert attempt(site, operator().username) == 302


def test_behind_a_trusted_proxy_only_the_guesser_is_locked_out(site, operator, settings):
    settings.MEMORY_TRUSTED_PROXIES = [ip_network("127.0.0.1")]
    name, guesser, owner = operator().username, "203.0.113.9", "198.51.100.7"
    for _ in range(5):
        attempt(site, name, "wrong", forwarded=f"{owner}, {guesser}")
    assert attempt(site, name, forwarded=f"192.0.2.1, {guesser}") == 429
    assert attempt(site, name, forwarded=owner) == 302


def test_the_header_counts_for_nothing_unless_the_proxy_is_trusted(site, operator):
    name = operator().username
    for n in range(5):
        attempt(site, name, "wrong", forwarded=f"192.0.2.{n}")
    assert attempt(site, name, forwarded="192.0.2.99") == 429


def test_a_mistyped_first_password_creates_nobody(site, admin, manage):
    typed = {"password": PASSWORD, "password_again": NEW}
    page = submit(admin, manage("operators"), name="sam", role="viewer", **typed)
    assert "The two passwords differ." in page.text
    assert User.objects.count() == 1

    User.objects.all().delete()
    page = submit(admin, f"/setup/{setup_token()}", username="root", **typed)
    assert "The two passwords differ." in page.text
    assert not User.objects.exists()


def test_changing_a_password_ends_the_other_sessions(site, operator):
    name = operator().username
    here, there = signed_in_client(site, name), signed_in_client(site, name)
    assert 'href="/password"' in here.get("/").text
    submit(here, "/password", old_password=PASSWORD, **NEW_TWICE)
    assert (is_signed_in(here), is_signed_in(there)) == (True, False)
    assert changes() == [(name, "own password")]


def test_a_reset_link_works_once_lifts_the_lock_and_ends_other_sessions(
    site, admin, manage, operator
):
    forgetful = operator()
    name, old = forgetful.username, signed_in_client(site, forgetful.username)
    for _ in range(5):
        attempt(site, name, "wrong")
    page = submit(admin, manage("operators"), grant=forgetful.grants.get().pk, reset="")
    link = re.search(r'id="reset-link">(.*?)<', page.text)[1]

    browser = site.http_client(follow_redirects=True)
    address = browser.get(link).url
    assert "match" in submit(browser, address, new_password1=NEW, new_password2="x").text
    submit(browser, address, **NEW_TWICE)
    assert (is_signed_in(browser), is_signed_in(old)) == (True, False)
    assert (attempt(site, name), attempt(site, name, NEW)) == (200, 302)
    assert site.http_client().get(link).status_code == 404
    assert [what for _, what in changes()] == [
        f"reset link for {name}",
        "own password, by a reset link",
    ]


def test_a_reset_link_ends_after_a_day_or_with_a_new_role(site, operator, monkeypatch):
    forgetful, browser = operator(), site.http_client()
    link = run_command("resetpassword", forgetful.username.upper()).strip()
    assert browser.get(link).status_code == 302
    with monkeypatch.context() as later:
        tomorrow = reset_tokens._now() + timedelta(hours=25)
        later.setattr(reset_tokens, "_now", lambda: tomorrow)
        assert browser.get(link).status_code == 404
    forgetful.grants.update(role="admin")
    assert browser.get(link).status_code == 404


def test_there_is_no_reset_link_for_single_sign_on_or_for_nobody(settings):
    settings.MEMORY_OIDC_ISSUER = "set"
    create_operator(name="ann@example.com", password=None, role="admin")
    for name, refusal in [("ann@example.com", "single sign-on"), ("bob", "No operator")]:
        with pytest.raises(CommandError, match=refusal):
            run_command("resetpassword", name)
