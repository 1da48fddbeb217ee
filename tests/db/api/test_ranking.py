"""Each signal, and each of an operator's habits, in a small scope and in a large one."""

import pytest

from tests.jobs import run_pending_jobs
from tests.support import assert_problem, chat

FILLER = [f"The parcel number {n} was shipped to the depot on time." for n in range(100, 130)]


@pytest.fixture(autouse=True)
def filler(api, undistilled):
    api.append("filler", chat(*FILLER, at="2025-01-01"), user="mei")


def signals(api, query, text, **fields):
    hits = api.search(query, explain=True, **fields)["hits"]
    assert all(
        hit["score"] == pytest.approx(sum(hit["signals"].values()), abs=0.01) for hit in hits
    )
    return next(hit["signals"] for hit in hits if hit["text"] == text)


@pytest.mark.parametrize(
    ("query", "exact", "near"),
    [
        ("refund for order ORD-1182", "Ticket ord-1182 is open.", "A refund for order ORD-11820"),
        ("ann@example.com", "Write to Ann@Example.com, please.", "mary.ann@example.com, ann"),
        ("ORD-7731", "See https://shop.example.com/o/ORD-7731 now.", "ORD-5 is 7731 dollars"),
        ("ORD7731", "It is ord-7731.", "ORD-77310"),
        ("order 48213", "It was #48213.", "My order, order 48231, is the order I mean."),
        ('a tent in "light blue"', "The light blue one.", "A tent: the blue, light tent."),
        ("“not the red”", "It is not the red I meant.", "The red, not the other red."),
        ("「退掉帐篷」", "我想退掉帐篷", "帐篷不用退掉，帐篷很好，退掉睡袋"),
    ],
)
def test_an_exact_code_address_or_phrase_comes_first(api, query, exact, near):
    api.append("t", chat(exact, near))
    api.wait_for_vectors()
    assert api.found(query)[0] == exact


def test_a_prefix_or_a_slip_finds_a_name_but_a_short_word_is_not_mistaken(api):
    said = "Ask Joanna Kowalczyk about the horse and the reservation."
    api.append("t", chat(said))
    for typed in ["kowal", "Kowal joa", "Kowalcyzk", "kowalczik", "Joana", "resevation"]:
        assert api.found(typed, without=["meaning"]) == [said], typed
    assert api.found("house", without=["meaning"]) == []


def test_nonsense_finds_nothing(api):
    api.append("t", chat("My user id is xq_4471 and the booking is ZFA04Y.", "Got it.", "我想退款"))
    api.wait_for_vectors()
    for typed in [
        "xqzvt plorb",
        "asdfghjkl",
        "ZX9Q7K",
        "龘靐齉",
        "volcano saxophone treaty",
        "?!",
        '""',
    ]:
        assert api.found(typed) == [], typed


def test_an_answer_is_found_by_its_question(api):
    asked = "Which airline do you usually fly with?"
    api.append("t", chat("Book me a trip.", asked, "Lufthansa"))
    api.wait_for_vectors()
    query = "which airline do I fly with"
    assert "Lufthansa" in api.found(query, limit=2)
    assert {"nearby", "exchange", "speaker"} <= signals(api, query, "Lufthansa").keys()


def test_the_query_says_whose_words_it_wants(api):
    turns = [
        {"role": "user", "speaker": "Nora", "text": "I went sailing at the weekend."},
        {"role": "assistant", "speaker": "Omar", "text": "I went sailing in the spring."},
    ]
    api.append("t", turns)
    for query, seq in [
        ("When did Nora go sailing?", 1),
        ("When did Omar go sailing?", 2),
        ("When did I go sailing?", 1),
        ("When did you go sailing?", 2),
    ]:
        assert api.search(query)["hits"][0]["seq"] == seq, query


@pytest.mark.parametrize("named", ["in March 2025", "on 4 March", "March 4th, 2025", "2025-03-04"])
def test_a_date_in_the_query_lifts_that_days_turns(api, named):
    for month in (1, 3, 6):
        api.append(f"m{month}", chat("We cooked a stew.", at=f"2025-0{month}-04T12:00"))
    assert api.search(f"what was cooked {named}")["hits"][0]["thread"] == "m3"


def test_a_fact_is_a_key_to_its_turn(api):
    said = "Could you reformat this table as CSV? The one from before, with Biscuit's jabs."
    api.append("t", chat(said), user="mei")
    api.remember("Has a pet dog.", thread="t", seq=1)
    api.wait_for_vectors()
    assert signals(api, "do I own any animals", said, kinds=["turn"])["facts"] > 0


def test_filters_by_role_and_dates(api):
    api.append("a", chat("Tea, please.", "Tea is coming.", at="2026-03-01T23:00"))
    api.append("b", chat("More tea.", at="2026-03-02T01:00"))
    assert api.found("tea", role="assistant") == ["Tea is coming."]
    assert api.found("tea", role="user", until="2026-03-01") == ["Tea, please."]
    assert api.found("tea", since="2026-03-02") == ["More tea."]
    assert_problem(api.post("search", json={"query": "tea", "since": "soon"}), 422, "since")
    assert_problem(api.post("search", json={"query": "tea", "without": ["x"]}), 422, "without")


def test_another_integrations_words_change_no_score(api, client_for, integration):
    api.append("t", chat("The zeppelin was shipped."))
    before = api.search("shipped zeppelin parcel", without=["meaning"])["hits"]
    client_for(integration=f"{integration}-2").append("t", chat(*["zeppelin"] * 50), user="mei")
    run_pending_jobs()
    assert api.search("shipped zeppelin parcel", without=["meaning"])["hits"] == before
