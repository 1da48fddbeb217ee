import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support import assert_problem, chat, ok

MIB = 2**20


def nested(depth):
    return {"a": nested(depth - 1)} if depth else 1


@pytest.mark.parametrize(
    ("body", "status", "mention"),
    [
        ({}, 422, "turns: is required"),
        ({"turns": "hi"}, 422, "turns"),
        ({"turns": ["hi"]}, 422, "turns[0]"),
        ({"turns": [{"role": "wizard", "text": "x"}]}, 422, "turns[0].role"),
        ({"turns": [{"role": "user", "text": 5}]}, 422, "turns[0].text"),
        ({"turns": [{"role": "user", "message": "lost words"}]}, 422, "turns[0].message"),
        ({"turns": chat("x", at="yesterday")}, 422, "turns[0].at"),
        ({"turns": chat("x", at=1e30)}, 422, "turns[0].at"),
        ({"turns": chat("x", id="a\nb")}, 422, "turns[0].id"),
        ({"turns": [{"type": "customer", "text": "lost words"}]}, 422, "turns[0].role"),
        ({"turns": [*chat("x"), {"type": "message", "content": "y"}]}, 422, "turns[1].role"),
        ({"turns": chat("x", unanswered="yes")}, 422, "turns[0].unanswered"),
        ({"turns": chat("x", metadata=[1])}, 422, "turns[0].metadata"),
        ({"turns": chat("x", metadata=nested(33))}, 422, "32 levels"),
        ({"turns": chat("x", metadata={"a": "x" * 65536})}, 413, "64 KiB"),
        ({"turns": chat("fine", "é" * (MIB // 2) + "x")}, 413, "1 MiB"),
        ({"turns": chat(*["x"] * 1001)}, 413, "1,000"),
        ({"turns": chat(*["x" * MIB] * 16)}, 413, "16 MiB"),
        ({"turns": chat("x"), "user": "é" * 129}, 422, "256 bytes"),
        ({"turns": chat("x"), "user": "a\nb"}, 422, "U+000A"),
        ({"turns": chat("x"), "user": True}, 422, "user"),
        ({"turns": chat("x"), "user": "a/export"}, 422, "URL"),
        ({"turns": chat("x"), "user_id": "mei"}, 422, "user_id"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_append_names_the_cause_and_stores_nothing(api, body, status, mention):
    assert_problem(api.post("threads/t/turns", json=body), status, mention)
    assert api.items("../../agents") == []


@pytest.mark.parametrize(
    "raw",
    [b"", b"{", b"[]", b"\xff\xfe\xfd", b'{"turns": [NaN]}', b"[" * 100_000, b"9" * 5000],
    ids=lambda raw: repr(raw[:10]),
)
def test_a_body_that_is_not_a_json_object_is_refused(api, raw):
    assert_problem(api.post("threads/t/turns", content=raw), 422, "body")


def test_input_at_the_limits_is_stored(api):
    api.append("k" * 256, chat("x" * MIB, metadata=nested(32)) + chat(*["y"] * 999), user="é" * 128)
    turns = api.turns("k" * 256, limit=1000)
    assert (len(turns), len(turns[0]["text"]), turns[0]["metadata"]) == (1000, MIB, nested(32))


def test_what_postgres_cannot_store_becomes_the_replacement_character(api):
    body = {"title": "\0", "turns": chat("a\0b\ud800", metadata={"k\0": ["\udfff"]})}
    ok(api.post("threads/t/turns", content=json.dumps(body)), 201)
    (turn,) = api.turns("t")
    assert (turn["text"], turn["metadata"]) == ("a\ufffdb\ufffd", {"k\ufffd": ["\ufffd"]})


@pytest.mark.parametrize(
    "at", ["2026-03-01T09:30:00", "2026-03-01 10:30+01:00", 1772357400, 1772357400000, "1772357400"]
)
def test_times_are_utc_or_unix(api, at):
    api.append("t", chat("hi", at=at))
    assert api.turns("t")[0]["at"] == "2026-03-01T09:30:00Z"


def test_pages_and_queries_have_limits(api):
    api.append("t", chat("hi"))
    assert_problem(api.get("threads", params={"limit": 1001}), 422, "limit", "1000")
    assert_problem(api.get("threads", params={"usr": "mei"}), 422, "usr")
    for cursor in ("nonsense", "WyJ4IiwgInkiXQ", "WzEsIDJd", "é"):
        assert_problem(api.get("threads", params={"cursor": cursor}), 422, "cursor")
    assert_problem(api.post("search", json={"query": "x", "limit": 101}), 422, "limit", "100")
    assert_problem(api.post("search", json={"query": "x" * 8193}), 413, "8 KiB")


def test_wrong_routes_and_methods_answer_with_problem_documents(api):
    assert_problem(api.get("nothing"), 404)
    assert_problem(api.patch("threads/t"), 405)


def test_the_reference_is_served_without_a_key(site):
    paths = ok(site.http_client().get("/api/v1/openapi.json"))["paths"]
    assert set(paths["/api/v1/agents/{agent}/threads/{thread}/working-memory"]) == {
        "get",
        "put",
        "delete",
    }
    assert site.http_client().get("/healthz").status_code == 200


FIELDS = ["role", "text", "content", "id", "at", "speaker", "metadata", "type", "parts"]
VALUES = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats()
    | st.text(st.characters())
    | st.just("user"),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(FIELDS), inner),
    max_leaves=8,
)


@settings(max_examples=50)
@given(fields=st.dictionaries(st.sampled_from(FIELDS), VALUES, max_size=3), user=VALUES)
def test_no_turn_breaks_the_server(api, fields, user):
    body = {"user": user, "turns": [{"role": "user", "text": "hi", **fields}]}
    assert api.post("threads/t/turns", content=json.dumps(body)).status_code in (201, 409, 413, 422)
