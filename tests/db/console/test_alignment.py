"""What the side-by-side view says of each turn."""

import json
import uuid

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agents_memory.console.working_memory import ShownWorkingMemory
from agents_memory.inspection.alignment import align
from agents_memory.models import Thread
from tests.conversations import DINNER, GIST, LONG, PROMPT, assistant, user
from tests.support import chat, ok

pytestmark = pytest.mark.usefixtures("undistilled")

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
        memory = ShownWorkingMemory.of(thread)
        rows = align(thread, memory.stored, memory.decoded.messages).rows
        # Every turn and every message is shown once, in order.
        assert [seq for row in rows for seq in row.seqs] == list(range(1, thread.turn_count + 1))
        assert [index for row in rows for index in row.messages] == list(range(len(carried)))
        return "".join(LETTERS[row.status] for row in rows for _ in row.seqs)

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


@settings(max_examples=20)
@given(
    texts=st.lists(st.sampled_from(["yes", "no", "ok"]), min_size=1, max_size=12), data=st.data()
)
def test_a_sliding_window_is_placed_exactly_however_much_repeats(fates, texts, data):
    turns = chat(*texts)
    saved = data.draw(st.integers(1, len(turns)))
    cut = data.draw(st.integers(0, saved))
    expected = "-" * cut + "K" * (saved - cut) + "N" * (len(turns) - saved)
    assert fates(turns[:saved], turns[cut:saved], after=turns[saved:]) == expected


SAID = [turn.get("content") or turn["text"] for turn in DINNER]


def system(text):
    return {"role": "system", "content": text}


def flattened(texts):
    return "\n".join(f"{('Human', 'AI')[n % 2]}: {text}" for n, text in enumerate(texts))


def decorated(template):
    return chat(*(text if n % 2 else template.format(text) for n, text in enumerate(SAID)))


def sent(text):
    call = {"function": {"name": "send", "arguments": json.dumps({"message": text})}}
    return assistant(None, tool_calls=[call])


@pytest.mark.parametrize(
    ("carried", "expected"),
    [
        ([system(f"Be brief.\n{flattened(SAID[:10])}"), *DINNER[10:]], "KKKKKKKKKKKK"),
        ([system(flattened(SAID[4:9])), *DINNER[9:]], "----KKKKKKKK"),
        ([system(json.dumps(DINNER[2:10])), *DINNER[10:]], "--KKKKKKKKKK"),
        ([user(flattened(SAID))], "KKKKKKKKKKKK"),
        ([assistant(flattened(SAID[6:]))], "------KKKKKK"),
        ([user(f"Recalled: {SAID[0]}\n\n{SAID[10]}"), DINNER[11]], "K---------KK"),
        ([{"role": "tool", "content": SAID[2]}, *DINNER[10:]], "--K-------KK"),
        (DINNER[8:] + DINNER[:2], "KK------KKKK"),
        (DINNER[8:] + DINNER[3:6], "---KKK--KKKK"),
        (decorated("[10:04] {}"), "KKKKKKKKKKKK"),
        (decorated("{} /no_think")[8:], "--------KKKK"),
        ([system("Answer yes or no."), *DINNER[9:]], "---------KKK"),
        ([user("yesterday"), *DINNER[9:]], "---------KKK"),
    ],
)
def test_text_that_is_anywhere_in_working_memory_is_not_gone(fates, carried, expected):
    assert fates(DINNER, carried) == expected


@pytest.mark.parametrize("template", ["{}", "[10:04] {}", "Recalled: {} Be brief."])
def test_one_copy_accounts_for_one_turn(fates, template):
    turns = chat(SAID[10], "Risotto.", SAID[10], "Tiramisu.")
    assert fates(turns, [PROMPT, user(template.format(SAID[10])), turns[3]]) == "--KK"


@pytest.mark.parametrize("reply", ['Two options:\n1. "Luigi"\n2. Café Rouge', "Oui, café", "Yes"])
@pytest.mark.parametrize("wrap", [sent, lambda text: assistant(json.dumps({"answer": text}))])
def test_a_reply_in_json_is_kept(fates, reply, wrap):
    assert fates(chat("Any options?", reply), [user("Any options?"), wrap(reply)]) == "KK"


@pytest.mark.parametrize(
    ("said", "carried", "expected"),
    [
        ("**Canberra**", "Canberra", "K"),
        ("# Plan\n- Pack *light*\n- Take `cash`", "Plan\nPack light\nTake cash", "K"),
        ("会议改到星期五上午十点举行", "回答会议改到星期五上午十点举行", "K"),
        (SAID[0], SAID[0].replace("Dana", "[NAME]"), "s"),
        (SAID[0], SAID[0].replace("Dana", "PERSON_1"), "s"),
        (SAID[5], SAID[5].replace("LG-4471", "****"), "s"),
        ("Hi Dana", "Hi <PERSON>", "s"),
        (LONG, LONG[:25] + " [+18 chars]", "s"),
        (LONG, LONG[:25] + " [content clipped]", "s"),
        (LONG, LONG[:25] + "... (18 more characters)", "s"),
        (LONG, LONG[:25] + " -- truncated", "s"),
        (LONG, "[removed]", "-"),
        ("Canberra", "Sydney", "-"),
    ],
)
def test_an_edited_turn_between_kept_ones(fates, said, carried, expected):
    assert fates(chat("Well?", said, "Ta."), chat("Well?", carried, "Ta.")) == f"K{expected}K"


