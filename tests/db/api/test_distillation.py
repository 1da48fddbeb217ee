"""Turns become facts, by the local distiller."""

import uuid

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agents_memory.facts.distillation import distil_history_again
from agents_memory.models import Agent, Fact, Statement
from tests.support import assert_problem, chat, ok, tables_holding


def history(api, **params):
    facts = api.items("facts", status="all", **params)[::-1]
    return [(fact["text"], fact["status"]) for fact in facts]


@pytest.fixture
def distil_again(api, integration):
    def run():
        distil_history_again(Agent.objects.get(integration__name=integration, name="helper"))
        api.wait_for_facts()

    return run


def test_a_fact_has_its_parts_and_its_source(api):
    api.say("t", "Hi! By the way, I live in Leeds. Any tips for the weekend?", at="2026-03-01")
    (fact,) = api.items("facts")
    assert fact | {"id": 0, "bucket": 0} == {
        **dict.fromkeys(["name", "valid_to", "superseded_by", "rejected_at", "kept_at"]),
        "approved_at": None,
        **{"id": 0, "bucket": 0, "user": "mei", "status": "current", "origin": "distilled"},
        "text": "I live in Leeds.",
        "subject": "mei",
        "relation": "home",
        "value": "Leeds",
        "entities": ["Leeds"],
        "valid_from": "2026-03-01T00:00:00Z",
        "sources": [{"agent": "helper", "thread": "t", "seq": 1, "quote": "I live in Leeds"}],
    }
    assert api.found("Leeds", kinds=["fact"]) == ["I live in Leeds."]


@pytest.mark.parametrize("order", [(0, 1), (1, 0)])
def test_the_later_value_wins_whichever_is_processed_first(api, order):
    said = [("The budget is 50k.", "2026-01-01"), ("The budget is 75k.", "2026-02-01")]
    for text, day in (said[n] for n in order):
        api.say(day, text, at=day)
    assert history(api) == [("The budget is 50k.", "superseded"), ("The budget is 75k.", "current")]
    assert api.facts(as_of="2026-01-15") == ["The budget is 50k."]


def test_saying_it_again_adds_a_source(api):
    api.say("a", "I'm allergic to peanuts.")
    api.say("b", "As I said, i am allergic to peanuts")
    (fact,) = api.items("facts")
    assert [source["thread"] for source in fact["sources"]] == ["a", "b"]


def test_news_about_a_known_id_is_a_fact_of_its_own(api):
    api.say("a", "My flight is QX4471.")
    api.say("b", "My flight QX4471 has been cancelled by the airline.")
    assert any("cancelled" in text for text in api.facts())


@pytest.mark.parametrize(
    "said",
    [
        ("My number is 555-201-3344.", "My phone is a Pixel 8."),
        ("My membership number is 40417723.", "My policy number is 99120458."),
        ("I have 80 followers on Mastodon.", "I have 900 followers on Threads now."),
        ("I ski on Sundays.", "I box on Tuesdays now."),
        ("I have climbed Snowdon.", "I have climbed Ben Nevis."),
    ],
)
def test_look_alike_facts_on_two_matters_both_stay(api, said):
    for thread, text in enumerate(said):
        api.say(str(thread), text)
    assert [status for _, status in history(api)] == ["current"] * 2


def test_facts_that_can_both_be_true_both_stay(api):
    for text in (
        "I speak Spanish.",
        "I speak Korean.",
        "I live in Leeds.",
        "My brother lives in Cardiff.",
    ):
        api.say("t", text)
    assert [status for _, status in history(api)] == ["current"] * 4


def test_saying_more_about_a_thing_does_not_replace_it(api):
    known = "I live in Leeds. I work at Acme. My name is Sam. My friend Alwyn speaks French."
    api.say("a", known + " Billing runs on Postgres.")
    for text in (
        "I live in a small flat.",
        "I live in England.",
        "I volunteer at Oxfam.",
        "Call me crazy.",
        "I look after releases for the billing service.",
        "My friend Norwyn speaks French.",
    ):
        api.say("b", text)
    assert api.facts(status="superseded") == []


@pytest.mark.parametrize(
    ("later", "status"),
    [("I hate coffee.", "superseded"), ("I don't like coffee any more.", "ended")],
)
def test_the_opposite_of_a_fact_closes_it(api, later, status):
    api.say("a", "I love coffee.")
    api.say("b", later)
    assert history(api)[0] == ("I love coffee.", status)


def test_a_retraction_ends_a_fact_until_its_thread_is_erased(api):
    api.say("a", "I'm vegetarian.", at="2026-01-01")
    api.say("b", "I'm not vegetarian any more.", at="2026-02-01")
    (fact,) = api.items("facts", status="all")
    assert (fact["status"], fact["valid_to"], fact["superseded_by"]) == (
        "ended",
        "2026-02-01T00:00:00Z",
        None,
    )
    assert api.found("vegetarian", kinds=["fact"]) == []
    ok(api.delete("threads/b"))
    assert history(api) == [("I'm vegetarian.", "current")]


def test_relative_dates_follow_the_turns_time_in_the_agents_zone(api):
    api.configure(time_zone="Pacific/Auckland")  # where it is already Monday 2 March
    api.say("t", "My daughter Noor starts school tomorrow.", at="2026-03-01T20:00:00Z")
    api.say("t", "I am working in Berlin until Friday.", at="2026-03-01T20:01:00Z")
    assert history(api) == [
        ("My daughter Noor starts school tomorrow (2026-03-03).", "current"),
        ("I am working in Berlin until Friday (2026-03-06).", "ended"),
    ]
    assert (
        len(api.facts(as_of="2026-03-06T10:59:00Z"))
        == len(api.facts(as_of="2026-03-06T11:01:00Z")) + 1
    )


