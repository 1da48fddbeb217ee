"""What the console makes of what is typed: in its forms, and in its filters."""

import html
import json
import re

import pytest
from django.contrib.auth.models import User

from agents_memory.models import Agent, ApiKey, AuditEntry, Grant, Integration, Upload
from agents_memory.tenancy.credentials import setup_token
from tests.support import PASSWORD, chat, ok

pytestmark = pytest.mark.usefixtures("undistilled")

BAD_DAYS = ["yesterday", "2026-02-30", "0001-01-01", "9999-12-31", "\0"]


def submit(client, address, files=None, **fields):
    token = {"csrfmiddlewaretoken": client.cookies["memory_console_csrf"]}
    return client.post(address, data=fields | token, files=files)


def error_of(response):
    assert response.status_code == 200
    return html.unescape(re.search(r'class="notice bad"[^>]*>([^<].*?)</p>', response.text)[1])


def value_of(response, name):
    return html.unescape(re.search(rf'name="{name}"[^>]*? value="(.*?)"', response.text)[1])


def ticked(response, name):
    return re.findall(rf'name="{name}" value="([\w-]+)" checked', response.text)


@pytest.mark.parametrize("day", BAD_DAYS)
def test_a_bad_date_is_ignored_and_the_other_filters_apply(api, admin, url, manage, day):
    api.append("old", chat("Tea in March", at="2020-03-01"), user="mei")
    api.append("new", chat("Tea in June", at="2020-06-01"), user="mei")
    dates = {"since": day, "until": "2020-04-01"}
    for address, query in [(url(), {}), (url("search/"), {"q": "tea"})]:
        page = admin.get(address, params=dates | query).text
        assert "in March" in page
        assert "in June" not in page
    assert "No entries" in admin.get(manage("audit"), params=dates).text
    assert "No entries" not in admin.get(manage("audit"), params={"since": day}).text


def test_a_day_is_the_readers_own(api, admin, url):
    api.append("t", chat("Late tea", at="2020-03-01T23:00:00Z"))
    assert "Late tea" not in admin.get(url(), params={"day": "2020-03-02"}).text
    admin.cookies["memory_console_zone"] = "Asia/Tokyo"
    assert "Late tea" in admin.get(url(), params={"day": "2020-03-02"}).text


@pytest.mark.parametrize("number", ["x", "-101", "101.0", "²", "1" * 10])
def test_a_bad_number_leads_to_the_first_page(api, admin, url, number):
    api.append("t", chat(*["Hello"] * 101))
    assert 'id="turn-101"' in admin.get(url(thread="t"), params={"start": 101}).text
    assert 'id="turn-1"' in admin.get(url(thread="t"), params={"start": number}).text


def test_an_unknown_choice_stands_for_the_default(api, admin, url):
    api.append("t", chat("Hello"), user="mei")
    api.remember("Likes tea", user="mei")
    assert 'id="turn-1"' in admin.get(url("?view=x&trouble=x", thread="t")).text
    assert "Likes tea" in admin.get(url("facts/?view=x&status=x")).text


def test_filters_show_what_was_typed_and_are_otherwise_empty(admin, url):
    page = admin.get(url("search/"), params={"q": ' "tea\0 ', "since": "soon"})
    assert value_of(page, "q") == ' "tea\ufffd '
    assert value_of(page, "since") == "soon"
    assert value_of(page, "person") == ""


def test_a_refused_key_is_shown_again_as_it_was_typed(admin, manage):
    assert ticked(admin.get(manage("keys")), "scopes") == ["read", "write"]
    page = submit(admin, manage("keys"), scopes=["read", "erase"], agent="a b", user="mei")
    assert error_of(page).startswith("Agent: must be 1 to 128 letters")
    assert ticked(page, "scopes") == ["read", "erase"]
    assert (value_of(page, "agent"), value_of(page, "user")) == ("a b", "mei")

    page = submit(admin, manage("keys"))
    assert error_of(page).startswith("Scopes: must be one or more of")
    assert ticked(page, "scopes") == []


