"""Which texts give a forgotten fact away."""

import pytest

from agents_memory.models import Fact
from agents_memory.search.key_words import KeyWordsOfFacts


@pytest.mark.parametrize(
    ("fact", "value", "telling", "unrelated"),
    [
        (
            "Takes lithium every morning.",
            None,
            "coffee with my lithium",
            "Good morning! Take care.",
        ),
        (
            "I take lithium every morning.",
            "lithium every morning",
            "my Lithium ran out",
            "a morning run",
        ),
        ("I'm pregnant.", "pregnant", "sushi during pregnancy", "I'm hungry"),
        ("I work at Leeds Infirmary.", "Leeds Infirmary", "to Leeds Infirmary", "a train to Leeds"),
        ("Allergic to eggs.", None, "No eggs, then.", "I'm allergic to cats"),
        ("I live in London.", "London", "Delivering to London.", "I live for jazz"),
        ("I have two kids.", "two", "with two kids in tow", "two tickets please"),
        ("Likes strong black coffee.", None, "a strong coffee", "my black shoes"),
        ("Member number 5582014.", None, "is 5582014 right?", "what number is it?"),
        (
            "Toma sertralina todas las noches.",
            None,
            "olvidé la sertralina",
            "buenas noches a todas",
        ),
    ],
)
def test_what_is_particular_to_a_fact_gives_it_away(fact, value, telling, unrelated):
    key_words = KeyWordsOfFacts([Fact(text=fact, value=value)])
    assert key_words.are_in(telling)
    assert not key_words.are_in(unrelated)
