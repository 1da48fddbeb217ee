"""The counts over time, their cases, and saved recall checks."""

import html
import re
from datetime import timedelta

import pytest
from django.core.management import CommandError
from django.utils import timezone

from agents_memory import tasks
from agents_memory.models import QualityCount, RecallCheck
from tests.browsing import signed_in_client, submit, words_of
from tests.conversations import DINNER, user
from tests.db.site import run_command
from tests.support import ok, tables_holding


@pytest.fixture
def browser(site, operator):
    return signed_in_client(site, operator().username)


def metrics(api):
    text = api.get("../../metrics").text
    found = re.findall(
        r'^memory_(\w+)\{agent="helper"(?:,window="24h")?\} (\d+)', text, re.MULTILINE
    )
    return {name: int(value) for name, value in found if value != "0"}


@pytest.fixture
def eventful(api, settings):
    api.configure(long_term=False)
    api.recall("nothing yet")
    api.append("t", DINNER, user="mei")
    ok(api.put_memory("t", json=[user(DINNER[-2]["text"])]))
    api.wait_until_idle()
    api.configure(long_term=True)
    for text in ("Lives in Lund.", "Lives in Kiel.", "Lives in Oslo."):
        api.remember(text, user="mei", name="home")
    api.mark("Oslo", "reject")
    api.recall("taxi", max_tokens=100)
    settings.MEMORY_EMBEDDING_MODEL = "/no/such/model"
    api.recall("Kiel")


COUNTS = {
    **{"facts_made": 3, "facts_replaced": 1, "facts_rejected": 1},
    **{"recalls": 3, "recalls_empty": 1, "recalls_cut": 1, "recalls_degraded": 1},
    **{"conversations": 1, "conversations_context_lost": 1},
}


def test_the_counts_are_metrics_and_follow_a_merge_a_restore_and_an_erasure(
    api, eventful, tmp_path
):
    assert metrics(api) == COUNTS
    tasks.merge_counters()
    run_command("backup", tmp_path / "backup.zip")
    run_command("restore", tmp_path / "backup.zip")
    assert metrics(api) == COUNTS
    ok(api.delete("users/mei"))
    tasks.merge_counters()
    assert not QualityCount.objects.exists()


def test_each_bar_leads_to_as_many_cases_as_it_counts(eventful, browser, url):
    browser.cookies["memory_console_zone"] = "Asia/Kathmandu"
    bars = re.findall(
        r'<a href="([^"]*)" title="[^"]*: (\d+)"><svg', browser.get(url("quality/")).text
    )
    assert [int(count) for _, count in bars] == list(COUNTS.values())
    for address, count in bars:
        assert browser.get(html.unescape(address)).text.count("data-item") == int(count), address


def test_the_home_page_compares_agents(api, eventful, browser):
    ok(api.post("../other/facts", json={"text": "Likes jam.", "user": "ann"}), 201)
    page = words_of(browser.get("/"))
    assert "helper active just now 1 1 100% 3 1 3 1 33% 1 33% 1 33% none" in page
    assert "other no conversations 0 0 1 0 0" in page


@pytest.fixture
def saved(api, browser, url):
    fact = api.remember("Keeps bees.", user="mei")
    api.wait_until_idle()
    for _ in range(2):
        page = submit(
            browser, url("quality/checks"), save=fact["bucket"], query="hobbies", expected="bees"
        )
    return words_of(page)


def test_a_saved_check_runs_at_once_and_shows_its_verdict_when_it_fails(api, saved, browser, url):
    assert "No check is failing" in saved
    api.mark("bees", "reject")
    page = words_of(submit(browser, url("quality/checks")))
    assert "1 of 1 check is failing" in page
    assert "Marked as wrong" in page
    assert metrics(api)["recall_checks_failing"] == 1
    assert api.items("recalls") == []


@pytest.mark.parametrize(
    ("stored", "expected", "cause"),
    [
        ("I am vegetarian.", "I am not vegetarian", "opposite"),
        ("I don't eat pork.", "I eat pork", "opposite"),
        ("I don't eat pork.", "pork", "recalled"),
    ],
)
def test_a_check_does_not_pass_on_the_opposite(api, browser, url, stored, expected, cause):
    bucket = api.remember(stored, user="mei")["bucket"]
    submit(browser, url("quality/checks"), save=bucket, query="dinner", expected=expected)
    assert RecallCheck.objects.get().cause == cause


def test_checks_run_once_a_day(api, saved):
    api.mark("bees", "reject")
    tasks.run_daily_checks()
    assert RecallCheck.objects.get().cause == "recalled"
    RecallCheck.objects.update(ran_at=timezone.now() - timedelta(hours=25))
    tasks.run_daily_checks()
    assert RecallCheck.objects.get().cause == "rejected"


def test_the_commands_status_tells_passing_from_failing_from_nothing_to_run(
    api, saved, integration, tmp_path
):
    def status(name):
        try:
            assert "bees" not in run_command("checkrecall", "--integration", name)
        except CommandError as error:
            return error.returncode
        return 0

    run_command("export", tmp_path / "archive", "--integration", integration)
    run_command("import", tmp_path / "archive", "--integration", "copy", "--agent", "helper")
    api.mark("bees", "reject")
    assert [status(name) for name in ("copy", integration, "unknown")] == [0, 1, 2]


def test_a_check_is_exported_and_erased_with_its_person(api, saved):
    assert ok(api.get("users/mei/export"))["recall_checks"][0]["query"] == "hobbies"
    assert ok(api.delete("users/mei"))["removed"]["recall_checks"] == 1
    assert tables_holding("hobbies") == set()
