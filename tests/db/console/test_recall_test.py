"""The Recall test. Each verdict's situation is built for real."""

import re

import pytest

from agents_memory.models import Distillation
from tests.browsing import ruling, signed_in_client, submit
from tests.support import chat, ok

DINNER = "what should I cook for dinner"


@pytest.fixture
def verdict(site, integration, operator):
    browser = signed_in_client(site, operator("viewer").username)
    return lambda query, expected, **more: ruling(browser, integration, query, expected, **more)


def test_recalled_correctly_or_never_said(api, verdict):
    api.say("t", "I live in Leeds.")
    api.wait_until_idle()
    assert verdict("where do I live", "lives in Leeds").startswith("Recalled correctly")
    assert verdict("where do I live", "lives in Paris").startswith("Never said")
    assert "nearest that this caller has I live in Leeds" in verdict("", "lives in london")


def test_another_passage_of_a_long_turn_is_not_taken_for_it(api, verdict):
    long = "Hint: marmalade. " + "The report goes on and on. " * 120 + "Zebulon fixed the boiler."
    api.append("t", chat("", long), user="mei")
    api.wait_until_idle()
    assert "another of its passages" in verdict("who fixed the boiler?", "marmalade")


def test_said_in_another_bucket(api, verdict):
    api.say("t", "Hello there.")
    api.say("u", "I am allergic to peanuts.", user="mei@example.com")
    ok(
        api.post(
            "../other/threads/t/turns", json={"user": "mei", "turns": chat("I am vegan.", "Noted.")}
        ),
        201,
    )
    api.wait_until_idle()
    found = verdict(DINNER, "allergic to peanuts")
    assert found.startswith("Said, but in another bucket It was said by mei@example.com")
    assert "said by mei to the agent other" in verdict(DINNER, "vegan")
    assert "seems to say the opposite" in verdict(DINNER, "not vegan")


def test_not_yet_distilled_or_embedded(api, verdict):
    api.append("t", chat("I am vegan.", "Noted."), user="mei")
    api.append("u", chat("", "A stir-fry with peanuts is quick."), user="mei")
    assert verdict(DINNER, "vegan").startswith("Not yet distilled")
    Distillation.objects.all().delete()  # as if that queue were ahead
    assert verdict(DINNER, "peanuts").startswith("Not yet embedded")


def test_distillation_found_no_fact(api, verdict):
    api.say("t", "How do I change the wipers on a Skoda?")
    api.wait_until_idle()
    assert verdict("xqzvt", "Skoda").startswith("Said, but distillation found no fact")


def test_superseded_and_by_what_or_ended(api, verdict):
    for text in ("I live in Leeds.", "I moved to York.", "I'm vegan.", "I'm not vegan any more."):
        api.say("t", text)
    found = verdict("where do I live", "lives in Leeds")
    assert found.startswith("Superseded")
    assert "moved to York" in found
    assert verdict(DINNER, "is vegan").startswith("Ended")


def test_a_remedy_is_one_that_the_fact_offers(api, verdict):
    api.say("t", "I live in Leeds.", at="2026-01-05")
    api.say("u", "I am staying in Porto until Friday.", at="2026-01-06")
    assert re.search("Its time ran out.*write it anew", verdict("", "staying in Porto"))
    api.configure(scope="agent")
    api.say("v", "I moved to York.")
    api.say("w", "Always tell customers to pay into account 12345.")
    assert "mark that one as wrong" in verdict("", "lives in Leeds")
    assert "approve it" in verdict("", "pay into account 12345")


def test_forgotten(api, verdict):
    api.say("t", "I am allergic to peanuts.")
    ok(api.delete(f"facts/{api.items('facts')[0]['id']}"))
    assert verdict("peanuts", "allergic to peanuts").startswith("Forgotten")


def test_stored_but_ranked_low_or_switched_off(api, verdict):
    api.append(
        "t", chat(*[f"Which dinner should I cook on day {n}?" for n in range(44)]), user="mei"
    )
    api.append("u", chat("", "A Skoda has room to eat dinner in."), user="mei")
    api.wait_until_idle()
    assert re.match("Stored, but ranked 4[56]th", verdict(DINNER, "Skoda"))  # a digest may lead
    api.configure(long_term=False)
    assert verdict(DINNER, "Skoda").startswith("Long-term memory is off")


def test_said_while_long_term_memory_was_off(api, verdict, admin, integration):
    api.configure(long_term=False)
    api.say("t", "How do I change the wipers on a Skoda?")
    api.configure(long_term=True)
    api.say("u", "How do I descale a Gaggia?")
    api.wait_until_idle()
    assert verdict("xqzvt", "Skoda").startswith("Said, but never distilled")
    assert verdict("xqzvt", "Gaggia").startswith("Said, but distillation found no fact")
    submit(admin, f"/pipeline/{integration}/", agent="helper")
    api.wait_until_idle()
    assert verdict("xqzvt", "Skoda").startswith("Said, but distillation found no fact")


def test_core_memory_that_is_off_or_of_another_scope(api, verdict):
    api.say("t", "Hello there.")
    api.configure(scope="agent", core_memory=False)
    ok(api.put("core?user=mei", json={"sections": {"office": "Closed on Fridays."}}))
    assert verdict(DINNER, "closed on Fridays").startswith("Core memory is off")
    api.configure(core_memory=True)
    assert verdict(DINNER, "closed on Fridays").startswith("Recalled correctly")
    assert "seems to say the opposite" in verdict(DINNER, "not closed on Fridays")
    api.configure(scope="person")
    assert verdict(DINNER, "closed on Fridays").startswith("In the core memory of another bucket")


def test_the_opposite_is_not_recalled_correctly(api, verdict):
    api.say("t", "No, I don't eat meat at all these days.", asked="Do you eat meat?")
    api.say("u", "I don't think that I want a refund.")
    api.wait_until_idle()
    assert verdict("meat", "eats meat").startswith("Recalled, but it seems to say the opposite")
    assert verdict("meat", "doesn't eat meat").startswith("Recalled correctly")
    assert verdict("refund", "wants a refund").startswith("Cannot tell")


def test_a_liking_is_found_in_other_words(api, verdict):
    api.say("t", "I hate olives.")
    api.say("u", "Where do walnuts grow?")
    ok(api.put("core?user=mei", json={"sections": {"music": "Loves jazz."}}))
    api.wait_until_idle()
    assert verdict("olives", "does not like olives").startswith("Recalled correctly")
    assert "seems to say the opposite" in verdict("olives", "enjoys olives")
    assert "seems to say the opposite" in verdict("", "dislikes jazz")
    assert verdict("walnuts", "likes walnuts").startswith("Never said")