@pytest.mark.parametrize(
    "carried",
    [
        [PROMPT, system("The human, Dana, has a peanut allergy. The AI books Luigi."), *DINNER[8:]],
        [assistant(f"Previously in this conversation: {GIST}"), *DINNER[8:]],
        [system(f"To help you answer, here is a summary of the conversation: {GIST}"), *DINNER[8:]],
        [system(f"Be brief.\n## Conversation summary\n- {GIST}"), *DINNER[8:]],
        [*DINNER[8:], system(f"Summary of the conversation so far: {GIST}")],
        [user(f"Summary of the conversation so far: {GIST}\n\nyes"), *DINNER[9:]],
    ],
)
def test_a_summary_is_recognised_wherever_it_stands(fates, carried):
    assert fates(DINNER, carried) == "PPPPPPPPKKKK"


def test_a_turn_in_the_same_message_as_the_summary_is_kept(fates):
    merged = user(f"Summary of the conversation so far: {GIST}\n\n{SAID[10]}")
    assert fates(DINNER, [merged, DINNER[11]]) == "PPPPPPPPPPKK"


@pytest.mark.parametrize(
    "prompt",
    [
        "Be brief.\n\nConversation summary: (none)",
        "Conversation summary: No summary yet.\nBe brief.",
        "Be brief.\n\nSummary of the conversation so far:\n",
        "## Conversation summary\nN/A",
        "<summary></summary> Be brief.",
        "Wrap your answer in <summary> tags.",
        "End with a summary of the conversation like this: topic, outcome.",
        "Summary: You are a concierge.",
        "Be brief.\n## Conversation summary\nWhen the guest leaves, list what was booked.",
        "Answer in this form:\nSummary: what happened\nNext: what to do",
        "Be brief.\nSummary: <one line>",
        "The user prefers metric units and short answers.",
    ],
)
def test_a_summary_is_not_invented(fates, prompt):
    assert fates(DINNER, [system(prompt), *DINNER[8:]]) == "--------KKKK"


def test_a_wrapped_request_for_a_summary_is_not_one(fates):
    asked = "Give me a summary of this conversation please"
    turns = [*TALK[:2], *chat(asked, "You said hello.")]
    assert fates(turns, [user(f"<msg>{asked}</msg> Be brief."), turns[3]]) == "--KK"


def test_recorded_coverage_stops_at_the_checkpoint(fates):
    headers = {"X-Summarised": "3-500"}
    assert fates(DINNER, [SUMMARY, *DINNER[8:]], TALK[6:], **headers) == "--SSSSSSKKKKNN"


@pytest.mark.parametrize(
    ("recorded", "carried", "expected"),
    [
        (0, DINNER[8:], "--------KKKK"),
        (2, DINNER[:2] + DINNER[8:10], "KK------KKNN"),
        (0, decorated("[10:04] {}")[8:], "--------KKKK"),
        (8, [system(f"Conversation summary: {GIST}"), user("yes")], "PPPPPPPPKNNN"),
        (1, [DINNER[0], user("yes")], "KNNNNNNNNNNN"),
        (2, [*DINNER[:2], DINNER[11]], "KKNNNNNNNNNN"),
    ],
)
def test_a_checkpoint_saved_ahead_of_the_transcript(fates, recorded, carried, expected):
    assert fates(DINNER[:recorded], carried, after=DINNER[recorded:]) == expected


def test_a_long_history_in_a_prompt_is_found(api, integration):
    texts = [f"This is the note on parcel {n}." if n % 5 else "yes" for n in range(1000)]
    api.append("long", chat(*texts))
    ok(api.put_memory("long", json=[system(flattened(texts[400:]))]))
    thread = Thread.objects.get(integration__name=integration, key="long")
    carried = ShownWorkingMemory.of(thread)
    counts = align(thread, carried.stored, carried.decoded.messages).counts()
    assert counts == {"gone": 400, "kept": 600}


PHRASES = [
    *TALK,
    SUMMARY,
    *TOOL,
    user(LONG),
    user(LONG[:40]),
    user(LONG[40:]),
    user(f"yes\n{LONG}"),
    user(f"{SUMMARY['content']}\nyes"),
    assistant(flattened([LONG, "Done."])),
]


@settings(max_examples=40)
@given(
    turns=st.lists(st.sampled_from(PHRASES), max_size=8),
    carried=st.lists(st.sampled_from(PHRASES), max_size=8),
)
def test_whatever_is_carried_each_turn_gets_one_fate(fates, turns, carried):
    assert len(fates(turns, carried)) == sum(turn not in TOOL for turn in turns)
