import os
import uuid
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
import redis
from django.db.models import F

from agents_memory.models import Erasure
from tests.support import assert_problem, chat, ok, tables_holding

pytestmark = pytest.mark.usefixtures("undistilled")


def test_an_erased_thread_is_in_no_table_no_log_and_not_in_redis(api, install):
    marker = f"zq{uuid.uuid4().hex[:12]}0"
    turns = chat(f"I said {marker}", "Noted", speaker=marker, metadata={"m": marker})
    api.append(marker, turns, user=marker, title=marker, project=marker)
    ok(api.put_memory(marker, content=marker))
    api.remember(f"Said {marker}", name=marker, thread=marker, seq=1, quote=marker)
    api.append("other", chat("This one stays"), user="mei")
    assert_problem(api.post_turns(marker, turns, user="mei"), 409)
    api.wait_for_vectors()
    assert tables_holding(marker) >= {
        "agent_threads",
        "agent_turns",
        "agent_working_memory",
        "agent_user_memories",
    }

    receipt = ok(api.delete(api.thread(marker)))

    assert receipt["done"] is True
    assert receipt["removed"] == {
        "threads": 1,
        "turns": 2,
        "working_memory": 1,
        "facts": 1,
        "vectors": 3,
    }
    assert tables_holding(marker) == set()
    with redis.Redis.from_url(os.environ["REDIS_URL"]) as broker:
        assert not any(
            marker.encode() in key + (broker.dump(key) or b"") for key in broker.scan_iter()
        )
    assert not any(marker in log.read_text() for log in install.home.rglob("*.log"))
    assert_problem(api.get(api.thread(marker)), 404)
    assert len(api.turns("other")) == 1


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


def test_late_writers_cannot_bring_a_thread_back(api, integration):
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

    Erasure.objects.filter(integration__name=integration).update(at=F("at") - timedelta(minutes=16))
    assert api.append("t", chat("a new start"))["seqs"] == [1]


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
