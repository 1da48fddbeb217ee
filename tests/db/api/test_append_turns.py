from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest
from django.db import IntegrityError

from agents_memory.models import Thread, Turn
from tests.support import assert_problem, chat, ok


def test_turns_come_back_in_order_with_their_fields(api):
    first = {"role": "user", "text": " Hi \n", "speaker": "Mei", "metadata": {"channel": ["web"]}}
    stored = api.append(
        "t", [{**first, "at": "2026-03-01T10:00:00+01:00"}], user="mei", title="Hello"
    )
    assert stored == {"thread": "t", "seqs": [1], "skipped": 0, "turn_count": 1}
    api.append("t", [{"role": "assistant", "text": "Hello", "at": "2026-03-01T09:00:30Z"}])

    assert api.turns("t")[0] == {
        **first,
        "seq": 1,
        "at": "2026-03-01T09:00:00Z",
        "unanswered": False,
    }
    assert ok(api.get("threads/t")) == {
        "thread": "t",
        "user": "mei",
        "title": "Hello",
        "turn_count": 2,
        "created_at": "2026-03-01T09:00:00Z",
        "last_activity_at": "2026-03-01T09:00:30Z",
    }


def test_a_providers_messages_are_taken_as_they_are(api):
    stored = api.append(
        "t",
        [
            {"role": "system", "content": "Be brief."},
            {"role": "developer", "content": "Be kind."},
            {
                "role": "user",
                "content": [{"type": "text", "text": "Weather?"}, {"type": "image_url"}],
            },
            {
                "role": "assistant",
                "content": None,
                "tool_calls": [{"id": "1", "function": {"name": "w"}}],
            },
            {"role": "tool", "tool_call_id": "1", "content": "rain"},
            {
                "role": "user",
                "content": [{"type": "tool_result", "tool_use_id": "1", "content": "rain"}],
            },
            {"type": "function_call_output", "call_id": "1", "output": "rain"},
            {"role": "assistant", "text": "  "},
            {"role": "model", "parts": [{"text": "Hmm", "thought": True}, {"text": "Rain."}]},
        ],
    )
    assert (stored["seqs"], stored["skipped"]) == ([1, 2], 7)
    said = [(turn["role"], turn["text"]) for turn in api.turns("t")]
    assert said == [("user", "Weather?"), ("assistant", "Rain.")]


def test_a_repeated_id_stores_nothing_and_answers_with_its_first_seq(api):
    a, b = {"role": "user", "text": "a", "id": 7}, {"role": "user", "text": "b", "id": "b"}
    assert api.append("t", [a, a])["seqs"] == [1, 1]
    assert api.append("t", [b, {**a, "id": "7"}])["seqs"] == [2, 1]
    assert len(api.turns("t")) == 2


@pytest.mark.parametrize("placeholder", ["", " ", "__fake_id__"])
def test_a_placeholder_id_is_no_id(api, placeholder):
    assert api.append("t", chat("yes", "Good.", id=placeholder))["seqs"] == [1, 2]
    assert api.append("t", chat("yes", id=placeholder))["seqs"] == [3]


def test_items_of_a_new_type_are_skipped_and_counted(api):
    new = [
        {"type": "current_time_reminder", "id": "r1", "current_time": "noon"},
        {"type": "configuration_update", "text": {"verbosity": "low"}},
        {"type": "additional_tools", "role": "critic", "tools": []},
        {"type": "not_invented_yet", "role": "assistant", "reason": "none"},
        {"type": "not_invented_yet", "content": "Said by nobody."},
    ]
    stored = api.append("t", [*chat("Hello."), *new])
    assert (stored["seqs"], stored["skipped"]) == ([1], 5)
    assert api.append("t", new[:1])["skipped"] == 1


def test_a_conflicting_id_refuses_the_whole_request(api):
    api.append("t", chat("one", id="1"))
    refused = api.post_turns("t", chat("two", id="2") + chat("other", id="1"), user="mei")
    assert_problem(refused, 409, "turns[1].id")
    assert [turn["text"] for turn in api.turns("t")] == ["one"]
    assert ok(api.get("threads/t"))["user"] is None


