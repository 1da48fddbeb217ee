"""Two operators' edits never overwrite each other unseen."""

import pytest

from agents_memory.models import Grant
from tests.browsing import form_on, words_of
from tests.support import ok

pytestmark = pytest.mark.usefixtures("undistilled")


def test_a_stale_settings_page_does_not_widen_the_scope_again(api, admin, url):
    address = url("settings/")
    api.configure(scope="agent", what_to_keep="Pets.\nDiets.")
    form = form_on(admin.get(address), "[name=scope]")
    api.configure(scope="person", max_loops=7, what_to_keep="Pets.")
    form |= {"max_tokens": "777", "max_loops": "9"}

    # A mistake of one's own must not make the page forget that it is stale.
    refused = admin.post(address, data=form | {"time_zone": "Mars"})
    page = admin.post(address, data=form_on(refused, "[name=scope]") | {"time_zone": "UTC"})
    said = words_of(page)
    assert "Not saved: key mc_" in said
    assert "scope agent → person" in said
    assert "max_loops 5 → 7 , which saving replaces with your 9" in said
    assert ok(api.get("settings"))["max_tokens"] != 777

    assert "Saved." in admin.post(address, data=form_on(page, "[name=scope]")).text
    expected = {"scope": "person", "max_tokens": 777, "max_loops": 9, "what_to_keep": "Pets."}
    assert expected.items() <= ok(api.get("settings")).items()


@pytest.mark.parametrize("opened", [None, "{", "[]", '{"unknown": 1}'])
def test_settings_are_saved_when_nobody_is_overruled(api, admin, url, opened):
    form = form_on(admin.get(url("settings/")), "[name=scope]") | {"max_loops": "7"}
    api.configure(max_loops=7)
    form |= {"opened": opened} if opened else {}
    assert "Saved." in admin.post(url("settings/"), data=form).text


def test_a_mistake_in_core_memory_does_not_hide_a_later_version(api, admin, url):
    address = url("facts/?view=core")
    form = form_on(admin.get(address), "[name=text]") | {"name": "", "text": "Mine"}
    ok(api.put("core", json={"sections": {"persona": "Theirs"}}))
    refused = admin.post(address, data=form)
    page = admin.post(address, data=form_on(refused, "[name=text]") | {"name": ["mine", ""]})
    assert "This is their change" in page.text
    assert ok(api.get("core"))["sections"] == {"persona": "Theirs"}


def test_a_role_that_was_changed_or_removed_meanwhile_is_not_overwritten(admin, manage, operator):
    address, grant = manage("operators"), operator("admin").grants
    form = form_on(admin.get(address), "[name=seen]") | {"role": "support"}
    grant.update(role="viewer")
    page = admin.post(address, data=form)
    assert "from admin to viewer" in page.text
    assert grant.get().role == "viewer"

    page = admin.post(address, data=form_on(page, "[name=seen]"))
    assert grant.get().role == "support"
    Grant.objects.filter(role="support").delete()
    assert "has removed that role" in admin.post(address, data=form_on(page, "[name=seen]")).text
