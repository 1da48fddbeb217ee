"""What is taken for a secret, and the filter that every claim passes."""

import re
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agents_memory.common.redaction import is_redacted_copy, redacted, redacted_value
from agents_memory.common.secrets import SecretFinder, find_secrets, without_secrets
from agents_memory.facts.distillers.claim import Claim, Context, Traits, Utterance
from agents_memory.facts.distillers.secrets import reveals_secret

EVERYTHING = ["secret", "email", "phone"]


@pytest.mark.parametrize(
    "marked",
    [
        "charge «4242 4242 4242 4242» please",
        "«4242-4242-4242-4242» 09/29 «311»",
        "«4242424242424242»",
        "«4 2 4 2 4 2 4 2 4 2 4 2 4 2 4 2»",
        "«４２４２ ４２４２ ４２４２ ４２４２»",
        "pay for the booking with «3782 822463 10005»",
        "it's «4242 4242\n4242 4242»",
        "my card is «9999 1234 1234 1230», a typo perhaps",
        "I'm «219-09-9999» on the form",
        "social: «219099999»",
        "send it to «GB82 WEST 1234 5698 7654 32» today",
        "«de89370400440532013000» thanks",
        "my password is «marmalade» and I can't get in",
        "Password for the portal, the old one, was «Tr4ctor!»",
        "«Oakapple77» is my wifi password",
        "I changed my password to «blue otter lamp post».",
        '{"user": "ann", "password": "«two words»"}',
        "DB_PASSWORD=«s3cr3tvalue»",
        "redis://default:«nightjar»@cache.example:6379",
        "Authorization: Bearer «MADEUP12abcd34efgh»",
        "try «sk-proj-MADEUP0123456789»",
        "bot: «12345678:" + "A1b" * 11 + "zz»",
        "the code they texted me is «482 913»",
        "«482913» is the verification code",
        "PIN «four four zero two»",
        "the gate is «5530» or «5531»",
        "the little app shows code «204 881» right now",
        "mi contraseña es «girasol88»",
        "我的密码是«abc12345»，登不上",
    ],
)
def test_a_secret_is_found_however_it_is_spaced_or_introduced(marked):
    text = marked.replace("«", "").replace("»", "")
    assert without_secrets(text) == re.sub("«[^»]*»", "[secret]", marked)


@pytest.mark.parametrize(
    "text",
    [
        "Order number 4242424242424242 never came.",
        "Order 204-7781234-5510987, booking reference ZFA04Y, ticket #W2378156.",
        "Call me on +44 7700 900123 or (415) 555-0132.",
        "The card ending in 4242 expires 09/29.",
        "My user id is mia_li_3668 and I pay with credit_card_4421486.",
        "My password isn't working, and the password reset link has expired.",
        "I need your password to continue.",
        "The password is too short.",
        "Q3-planning",
        "PS5-refund",
        "password = os.environ['DB_PASSWORD']",
        "Error code 50013 again, with promo code SPRING25.",
        "Pin numpy to 1.26.4, as of commit 9fceb02d0ae598e95dc970b74767f19372d61af8.",
        "The key is to start early.",
    ],
)
def test_what_is_no_secret_is_left_alone(text):
    assert find_secrets(text) == []


def test_an_answer_is_a_secret_by_its_question_and_so_is_its_repetition():
    said = ["What is your PIN?", "um 44 02", "Thanks, 4402 worked. Which flat is it?", "118"]
    finder = SecretFinder(dict(enumerate(said)))
    assert [finder.masked(number) for number in range(1, 4)] == [
        *("um [secret]", "Thanks, [secret] worked. Which flat is it?", "118")
    ]


def test_a_password_that_was_only_mentioned_earlier_makes_no_answer_a_secret():
    assert not find_secrets("bristol", asked="I have reset your password. Where do you live?")


def test_addresses_and_phone_numbers_are_redacted_and_other_numbers_are_not():
    text = "ann.b+x@mail.example, 07700 900123, ring 5550132; order 0123456789 on 2026-03-04"
    assert redacted(text, EVERYTHING) == (
        "[email], [phone], ring [phone]; order 0123456789 on 2026-03-04"
    )
    assert redacted(text, ["secret"]) == text
    assert redacted_value({"pin": 4402, "to": ["a@b.example"], "seats": 2}, EVERYTHING) == {
        **{"pin": "[secret]", "to": ["[email]"], "seats": 2}
    }


PIECES = [
    "password",
    " is ",
    "pin",
    ": ",
    "4242 ",
    "a@b.cc",
    "+4477009001",
    '"',
    "\n",
    "x9!Abc",
    "İ",
]


@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=25).map("".join))
def test_any_text_is_recognised_in_its_redacted_copy(text):
    assert all(0 <= start < stop <= len(text) for start, stop in find_secrets(text, asked=text))
    assert is_redacted_copy(redacted(text, EVERYTHING), text)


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
