from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agents_memory.facts.distillers.claim import Exchange
from agents_memory.facts.distillers.local import LocalDistiller
from agents_memory.facts.distillers.secrets import reveals_secret
from agents_memory.search.embedders import DEFAULT_MODEL, load_embedder

WEDNESDAY = datetime(2026, 3, 4, 12, tzinfo=UTC)


@pytest.fixture(scope="module")
def distil():
    distiller = LocalDistiller(load_embedder(DEFAULT_MODEL, "onnx"))
    return lambda said, asked="": distiller.distil(Exchange(said, WEDNESDAY, asked))


@pytest.mark.parametrize(
    ("said", "facts"),
    [
        ("I live in York and work at Acme.", ["Lives in York.", "Works at Acme."]),
        ("Since I'm vegan, what can I cook tonight?", ["Is vegan."]),
        ("im allergic to cats, dogs and pollen", ["Is allergic to cats, dogs and pollen."]),
        ("I have a dog. His name is Rex.", ["Has a dog. His name is Rex."]),
        ("We moved from Leeds to Bristol.", ["They moved to Bristol."]),
        ("Always answer me in French.", ["Tells the assistant: always answer me in French."]),
        ("I had knee surgery last Friday.", ["Had knee surgery last Friday (2026-02-27)."]),
        ("I joined Acme two months ago.", ["Joined Acme two months ago (2026-01)."]),
        ('Fix the grammar: "I works at Acme."', []),
        ("```\nI live in York.\n```\n> I work at Acme.", []),
        ("I have type I diabetes.", ["Has type I diabetes."]),
        ("My wife and I live in Bath.", ["They and their wife live in Bath."]),
        ("My favourite song is Yesterday.", ["Their favourite song is Yesterday."]),
        ("also learning finnish", ["Is learning finnish."]),
        ("On the side I work as a tutor.", ["Works as a tutor on the side."]),
        ("I might move to Madrid.", []),
    ],
)
def test_a_turn_is_cut_into_statements_that_make_sense_alone(distil, said, facts):
    assert [claim.text for claim in distil(said) if not claim.traits.tentative] == facts


@pytest.mark.parametrize(
    ("asked", "said", "facts"),
    [
        (
            "To raise a dispute, please provide the amount and the date of the charge.",
            "The amount is $88. The date was 6 May. My customer ID is TL-7741.",
            ["Their customer ID is TL-7741."],
        ),
        (
            "I'm sorry, that order can no longer be cancelled. Would you like to return it?",
            "I have been a faithful shopper. I use a wheelchair, so I need a collection.",
            ["Uses a wheelchair."],
        ),
        (
            "Tell me about the project and I'll draft a plan.",
            "The budget is $8,000. The launch is on 6 May.",
            ["The budget is $8,000.", "The launch is on 6 May."],
        ),
    ],
)
def test_details_are_left_out_only_when_they_are_of_a_support_errand(distil, asked, said, facts):
    assert [claim.text for claim in distil(said, asked) if not claim.traits.tentative] == facts


WORDS = "I we my the is am not live in Leeds and , . : ? it 's 5 last week "
WORDS += 'if who call me no " ( from to \n é 猫 as a'


@settings(max_examples=300)
@given(
    said=st.lists(st.sampled_from(WORDS.split(" ")), max_size=12).map(" ".join),
    asked=st.sampled_from(
        ["", "Where do you live?", "Do you have pets?", "What is your name?", "Any allergies?"]
    ),
)
def test_any_text_is_read_without_error_and_quoted_truly(distil, said, asked):
    for claim in distil(said, asked):
        assert claim.quote.strip()
        assert claim.quote in said


@pytest.mark.parametrize(
    "said",
    [
        "My card is 4111.1111.1111.1111.",
        "My login is bob / S3cret!x.",
        "I use Tr0ub4dor&3 to log in.",
        "My pasword is Maple2020.",
        "Our router is admin:Winter2024.",
        "I always sign in with the word marmalade.",
        "I changed my password. It's Dragon77 now.",
    ],
)
def test_a_secret_is_caught_however_it_is_put(distil, said):
    exchange = Exchange(said, WEDNESDAY)
    assert [claim.text for claim in distil(said) if not reveals_secret(claim, exchange)] == []
