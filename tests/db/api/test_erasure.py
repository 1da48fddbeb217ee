import json
import re
import uuid
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.db import connection
from django.db.models import F
from django.test.utils import CaptureQueriesContext

from agents_memory.models import Erasure, Integration
from agents_memory.privacy.forget import forget_fact
from agents_memory.tenancy.access import Access
from tests.db.site import run_command
from tests.support import assert_problem, chat, ok

pytestmark = pytest.mark.usefixtures("undistilled")


def test_across_agents_an_echo_is_withheld_and_an_unshared_bucket_goes(api):
    for agent in ("helper", "second"):
        api.configure(agent, scope="person-all-agents", strategy="short-term")
    fact = api.remember("Is allergic to shellfish.", user="mei")
    echo = {"user": "mei", "turns": chat("", "No shellfish for you, so pick the steak.")}
    ok(api.post("../second/threads/t/turns", json=echo), 201)
    ok(api.delete(f"facts/{fact['id']}"))
    assert ok(api.get("../second/threads/t/context"))["messages"] == []

    ok(api.post("../private/facts", json={"user": "dee", "text": "Likes jam."}), 201)
    ok(api.put("core?user=dee", json={"sections": {"profile": "Dee"}}))
    assert len(ok(api.get("users/dee/export"))["core"]) == 1
    ok(api.delete("users/dee"))
    assert (api.recall("", user="dee")["core"], len(api.items("../private/facts"))) == ({}, 1)


def test_after_the_window_old_turns_and_imports_stay_refused(api, integration, tmp_path):
    api.append("t", chat("Old words", id="m1"), user="mei")
    api.append("u", chat("Old words"), user="ann")
    ok(api.delete("threads/t"))
    ok(api.delete("users/ann"))
    Erasure.objects.filter(integration__name=integration).update(at=F("at") - timedelta(minutes=16))
    assert_problem(api.post_turns("t", chat("Any words", id="m1")), 410, "turns[0].id")
    for key, user in [("t", "mei"), ("other", "ann")]:
        assert_problem(
            api.post_turns(key, chat("x", at="2020-01-01"), user=user), 410, "turns[0].at"
        )
        assert api.append(key, chat("A new start", id="m2"), user=user)["seqs"] == [1]
        assert_problem(api.post_turns(key, chat("x", at="2020-01-01")), 410, "turns[0].at")
    file = tmp_path / "chats.json"
    file.write_text(json.dumps({"id": "new", "user": "ann", "messages": chat("Old words")}))
    report = run_command("import", file, "--integration", integration, "--agent=helper")
    assert re.search(r"1 .*erased", report)
    assert_problem(api.get("threads/new"), 404)


def test_no_write_that_races_a_persons_erasure_is_left(api):
    api.append("t", chat("hi"), user="mei")

    def write(n):
        if n == 12:
            return api.delete("users/mei").status_code
        if n % 3:
            return api.post_turns(f"t{n % 7}", chat("late"), user="mei").status_code
        return api.post("facts", json={"user": "mei", "text": str(n)}).status_code

    with ThreadPoolExecutor(6) as pool:
        assert set(pool.map(write, range(40))) == {200, 201, 410}
    assert api.items("threads") == api.items("buckets") == api.facts(status="all") == []


def test_retention_erases_idle_threads_as_its_preview_said(api):
    api.append("old", chat("Long ago", "Yes", at="2020-01-01"), user="ann")
    ok(api.put_memory("live", content=b"saved today"))
    api.append("live", chat("Filled in", at="2020-01-01"), user="mei")
    assert ok(api.get("retention?days=30")) == {"threads": 1, "turns": 2}
    api.configure(retention_days=30)
    api.wait_until(lambda: api.get("threads/old").status_code == 404)
    api.wait_until(lambda: [bucket["user"] for bucket in api.items("buckets")] == ["mei"])
    assert api.delete("threads/old").json()["removed"]["turns"] == 2


