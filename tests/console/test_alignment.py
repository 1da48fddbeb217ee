"""What the side-by-side view says of each turn."""

import uuid

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agents_memory.console.carried import Carried
from agents_memory.conversations.alignment import align
from agents_memory.models import Thread
from tests.support import chat, ok

LETTERS = {
    "kept": "K", "shortened": "s", "summarised": "S", "probably summarised": "P",
    "gone": "-", "newer than the checkpoint": "N",
}  # fmt: skip
TALK = chat(
    "Call me Alex, please.",
    "Hello Alex. Book Friday?",
    "yes",
    "Done.",
    "yes",
    "Done.",
    "Is Friday still on?",
    "It is, at ten.",
)
LONG = "The build failed on the synonyms test, because commit 9f2c renamed the German fixture file."


def user(text):
    return {"role": "user", "content": text}


def assistant(text, **fields):
    return {"role": "assistant", "content": text, **fields}


SUMMARY = user("Summary of earlier conversation: Alex booked Friday.")
TOOL = [
    assistant(None, tool_calls=[{"function": {"name": "f"}}]),
    {"role": "tool", "content": "ok"},
]


@pytest.fixture
def fates(api):
    def of(before, carried, after=(), **headers):
        key = uuid.uuid4().hex
        for start in range(0, len(before), 1000):
            api.append(key, before[start : start + 1000])
        ok(api.put_memory(key, json=carried, headers=headers))
        api.append(key, list(after))
        thread = Thread.objects.get(key=key)
        memory = Carried.of(thread)
        rows = align(thread, memory.memory, memory.decoded.messages).rows
        # Every turn and every message is shown once, in order.
        assert [seq for row in rows for seq in row.seqs] == list(range(1, thread.turn_count + 1))
        assert [index for row in rows for index in row.messages] == list(range(len(carried)))
        return "".join(LETTERS[row.fate] for row in rows for _ in row.seqs)

    return of


@pytest.mark.parametrize(
    ("carried", "expected"),
    [
        (TALK, "KKKKKKKK"),
        ([], "--------"),
        (TALK[4:], "----KKKK"),
        (TALK[:4] + TALK[6:], "KK--KKKK"),  # either "yes" fits, and pruning keeps the later
        (TALK[:1] + TALK[4:], "K---KKKK"),
        ([*TALK[4:7], *TOOL, TALK[7]], "----KKKK"),
        ([*TALK[6:], user("yes")], "------KK"),
        ([SUMMARY, *TALK[6:]], "PPPPPPKK"),
        ([SUMMARY], "PPPPPPPP"),
        ([SUMMARY, TALK[0], *TALK[6:]], "KPPPPPKK"),
        ([TALK[1], SUMMARY, *TALK[6:]], "-KPPPPKK"),
        (
            [
                {"role": "system", "content": "Be brief.\n\nConversation summary: Friday."},
                *TALK[6:],
            ],
            "PPPPPPKK",
        ),
        (
            [
                {"role": "system", "content": "If asked, give a summary of the conversation."},
                *TALK[6:],
            ],
            "------KK",
        ),
    ],
)
def test_pruned_and_summarised_turns(fates, carried, expected):
    assert fates(TALK, carried) == expected


def test_recorded_coverage_is_exact(fates):
    assert fates(TALK, [SUMMARY, *TALK[6:]], **{"X-Summarised": "3-6"}) == "--SSSSKK"


def test_turns_after_the_checkpoint_are_newer_even_if_they_repeat_earlier_ones(fates):
    assert fates(TALK[:4], TALK[2:4], after=TALK[4:]) == "--KKNNNN"


def test_a_checkpoint_saved_just_before_its_turns_holds_them(fates):
    assert fates(TALK[:4], TALK[1:6], after=TALK[4:]) == "-KKKKKNN"


def test_a_turn_that_asks_for_a_summary_is_not_one(fates):
    turns = [*TALK[:2], user("Give me a summary of our conversation")]
    assert fates(turns, turns[2:]) == "--K"


@pytest.mark.parametrize(
    ("carried", "expected"),
    [
        (LONG[:40] + "…", "s"),
        (LONG[:25] + " [... 40 characters truncated ...] " + LONG[-20:], "s"),
        ("build failed: commit 9f2c renamed fixture", "s"),
        (LONG.replace(" ", "\n  "), "K"),
        (f"<context>It is Friday.</context>\n{LONG}", "K"),
        ("The weather in Leeds is fine today.", "-"),
    ],
)
def test_a_reworded_turn(fates, carried, expected):
    assert fates(chat(LONG, "I see."), [user(carried), assistant("I see.")]) == expected + "K"


def test_merged_and_split_messages_are_kept(fates):
    turns = [
        user("hi"),
        user("My parcel is late."),
        assistant("Let me look that up.\nIt arrives today."),
    ]
    carried = [
        user("hi\nMy parcel is late."),
        assistant("Let me look that up."),
        *TOOL,
        assistant("It arrives today."),
    ]
    assert fates(turns, carried) == "KKK"


def test_a_message_that_differs_by_a_number_is_not_that_turn(fates):
    assert fates(chat("Please refund order 11"), [user("Please refund order 112")]) == "-"


def test_a_long_thread_of_repeats(fates):
    turns = chat(*["yes", "ok"] * 1000)
    assert fates(turns, turns[-800:]) == "-" * 1200 + "K" * 800


@settings(max_examples=40)
@given(
    texts=st.lists(st.sampled_from(["yes", "no", "ok"]), min_size=1, max_size=12), data=st.data()
)
def test_a_sliding_window_is_placed_exactly_however_much_repeats(fates, texts, data):
    turns = chat(*texts)
    saved = data.draw(st.integers(1, len(turns)))
    cut = data.draw(st.integers(0, saved))
    expected = "-" * cut + "K" * (saved - cut) + "N" * (len(turns) - saved)
    assert fates(turns[:saved], turns[cut:saved], after=turns[saved:]) == expected


PHRASES = [
    *TALK,
    SUMMARY,
    *TOOL,
    user(LONG),
    user(LONG[:40]),
    user(LONG[40:]),
    user(f"yes\n{LONG}"),
]


@settings(max_examples=80)
@given(
    turns=st.lists(st.sampled_from(PHRASES), max_size=8),
    carried=st.lists(st.sampled_from(PHRASES), max_size=8),
)
def test_whatever_is_carried_each_turn_gets_one_fate(fates, turns, carried):
    assert len(fates(turns, carried)) == sum(turn not in TOOL for turn in turns)
