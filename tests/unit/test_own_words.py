"""The parts of a turn whose layout shows that somebody else wrote them."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agents_memory.common.own_words import own_words


@pytest.mark.parametrize(
    ("turn", "own"),
    [
        ("See:\n```\nI live here\n```\nWhy?", "See: Why?"),
        ("> I live in Oslo.\nSo do I.", "So do I."),
        ("Yes.\n\n-----Original Message-----\nFrom: Al\n\nI live in Oslo.", "Yes."),
        ("Yes.\r\n\r\nFrom: Al Roy\r\nSent: Monday\r\n\r\nI live in Oslo.", "Yes."),
        ("Yes.\nOn 3 May 2026, Al <al@example.com> wrote:\nI live in Oslo.", "Yes."),
        ("Oui.\nLe 3 mai 2026, Al a écrit :\nJ'habite à Oslo.", "Oui."),
        ("On 3 May, Al wrote:\n> Where?\nI live in Oslo.", "On 3 May, Al wrote: I live in Oslo."),
        ("<memory>\n<facts>\n- I live in Oslo.\n</facts>\n</memory>\nHello", "Hello"),
        ("<relevant-memories>Lives in Oslo</relevant-memories> Hello", "Hello"),
        ("## Relevant memories\n- Lives in Oslo\n- Has a cat\n\nHello", "Hello"),
        ("Memories:\n- Lives in Oslo\n\nWhat's for tea?", "What's for tea?"),
        ("Here are some relevant memories about the user:\r\n1. Lives in Oslo\r\nHi", "Hi"),
        ("From previous conversations:\n\n- I live in Oslo\nHi", "Hi"),
        ("Retrieved memories: Lives in Oslo. Has a cat.\nHi", "Hi"),
        ("Known facts about me:\n- I keep bees", "Known facts about me: - I keep bees"),
        ("Memory: 16 GB", "Memory: 16 GB"),
        ("<div><span>I keep bees.</span></div>", "I keep bees."),
        ("I typed ``` by mistake. I keep bees.", "I typed ``` by mistake. I keep bees."),
        ("See:\n```\nI live here", "See:"),
        ("On 3 May my GP wrote: no dairy.", "On 3 May my GP wrote: no dairy."),
        ("--- Forwarded message ---\nI knit.\n--- End of forwarded message ---\nI sew.", "I sew."),
        ("Why?\n[2026-05-03 10:00:01] INFO I live in Oslo", "Why?"),
        ("System: [2026-05-03 10:00] Exec completed\n\nI keep bees.", "I keep bees."),
        ("Human: I keep bees.\nClaude: I live in Oslo.\nHuman: ok", "I keep bees. ok"),
        ("<user_message>I live in Oslo.</user_message>", "I live in Oslo."),
        ("[Signal Al id:5512 2026-05-03 10:00 UTC] I keep bees.", "I keep bees."),
        ("03/05/2026, 10:42 - Al: I keep bees.", "Al: I keep bees."),
        ("User: I keep bees.\nAssistant: I love\nbees.\nUser: And hens.", "I keep bees. And hens."),
        ("System: Ubuntu 24.04", "System: Ubuntu 24.04"),
        ("I earn <50k and my rent is >1k", "I earn <50k and my rent is >1k"),
    ],
)
def test_only_the_persons_own_words_are_left(turn, own):
    assert " ".join(own_words(turn).split()) == own


@given(
    st.lists(st.sampled_from(["<ab>", "</ab>", "```", "\n", "> ", "user:", "ai:", "x"])).map(
        "".join
    )
)
def test_what_is_left_stays_in_its_place(turn):
    assert all(kept in (" ", was) for kept, was in zip(own_words(turn), turn, strict=True))