def test_a_keys_pins_are_trimmed_and_made_storable(admin, manage):
    page = submit(admin, manage("keys"), scopes="read", agent=" ", user=" mei\0 ")
    key = ApiKey.objects.latest("id")
    assert (key.scopes, key.agent, key.user, key.project) == (["read"], None, "mei\ufffd", None)
    assert value_of(page, "user") == ""

    submit(admin, manage("keys"), revoke=key.prefix)
    assert ApiKey.objects.get(pk=key.pk).revoked_at
    assert submit(admin, manage("keys"), revoke="", scopes="read").status_code == 404


def test_an_operator_is_added_changed_and_removed(admin, manage):
    address = manage("operators")
    page = submit(admin, address, name="sam", role="support", password="brief")
    assert error_of(page).startswith("Password: This password is too short")
    assert value_of(page, "name") == "sam"
    assert "<option selected>support</option>" in page.text
    assert "brief" not in page.text

    submit(admin, address, name=" sam ", role="support", password=f" {PASSWORD} ")
    grant = Grant.objects.get(operator__username="sam")
    assert grant.operator.check_password(f" {PASSWORD} ")

    assert error_of(submit(admin, address, grant=grant.pk, role="x")).startswith("Role: must be")
    submit(admin, address, grant=grant.pk, role="viewer")
    assert Grant.objects.get(pk=grant.pk).role == "viewer"
    submit(admin, address, grant=grant.pk, role="viewer", remove="")
    assert not User.objects.filter(username="sam").exists()


def test_the_first_admin_and_a_first_integration(site):
    browser = site.http_client(follow_redirects=True)
    address = f"/setup/{setup_token()}"
    browser.get(address)
    page = submit(browser, address, username="root", password="brief")
    assert error_of(page).startswith("This password is too short")
    assert value_of(page, "username") == "root"
    submit(browser, address, username=" root ", password=PASSWORD)
    assert User.objects.get().username == "root"

    page = submit(browser, "/new-integration", name="a/b")
    assert error_of(page) == "Integration: cannot contain '/'."
    submit(browser, "/new-integration", name=" acme\0 ")
    assert Integration.objects.filter(name="acme\ufffd").exists()


@pytest.mark.parametrize(
    ("name", "typed", "error"),
    [
        ("max_tokens", "many", "max_tokens: must be a valid integer"),
        ("max_tokens", "0", "max_tokens: must be greater than or equal to 1."),
        ("time_zone", "Mars", "time_zone: must be a time zone's name"),
        ("metadata_filter", "{", "metadata_filter: must be JSON"),
        pytest.param("metadata_filter", "[" * 5000, "metadata_filter: must be JSON", id="deep"),
        ("collection", "a\tb", "collection: must be printable text"),
    ],
)
def test_a_refused_setting_is_shown_again_with_the_others(admin, url, name, typed, error):
    page = submit(admin, url("settings/"), scope="agent", **{name: typed})
    assert error_of(page).startswith(error)
    assert value_of(page, name) == typed
    assert ticked(page, "scope") == ["agent"]
    assert Agent.objects.get().scope == "person"


def test_settings_that_are_not_sent_stay_and_boxes_that_are_not_ticked_go(api, admin, url):
    api.configure(max_tokens=777, collection="kept", core_memory=True)
    typed = {"profile_fields": "name, ,city ", "metadata_filter": '{"a":1}', "collection": " "}
    page = submit(admin, url("settings/"), long_term="on", **typed)
    saved = ok(api.get("settings"))
    assert (saved["long_term"], saved["core_memory"]) == (True, False)
    assert (saved["max_tokens"], saved["collection"]) == (777, None)
    assert (saved["profile_fields"], saved["metadata_filter"]) == (["name", "city"], {"a": 1})
    assert "Saved." in page.text
    assert [value_of(page, name) for name in typed] == ["name, city", '{"a": 1}', ""]