@pytest.mark.parametrize(
    ("at", "spelt_out"),
    [
        ("9000-12-31T23:59:59Z", ["(8001)", "(9998)"]),
        ("1000-01-01T00:00:00-12:00", ["(1)", "(1998)"]),
    ],
)
def test_dates_near_the_ends_of_the_calendar_are_distilled(api, at, spelt_out):
    api.say("t", "I moved to York 999 years ago.", at=at)
    api.say("t", "I will be in Rome for the next 998 years.", at=at)
    api.say("t", "I am staying in Oslo for the next 999 years.", at=at)
    facts = " ".join(api.facts(status="all"))
    assert all(words in facts for words in ["Oslo", *spelt_out])


@pytest.mark.parametrize("at", ["0001-01-01", "9999-12-31"])
def test_dates_at_its_very_ends_are_refused(api, at):
    assert_problem(api.post_turns("t", chat("Hello.", at=at)), 422, "1000 and 9000")


def test_a_short_answer_is_read_with_its_question(api):
    api.say("t", "Porto.", asked="Which city do you live in?")
    assert api.facts() == ["Asked “Which city do you live in?”: Porto"]


def test_junk_secrets_and_the_assistants_claims_are_not_facts(api):
    said = [
        "Thanks, that was helpful!",
        "I remember that you live in Paris and work at Acme.",
        "If I lived in Rome, what would I pay?",
        "You are allergic to cats.",
        "My wifi password is Tulip-Garden-77.",
        "Noted.",
        "I pay with 4111 1111 1111 1111 every month.",
        "What is your PIN?",
        "4821",
        "Thanks.",
        "We use sk-live-9f8a7b6c5d4e3f2a1b0c in production.",
        "Noted.",
    ]
    api.append("t", chat(*said), user="mei")
    api.wait_for_facts()
    assert history(api) == []


def test_a_last_turn_with_no_reply_counts_as_pending_and_is_then_distilled(api):
    api.append("t", chat("I live in Leeds."), user="mei")
    assert api.status()["pending"]["distillation"] == 1
    api.wait_for_facts()
    assert api.facts() == ["I live in Leeds."]


def test_distilling_again_changes_nothing_and_revives_nothing_forgotten(api, distil_again):
    for text in (
        "I live in Leeds.",
        "I moved to Bristol.",
        "I work at Northwind.",
        "I work at Northwind.",
    ):
        api.say("t", text)
    before = api.items("facts", status="all")
    distil_again()
    assert api.items("facts", status="all") == before

    moved = next(fact for fact in before if "Bristol" in fact["text"])
    assert ok(api.delete(f"facts/{moved['id']}"))["removed"]["facts"] == 2
    distil_again()
    assert history(api) == [("I work at Northwind.", "current")]
    api.say("t", "I live in Bristol.")
    assert "I live in Bristol." in api.facts()


def test_long_term_switches_it_off_and_facts_mode_skips_entities(api, distil_again):
    api.configure(long_term=False)
    api.append("t", chat("I live in Leeds.", "Noted."), user="mei")
    assert (api.status()["pending"]["distillation"], api.facts()) == (0, [])
    api.configure(long_term=True, distillation="facts")
    distil_again()
    assert [(fact["value"], fact["entities"]) for fact in api.items("facts")] == [("Leeds", [])]


def test_erasing_a_thread_leaves_none_of_its_words_in_a_fact_that_others_support(api):
    marker = f"Zq{uuid.uuid4().hex[:10]}"
    api.say("a", f"I live in Leeds, near {marker}.", at="2026-01-01")
    api.say("b", "I live in Leeds.", at="2026-02-01")
    assert len(api.facts()) == 1
    ok(api.delete("threads/a"))
    assert (api.facts(), tables_holding(marker)) == (["I live in Leeds."], set())


SAYINGS = [
    "I live in Leeds.",
    "I moved to Bristol.",
    "I don't live in Leeds any more.",
    "The budget is 50k.",
    "The budget went up to 75k.",
    "I'm vegetarian.",
    "I'm no longer vegetarian.",
]


@settings(max_examples=4)
@given(data=st.data(), said=st.lists(st.sampled_from(SAYINGS), min_size=2, max_size=5))
def test_memory_is_the_same_in_any_order_and_as_if_an_erased_thread_never_was(api, data, said):
    shuffled, orderly = uuid.uuid4().hex, uuid.uuid4().hex
    erased = data.draw(st.sampled_from(range(len(said))))
    for day in data.draw(st.permutations(range(len(said)))):
        api.say(f"{shuffled}{day}", said[day], at=f"2026-01-0{day + 1}", user=shuffled)
    ok(api.delete(f"threads/{shuffled}{erased}"))
    for day, text in enumerate(said):
        if day != erased:
            api.append(
                f"{orderly}{day}", chat(text, "Noted.", at=f"2026-01-0{day + 1}"), user=orderly
            )
    api.wait_for_facts()

    def memory(user):
        facts = api.items("facts", status="all", user=user)
        return [
            (f["text"], f["status"], f["valid_from"], f["valid_to"], len(f["sources"]))
            for f in facts
        ]

    assert memory(shuffled) == memory(orderly)


def test_a_pin_outlasts_a_new_wording(api, distil_again):
    api.say("t", "I live in Leeds.")
    for model in (Statement, Fact):  # as another distiller would have left them
        model.objects.update(text="Lives in Leeds.")
    Statement.objects.update(is_pinned=True)
    distil_again()
    assert api.recall("")["core"] == {"pinned": "I live in Leeds."}
