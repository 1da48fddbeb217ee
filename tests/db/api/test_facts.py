import uuid
from concurrent.futures import ThreadPoolExecutor
from itertools import groupby

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support import assert_problem, chat, ok

pytestmark = pytest.mark.usefixtures("undistilled")


def test_the_same_name_supersedes_for_that_person_only(api):
    bristol = api.remember("Lives in Bristol", user="mei", name="city")
    api.remember("Lives in Oslo", user="MEI", name="city")
    api.remember("Has a dog", user="mei")
    leeds = api.remember("Lives in Leeds", user="mei", name="city")

    assert (
        api.facts(user="mei")
        == api.facts(bucket=leeds["bucket"])
        == ["Lives in Leeds", "Has a dog"]
    )
    assert len(api.facts()) == 3
    (old,) = api.items("facts", status="superseded")
    assert old == bristol | {
        "status": "superseded",
        "superseded_by": leeds["id"],
        "valid_to": leeds["valid_from"],
    }
    assert {(b["user"], b["fact_count"]) for b in api.items("buckets")} == {("mei", 2), ("MEI", 1)}


def test_a_retry_adds_nothing_and_saying_it_elsewhere_adds_a_source(api):
    api.append("a", chat("I have a dog, Rex."), user="mei")
    first = api.remember("Has a dog", thread="a", seq=1, quote="I have a dog")
    assert api.remember("Has a dog", thread="a", seq=1, quote="I have a dog") == first
    again = api.remember("Has a dog", user="mei", thread="b")
    assert (again["id"], again["user"]) == (first["id"], "mei")
    assert again["sources"] == [
        {"agent": "helper", "thread": "a", "seq": 1, "quote": "I have a dog"},
        {"agent": "helper", "thread": "b", "seq": None, "quote": None},
    ]


def test_threads_with_no_person_share_nothing(api):
    one, other = (api.remember(f"From {key}", thread=key, name="note") for key in "ab")
    assert one["bucket"] != other["bucket"]
    assert len(api.facts()) == 2


def test_bad_facts_are_refused_with_the_cause(api):
    api.append("t", chat("I have a dog"), user="mei")
    for body, status, mention in [
        ({"text": "x"}, 422, "user"),
        ({"text": " ", "user": "mei"}, 422, "text"),
        ({"text": "x", "thread": "t", "user": "other"}, 409, "user"),
        ({"text": "x", "thread": "t", "seq": 2}, 422, "seq"),
        ({"text": "x", "thread": "t", "seq": 1, "quote": "a cat"}, 422, "quote"),
    ]:
        assert_problem(api.post("facts", json=body), status, mention)
    assert api.facts(status="all") == []
    assert_problem(api.get("facts", params={"bucket": "nothing"}), 404)
    assert_problem(api.get("facts", params={"status": "old"}), 422, "status")


def test_as_of_gives_what_was_current_then(api):
    for month, budget in [(3, "75k"), (1, "50k")]:
        api.append(budget, chat(budget, at=f"2026-0{month}-01"), user="mei")
        api.remember(budget, name="budget", thread=budget, seq=1)
    assert [api.facts(as_of=day) for day in ("2025-12-01", "2026-02-01", "2026-04-01")] == [
        [],
        ["50k"],
        ["75k"],
    ]


def test_concurrent_writers_leave_one_current_version(api):
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda n: api.remember(f"v{n}", user="mei", name="x"), range(24)))
    assert (len(api.facts()), len(api.facts(status="all"))) == (1, 24)


@settings(max_examples=10)
@given(data=st.data(), texts=st.lists(st.sampled_from("AB"), min_size=2, max_size=5))
def test_history_follows_the_conversations_times_whatever_is_written_or_erased(api, data, texts):
    user = uuid.uuid4().hex
    days = list(range(len(texts)))
    for day in data.draw(st.permutations(days)):
        api.append(f"{user}{day}", chat(texts[day], at=f"2026-01-0{day + 1}"), user=user)
        api.remember(texts[day], name="x", thread=f"{user}{day}", seq=1)

    def check():
        runs = [
            (text, f"2026-01-0{next(run) + 1}")
            for text, run in groupby(days, key=texts.__getitem__)
        ]
        history = api.items("facts", user=user, status="all")[::-1]
        assert [(fact["text"], fact["valid_from"][:10]) for fact in history] == runs
        assert [fact["superseded_by"] for fact in history] == [
            *(f["id"] for f in history[1:]),
            None,
        ]
        assert api.found(runs[-1][0], user=user, kinds=["fact"]) == [runs[-1][0]]

    check()
    erased = data.draw(st.sampled_from(days))
    ok(api.delete(f"threads/{user}{erased}"))
    days.remove(erased)
    check()
