"""A conversation's badges, and the chart that counts them."""

import re
from importlib import import_module

import pytest
from bs4 import BeautifulSoup
from django.db import connection

from agents_memory.models import Thread
from tests.jobs import run_pending_jobs
from tests.support import chat, ok

pytestmark = pytest.mark.usefixtures("undistilled")

TALK = chat("Find me a seat.", "Row nine is free.", "And a meal?", "There is soup.")
FAILED = [*TALK, {"role": "tool", "content": '{"success": false}'}]


def parsed(response):
    return BeautifulSoup(response.text, "html.parser")


@pytest.fixture
def badges(admin, url):
    def after_review():
        run_pending_jobs()
        return [badge.text for badge in parsed(admin.get(url())).select("#list .badge")]

    return after_review


@pytest.mark.parametrize("then", ["pruned", "pruned, with no versions kept", "cleared"])
def test_a_tool_error_counts_though_it_is_gone_before_the_review(api, badges, then):
    api.configure(working_memory_versions=0 if "no versions" in then else 20)
    api.append("t", TALK)
    for carried in (TALK, FAILED, TALK, TALK):
        ok(api.put_memory("t", json=carried))
    if then == "cleared":
        api.delete("threads/t/working-memory")
    assert badges() == ["tool error"]


def test_context_lost_follows_the_present_state(api, badges):
    ok(api.put_memory("t", json=TALK[2:]))
    assert badges() == []
    api.append("t", TALK)
    assert badges() == ["context lost"]
    api.delete("threads/t/working-memory")
    assert badges() == []


def test_an_upgrade_finds_the_troubles_again(api, badges):
    api.append("t", [*TALK, *chat("Thanks for nothing.", at="2025-03-01T10:00:00Z")])
    for carried in (FAILED, TALK):
        ok(api.put_memory("t", json=[*carried, *chat("Thanks for nothing.")]))
    run_pending_jobs()
    Thread.objects.update(waiting_since=None, has_tool_error=False, first_lost_seq=1)
    assert badges() == ["context lost"]
    with connection.cursor() as cursor:
        cursor.execute(import_module("agents_memory.migrations.0019_review_again").REVIEWS)
    assert badges() == ["no reply", "tool error"]


@pytest.mark.parametrize(
    ("query", "dates", "total"),
    [
        ("since=2025-03-02&until=2025-03-10", "2 Mar – 10 Mar 2025", 2),
        ("since=2024-12-01&until=2025-06-30", "1 Dec 2024 – 30 Jun 2025", 4),
        ("until=2025-03-10", "1 Mar – 10 Mar 2025", 3),
        ("since=2025-05-26", "26 May – 1 Jun 2025", 1),
        ("since=2025-03-10&until=2025-03-04", "4 Mar 2025", 0),
    ],
)
def test_the_chart_shows_the_chosen_days_and_agrees_with_the_list(
    api, admin, url, query, dates, total
):
    def listed(address):
        return len(parsed(admin.get(address)).select("#list .item-title"))

    for key, day in [
        ("a", "03-01"),
        ("b", "03-05"),
        ("c", "03-03"),
        ("c", "04-20"),
        ("d", "06-01"),
    ]:
        api.append(key, chat("Hello", "Hello", at=f"2025-{day}T10:00:00Z"))
    chart = parsed(admin.get(url(f"conversations/activity?{query}")))
    assert chart.p.text == dates
    assert (
        int(chart.select_one(".total").text.split()[0])
        == listed(url(f"conversations/?{query}"))
        == total
    )
    counts = {
        bar["href"]: int(re.search(r": (\d+)", bar["title"])[1]) for bar in chart.select(".bars a")
    }
    assert sum(counts.values()) == total
    assert all(listed(address) == count for address, count in counts.items() if count)


def test_an_agents_own_address_leads_to_its_conversations(admin, url):
    assert admin.get(url("")).url == url("conversations/")
