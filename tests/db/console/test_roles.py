"""What each role may download, and which operators an admin may change."""

import pytest

from agents_memory.models import Grant
from agents_memory.tenancy.credentials import create_operator, ensure_integration
from tests.browsing import signed_in_client, submit, words_of
from tests.support import chat, ok


def test_only_support_is_offered_downloads(site, api, operator, url, undistilled):
    api.append("t", chat("Hello"), user="mei")
    ok(api.put_memory("t", json=chat("Hello")))
    for role, offered in [("viewer", 0), ("support", 2)]:
        browser = signed_in_client(site, operator(role).username)
        page = browser.get(url("?view=working-memory", thread="t"))
        assert words_of(page).count("Download") == offered


@pytest.mark.parametrize("place", [None, "elsewhere"])
def test_an_admin_gives_no_role_to_somebody_who_reaches_further(
    admin, manage, operator, settings, place
):
    settings.MEMORY_OIDC_ISSUER = "set"
    by_provider = create_operator(name="a@b.org", password=None, role="admin", integration=place)
    for wider in (operator("admin", place), by_provider):
        page = submit(admin, manage("operators"), name=wider.username.upper(), role="viewer")
        assert "where you are not an admin" in page.text
        assert wider.grants.count() == 1


@pytest.mark.parametrize("place", [None, "elsewhere"])
def test_an_admin_cannot_touch_the_local_role_of_somebody_who_reaches_further(
    site, admin, manage, operator, place
):
    wider = operator("support")
    here = wider.grants.get()
    Grant.objects.create(
        operator=wider, role="viewer", integration=place and ensure_integration(place)
    )
    assert f"Role of {wider.username}" not in admin.get(manage("operators")).text
    for action in ({"role": "viewer"}, {"remove": ""}, {"reset": ""}):
        assert submit(admin, manage("operators"), grant=here.pk, **action).status_code == 403
    assert Grant.objects.get(pk=here.pk).role == "support"

    everywhere = signed_in_client(site, operator("admin", None).username)
    submit(everywhere, manage("operators"), grant=here.pk, role="viewer")
    assert Grant.objects.get(pk=here.pk).role == "viewer"


def test_an_admin_of_all_but_one_gains_nothing_through_an_admin_of_all(site, manage, operator):
    lowered, whole = operator("admin", None), operator("admin", None)
    operator("viewer")
    Grant.objects.create(operator=lowered, role="viewer", integration=ensure_integration("shut"))
    browser = signed_in_client(site, lowered.username)
    answer = submit(browser, manage("operators"), grant=whole.grants.get().pk, reset="")
    assert answer.status_code == 403
