"""The filter that every claim passes, whichever distiller made it."""

from datetime import UTC, datetime

import pytest

from agents_memory.facts.distillers.claim import Claim, Context, Traits, Utterance
from agents_memory.facts.distillers.secrets import reveals_secret


def is_dropped(said, quote=None, asked=""):
    quote = quote or said
    claim = Claim(quote, quote, "I", "other", None, [], Traits())
    utterance = Utterance(said, datetime(2026, 3, 4, tzinfo=UTC), Context(assistant=asked))
    return reveals_secret(claim, utterance)


@pytest.mark.parametrize(
    "said",
    [
        "The code to our back gate is 5530.",
        "My tablet unlocks with 771204.",
        "My passwrod is rainyday41",
        "My Spotify is bo@example.com / rainyday41",
        "My pin is 4402.",
        "My card is 4929 1200 5678 9012, for order 5512.",
    ],
)
def test_a_secret_is_dropped(said):
    assert is_dropped(said)


def test_a_new_value_is_a_secret_if_the_talk_was_of_one():
    assert is_dropped("I've reset it to Birch-Leaf-7.", asked="What is your password?")
    assert not is_dropped("I've changed it to Friday.", asked="Which day is the delivery?")


@pytest.mark.parametrize(
    "said",
    [
        "I have a steel pin in my ankle.",
        "I've refunded £12 for order 204-7781234-5510987.",
        "You're booked, with reference 7712345098123.",
        "My phone number is 0033 612 345 67890.",
    ],
)
def test_what_only_looks_like_one_is_kept(said):
    assert not is_dropped(said)


def test_a_fact_after_a_mention_of_a_password_is_kept():
    assert not is_dropped("I lost my password but I live in Bath now.", "I live in Bath now")