def test_core_memory_is_saved_only_with_distinct_names_and_the_latest_version(api, admin, url):
    address = url("facts/?view=core")
    page = submit(admin, address, name=["a", "a"], text=["First", "Second"], version=0)
    assert error_of(page) == "Not saved. Give each section a name of its own."
    assert "Second</textarea>" in page.text

    typed = {"name": [" a ", "emptied"], "text": ["One\r\nTwo\0", " "], "version": 0}
    submit(admin, address, measure=1, **typed)
    assert not Agent.objects.get().core_versions.exists()
    assert "Saved as version 1." in submit(admin, address, **typed).text
    assert Agent.objects.get().core_versions.get().sections == {"a": "One\nTwo\ufffd"}

    page = submit(admin, address, name="a", text="Late", version="x")
    assert "This is their change" in page.text
    assert "Late</textarea>" in page.text
    page = submit(admin, address, restore="x", version=1)
    assert error_of(page) == "Not saved. No such version."


def test_an_imports_options_are_read_and_shown_again(admin, manage):
    assert error_of(submit(admin, manage("imports"))) == "Choose a file first."
    file = ("chat.json", b'[{"role": "user", "content": "Hi"}]')
    address = submit(admin, manage("imports"), files={"file": file}).url

    page = submit(admin, address, agent="a b", assistants="Bot, ,Aide", start="")
    assert "must be 1 to 128 letters" in error_of(page)
    assert (value_of(page, "agent"), value_of(page, "assistants")) == ("a b", "Bot, Aide")
    assert Upload.objects.get().state == "preview"

    submit(admin, address, agent=" helper ", user="", time_zone="", start="")
    options = Upload.objects.get().options
    assert (options["agent"], options["user"], options["time_zone"]) == ("helper", None, "UTC")


def test_a_preview_names_the_blocks_that_it_would_store(admin, manage):
    blocks = [{"label": "persona", "value": "I am kind."}, {"label": "human", "value": "Rows."}]
    files = {"file": ("a.af", json.dumps({"core_memory": blocks, "llm_config": {}}).encode())}
    page = admin.get(submit(admin, manage("imports"), files=files).url).text
    assert "Core memory: persona" in page
    assert "Rows." not in page


def test_an_empty_file_is_not_kept(admin, manage):
    for content in (b"", b"\xef\xbb\xbf\r\n"):
        page = submit(admin, manage("imports"), files={"file": ("chat.csv", content)})
        assert error_of(page) == "This file is empty."
    assert not Upload.objects.exists()


@pytest.mark.parametrize("action", ["start", "discard"])
def test_uploading_again_keeps_the_chosen_agent(admin, manage, action):
    files = {"file": ("chat.json", b'[{"role": "user", "content": "Hi"}]')}
    submit(admin, submit(admin, manage("imports"), files=files).url, agent="sales", **{action: ""})
    address = submit(admin, manage("imports"), files=files).url
    assert value_of(admin.get(address), "agent") == "sales"


def test_nothing_is_erased_for_a_reason_that_is_not_offered(api, admin, url):
    api.append("t", chat("Hello"), user="mei")
    refusal = submit(admin, url("erase", thread="t"), reason="retention")
    assert refusal.status_code == 422
    assert "reason: must be one of" in refusal.text

    address = admin.get(url("facts/?person=mei&to=data")).url
    assert error_of(submit(admin, address, confirmation="may")).startswith("That is not their id")
    assert len(api.turns("t")) == 1
    assert "/receipts/" in submit(admin, address, confirmation=" mei ").url.path


def test_the_pipeline_acts_only_on_a_queue_or_an_agent_that_exists(admin, integration):
    address = f"/pipeline/{integration}/"
    before = AuditEntry.objects.count()
    assert submit(admin, address, retry="nothing").status_code == 200
    assert submit(admin, address, agent="").status_code == 404
    assert AuditEntry.objects.count() == before
    submit(admin, address, retry="embedding")
    assert AuditEntry.objects.latest("id").what == "retried embedding"
