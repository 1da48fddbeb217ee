"""A form that is sent twice acts once."""

import pytest

from agents_memory.console import repeats
from agents_memory.models import ApiKey, Erasure, SentForm
from tests.browsing import form_on, submit
from tests.support import PASSWORD, chat, in_another_thread


@pytest.mark.parametrize("path", ["keys", "connect"])
def test_one_form_makes_one_key_and_shows_it_once(admin, manage, path):
    form = form_on(admin.get(manage(path)), "main .primary")
    first, second = (admin.post(manage(path), data=form) for _ in range(2))
    assert 'id="new-key"' in first.text
    assert 'id="new-key"' not in second.text
    assert "no second key was made" in second.text
    assert ApiKey.objects.count() == 1

    admin.post(manage(path), data=form_on(second, "main .primary"))
    assert ApiKey.objects.count() == 2


def test_a_repeat_that_overtakes_the_first_does_not_act(admin, manage, monkeypatch):
    form, answers = form_on(admin.get(manage("keys")), "main .primary"), []

    def send_again(*_):
        answers.append(in_another_thread(lambda: admin.post(manage("keys"), data=form)))

    monkeypatch.setattr(repeats, "WAIT_SECONDS", 0)
    monkeypatch.setattr("agents_memory.tenancy.credentials.record", send_again)
    admin.post(manage("keys"), data=form)
    assert [answer.status_code for answer in answers] == [409]
    assert ApiKey.objects.count() == 1


def test_a_repeated_erasure_leads_to_the_same_receipt(api, admin, url):
    api.append("t", chat("Hello"), user="mei")
    address = url("erase", thread="t")
    form = form_on(admin.get(address), "[name=reason]")
    first, second = (admin.post(address, data=form) for _ in range(2))
    assert str(Erasure.objects.get().pk) in str(first.url)
    assert second.url == first.url


def test_a_refused_form_is_not_spent(admin, manage):
    form = form_on(admin.get(manage("operators")), "[name=password]") | {"name": "sam"}
    for _ in range(2):
        assert "is needed for a new operator" in admin.post(manage("operators"), data=form).text
    assert not SentForm.objects.exists()
    form |= {"password": PASSWORD, "password_again": PASSWORD}
    for _ in range(2):
        page = admin.post(manage("operators"), data=form).text
        assert "Role of sam" in page
        assert 'class="notice bad" role="alert">' not in page


def test_a_script_that_sends_no_form_id_acts_each_time(admin, manage):
    for _ in range(2):
        submit(admin, manage("keys"), scopes="read")
    assert ApiKey.objects.count() == 2