def test_repeating_a_delete_gives_the_same_receipt(api):
    api.append("t", chat("hi"))
    fact = api.remember("A fact", user="mei")
    for path in ("threads/t", f"facts/{fact['id']}"):
        with ThreadPoolExecutor(4) as pool:
            first, *others = pool.map(lambda path: ok(api.delete(path)), [path] * 4)
        assert others == [first] * 3
        assert ok(api.get(f"../../receipts/{first['id']}")) == first
    for path in ("threads/never", f"facts/{uuid.uuid4()}", "facts/nonsense"):
        assert_problem(api.delete(path), 404)


def test_a_fact_that_the_thread_superseded_is_current_again(api):
    api.remember("Lives in Bristol", user="mei", name="city", thread="old")
    api.remember("Lives in Leeds", user="mei", name="city", thread="new")
    api.remember("Has a dog", thread="new")
    api.remember("Has a dog", user="mei")
    ok(api.delete("threads/new"))
    assert api.facts() == api.facts(status="all") == ["Has a dog", "Lives in Bristol"]


def test_forgetting_takes_as_many_queries_for_many_versions_as_for_few(api):
    counts = []
    for user, versions in [("ann", 2), ("mei", 12)]:
        for number in range(versions):
            last = api.remember(f"Is on plan p{number}", user=user, name="plan")
        access = Access(Integration.objects.get(), actor="test")
        with CaptureQueriesContext(connection) as queries:
            forget_fact(access, agent="helper", fact_id=last["id"])
        counts.append(len(queries))
    assert counts[1] <= counts[0]
    assert api.facts(status="all") == []


def test_forgetting_takes_earlier_versions_and_leaves_the_transcript(api):
    api.append("t", chat("I live in Leeds"), user="mei")
    versions = [
        api.remember(f"Lives in {city}", thread="t", name="city")
        for city in ("Bath", "York", "Leeds")
    ]
    assert ok(api.delete(f"facts/{versions[1]['id']}"))["removed"]["facts"] == 2
    assert api.facts(status="all") == ["Lives in Leeds"]
    ok(api.delete(f"facts/{versions[2]['id']}"))
    assert api.facts(status="all") == []
    assert api.found("Leeds") == ["I live in Leeds"]


def test_late_writers_cannot_bring_a_thread_back(api):
    api.append("t", chat("hi"), user="mei")

    def write(n):
        return (
            api.delete("threads/t") if n == 10 else api.post_turns("t", chat("late"), user="mei")
        ).status_code

    with ThreadPoolExecutor(6) as pool:
        assert set(pool.map(write, range(40))) == {200, 201, 410}
    assert_problem(api.put_memory("t", content=b"x"), 410, "erased")
    assert_problem(api.post("facts", json={"text": "x", "thread": "t"}), 410, "erased")
    assert api.items("threads") == api.items("buckets") == []


def test_erasing_one_thread_does_not_disturb_writes_to_the_persons_others(api):
    def churn(n):
        api.append(f"t{n}", chat("hi"), user="mei")
        api.remember(f"v{n}", name="x", thread=f"t{n}")
        ok(api.delete(f"threads/t{n}"))

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(churn, range(30)))
    assert api.items("buckets") == api.facts(status="all") == []


def test_a_late_retry_does_not_bring_back_a_forgotten_fact(api):
    api.append("t", chat("I have a dog"), user="mei")
    body = {"text": "Has a dog", "thread": "t", "seq": 1}
    ok(api.delete(f"facts/{api.remember(**body)['id']}"))
    assert_problem(api.post("facts", json=body), 410, "forgotten")


def test_forgetting_a_fact_takes_its_distilled_twin(api):
    api.configure(long_term=True)
    api.say("t", "I live in Leeds. I am allergic to peanuts.")
    ok(api.delete(f"facts/{api.remember('lives in Leeds', user='mei')['id']}"))
    (left,) = api.facts(status="all")
    assert "peanuts" in left