def test_concurrent_and_retried_appends_store_each_turn_once_with_no_gaps(api):
    def exchange(n):
        turns = [{**turn, "id": turn["text"]} for turn in chat(f"q{n}", f"a{n}")]
        return n, api.append("busy", turns, user="mei")["seqs"]

    with ThreadPoolExecutor(12) as pool:
        answers = list(pool.map(exchange, [n for n in range(30) for _ in range(3)]))

    turns = api.turns("busy", limit=7)
    assert [turn["seq"] for turn in turns] == list(range(1, 61))
    for n, (question, answer) in answers:
        assert answer == question + 1
        assert (turns[question - 1]["text"], turns[answer - 1]["text"]) == (f"q{n}", f"a{n}")


def test_the_first_write_that_names_a_person_sets_them_for_good(api):
    api.append("t", chat("said before signing in"))
    api.append("t", chat("later"), user=42)
    assert_problem(api.post_turns("t", chat("x"), user="other"), 409, "user")
    assert_problem(api.put_memory("t", content=b"x", params={"user": "other"}), 409, "user")
    assert [thread["user"] for thread in api.items("threads", user="42")] == ["42"]
    assert api.found("signing", user="42")[0] == "said before signing in"


def test_the_database_itself_refuses_edits(api, integration):
    api.append("t", chat("as it was said"), user="mei")
    with pytest.raises(IntegrityError, match="never edited"):
        Turn.objects.filter(integration__name=integration).update(text="edited")
    with pytest.raises(IntegrityError, match="never change"):
        Thread.objects.filter(integration__name=integration).update(user="other")


def test_threads_are_listed_latest_first_and_agents_exist_once_they_write(api):
    assert api.items("../../agents") == api.items("threads") == []
    for n in range(5):
        api.append(f"t{n}", chat("hi", at=f"2026-01-0{n // 2 + 1}"), user=f"u{n % 2}")
    assert [t["thread"] for t in api.items("threads", limit=2)] == ["t4", "t3", "t2", "t1", "t0"]
    assert [t["thread"] for t in api.items("threads", user="u1")] == ["t3", "t1"]
    assert api.items("../../agents") == [
        {"agent": "helper", "thread_count": 5, "last_activity_at": "2026-01-03T00:00:00Z"}
    ]


@pytest.mark.parametrize(
    ("said", "unanswered"),
    [
        ([("user", "Where is my order?", 0)], [1]),
        ([("user", "Where is my order?", 58)], []),
        ([("user", "Where is my order?", 0), ("assistant", "Here.", 4)], []),
        ([("user", "Where is my order?", 0), ("assistant", "Here.", 9)], [1]),
        (
            [
                ("user", "Hi", 0),
                ("user", "It broke", 3),
                ("user", "Help", 6),
                ("assistant", "Ok", 8),
            ],
            [],
        ),
        ([("user", "Hello?", 0), ("user", "Anyone?", 20), ("assistant", "Yes", 21)], [1]),
        ([("assistant", "Done.", 0), ("user", "Thanks, bye", 1)], []),
        ([("user", "Where is my refund?", 0), ("user", "Thanks", 1)], [1]),
    ],
)
def test_a_turn_is_unanswered_when_no_reply_follows_its_run(api, said, unanswered):
    start = datetime.now(UTC) - timedelta(hours=1)
    for role, text, minute in said:
        at = (start + timedelta(minutes=minute)).isoformat()
        api.append("t", [{"role": role, "text": text, "at": at}])
    assert [turn["seq"] for turn in api.turns("t", limit=1) if turn["unanswered"]] == unanswered


def test_the_writer_can_say_that_a_turn_got_no_reply(api):
    api.append("t", chat("Are you there?", unanswered=True))
    assert api.turns("t")[0]["unanswered"] is True


def test_an_empty_time_is_no_time(api):
    assert api.append("t", [{"role": "user", "text": "Hi", "at": ""}])["seqs"] == [1]
