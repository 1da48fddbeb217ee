import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support import chat, ok

pytestmark = pytest.mark.usefixtures("undistilled")

SMALL_TALK = [
    "The invoice is overdue.",
    "My flight leaves on Tuesday.",
    "We repainted the kitchen.",
]


def test_a_turn_is_found_by_meaning_once_it_is_embedded(api):
    api.append(
        "t", chat(*SMALL_TALK, "Our puppy chewed the sofa again.", at="2026-01-01"), user="mei"
    )
    api.wait_for_vectors()
    results = api.search("dog damaging furniture")
    assert (results["mode"], results["pending"]) == ("hybrid", 0)
    assert results["hits"][0] | {"score": 0} == {
        "kind": "turn",
        "text": "Our puppy chewed the sofa again.",
        "score": 0,
        "user": "mei",
        "at": "2026-01-01T00:00:00Z",
        "thread": "t",
        "seq": 4,
        "fact_id": None,
    }
    assert api.status() == {
        "pending": {"embedding": 0, "distillation": 0, "summary": 0},
        "failed": 0,
        "search_mode": "hybrid",
    }


def test_filters_narrow_the_search(api):
    api.append("a", chat("I like tea"), user="mei")
    api.append("b", chat("I like green tea"), user="mei")
    api.append("c", chat("I like black tea"), user="ann")
    api.remember("Liked tea once", user="mei", name="drink")
    fact = api.remember("Likes tea", thread="a", name="drink")
    assert len(api.found("tea")) == 4
    assert len(api.found("tea", limit=2)) == 2
    assert api.found("tea", user="ann") == ["I like black tea"]
    assert set(api.found("tea", thread="a")) == {"I like tea", "Likes tea"}
    assert [hit["fact_id"] for hit in api.search("tea", kinds=["fact"])["hits"]] == [fact["id"]]
    assert api.found("tea", kinds=["digest"]) == api.found("tea", thread="unknown") == []


def test_a_long_turn_is_one_hit_and_is_searchable_to_its_end(api):
    long = "The warehouse report goes on. " * 600 + "Finally, the locksmith came to fix the door."
    api.append("t", chat(long, *[f"Short warehouse note {n}." for n in range(12)]))
    assert api.found("locksmith")[0] == long
    hits = api.search("warehouse", limit=13)["hits"]
    assert sorted(hit["seq"] for hit in hits) == list(range(1, 14))
    api.wait_for_vectors()
    assert api.found("repairing a broken lock")[0] == long


@settings(max_examples=40)
@given(
    text=st.text(st.characters() | st.sampled_from("'\"\\:*&|!()%_ ﷺ猫\u0301"), min_size=1).filter(
        str.strip
    )
)
def test_any_text_can_be_stored_and_searched_for(api, text):
    ok(api.post("threads/t/turns", content=json.dumps({"turns": chat(text)})), 201)
    assert "hits" in ok(api.post("search", content=json.dumps({"query": text})))
