"""A person's data, keys, operators and the audit log, in Chromium."""

import csv
import json
import re

import pytest
from django.db import IntegrityError
from playwright.sync_api import expect

from agents_memory.models import AuditEntry
from tests.browsing import signed_in_client
from tests.support import PASSWORD, chat, ok


def test_export_erase_the_receipt_and_what_the_audit_log_then_shows(
    install, integration, api, admin, url
):
    formula = "=HYPERLINK(1)"
    api.append("chat-1", chat("My flat is damp.", "Sorry."), user="mei@example.com")
    api.append("@t", chat("Hello"), user=formula)
    api.turns("@t")
    admin.goto(url(thread="chat-1"))
    admin.get_by_role("link", name="Their facts").click()
    admin.get_by_role("link", name="Export or erase").click()
    with admin.expect_download() as saved:
        admin.get_by_role("button", name="Download JSON").click()
    assert json.loads(saved.value.path().read_text())["threads"][0]["turns"][1]["text"] == "Sorry."
    admin.get_by_role("button", name="Open as a page").click()
    expect(admin.locator(".export")).to_contain_text("My flat is damp.")
    admin.get_by_role("link", name="Back").click()
    for typed, then in [("mei", "Nothing was erased"), ("mei@example.com", "The person is erased")]:
        admin.get_by_label("Why erase").select_option("legal")
        admin.get_by_label("to confirm").fill(typed)
        admin.get_by_role("button", name="Erase from every agent").click()
        expect(admin.locator("main")).to_contain_text(then)
    expect(admin.locator("main .ledger")).to_contain_text(
        re.compile("Turns removed2.*A legal duty", re.S)
    )

    admin.goto(f"{install.url}/manage/{integration}/audit")
    expect(admin.locator("main")).not_to_contain_text(re.compile("mei@|chat-1|damp"))
    with admin.expect_download() as saved:
        admin.get_by_role("button", name="Export CSV").click()
    rows = list(csv.DictReader(saved.value.path().read_text("utf-8-sig").splitlines()))
    assert {(row["person"], row["thread"]) for row in rows} >= {(f"'{formula}", "'@t")}
    admin.get_by_label("Person's id").fill("mei@example.com")
    admin.get_by_role("button", name="Filter").click()
    done = ["erase", "export", "export", "read", "read", "read"]  # facts, conversation and list
    expect(admin.locator("tbody .badge")).to_have_text(done)
    with pytest.raises(IntegrityError, match="never changed"):
        AuditEntry.objects.filter(integration__name=integration).delete()


def test_an_admin_makes_a_key_and_gives_a_role_but_cannot_reach_beyond(
    install, integration, api, admin, operator
):
    everywhere = operator("viewer", None)
    admin.goto(f"{install.url}/manage/{integration}/keys")
    admin.get_by_label("Only for this person").fill("mei")
    # Twice before any answer can come, as a double click does on a slow line.
    admin.get_by_role("button", name="Create key").evaluate(
        "button => { button.click(); setTimeout(() => button.click()); }"
    )
    key = admin.locator("#new-key").inner_text()
    expect(admin.locator("tbody tr", has_text="mei")).to_have_count(1)
    assert install.client(key).append("t", chat("Hi"))["seqs"] == [1]
    assert ok(api.get("threads/t"))["user"] == "mei"

    admin.get_by_role("link", name="Operators").last.click()
    admin.get_by_label("Name").fill(name := f"new-{integration}")
    admin.get_by_label("First password").fill(PASSWORD)
    admin.get_by_label("Type it again").fill(PASSWORD)
    admin.get_by_role("button", name="Add operator").click()
    admin.get_by_label(f"Role of {name}").select_option("admin")
    admin.get_by_role("button", name="Change").click()
    expect(admin.get_by_label(f"Role of {name}")).to_have_value("admin")

    new = signed_in_client(install, name)
    token = {"X-CSRFToken": new.cookies["memory_console_csrf"]}
    new.post(f"/manage/{integration}/keys", data={"revoke": key[:13]}, headers=token)
    assert install.client(key).get("threads").status_code == 401
    beyond = {"grant": everywhere.grants.get().pk, "role": "admin"}
    assert (
        new.post(f"/manage/{integration}/operators", data=beyond, headers=token).status_code == 403
    )


def test_retention_shows_what_it_would_erase_and_needs_a_yes(api, admin, url):
    api.append("old", chat("From long ago", at="2020-01-01"))
    admin.goto(url("settings/"))
    admin.get_by_label("Erase after").fill("90")
    expect(admin.locator("#retention")).to_contain_text(
        re.compile("1 conversation.*From long ago", re.S)
    )
    admin.get_by_role("button", name="Save").click()
    expect(admin.get_by_role("alert")).to_contain_text("Not saved")
    admin.get_by_label("Erase them when I save").check()
    admin.get_by_role("button", name="Save").click()
    expect(admin.get_by_text("Saved.")).to_be_visible()
    assert ok(api.get("settings"))["retention_days"] == 90
