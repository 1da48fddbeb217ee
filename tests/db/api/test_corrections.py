"""Whose fact a statement is, and which facts it replaces."""

from datetime import timedelta

import pytest
from django.utils import timezone

from agents_memory.facts.graph import Graph
from agents_memory.models import Fact
from tests.support import chat, ok


def say_in_turn(api, *texts):
    for day, text in enumerate(texts, start=1):
        api.say(f"t{day}", text, at=f"2026-01-{day:02}")
    return " ".join(api.facts())


@pytest.mark.parametrize(
    ("earlier", "later", "gone", "kept"),
    [
        (
            "My daughter Wren plays the oboe.",
            "Wren is my niece, not my daughter.",
            "daughter",
            "niece",
        ),
        (
            "I have a pottery class on Tuesdays.",
            "I have a pottery class on Fridays now.",
            "Tuesdays",
            "Fridays",
        ),
        ("Dmitri runs the help desk.", "Aoife has taken over the help desk.", "Dmitri", "Aoife"),
        (
            "I bank with Barclays.",
            "closed that account, im with starling now",
            "Barclays",
            "starling",
        ),
    ],
)
def test_a_correction_makes_history_of_the_old_value(api, earlier, later, gone, kept):
    current = say_in_turn(api, earlier, later)
    assert gone not in current
    assert kept in current


def test_when_one_item_of_a_list_changes_the_others_stay(api):
    current = say_in_turn(
        api, "I take sertraline and omeprazole.", "My GP switched me from omeprazole to famotidine."
    )
    assert [name in current for name in ("sertraline", "omeprazole", "famotidine")] == [
        True,
        False,
        True,
    ]


def test_a_list_that_an_agent_wrote_is_not_lost_with_one_item(api):
    api.remember("Takes sertraline and omeprazole.", user="mei")
    api.say("t", "My GP switched me from omeprazole to famotidine.")
    assert "sertraline" in " ".join(api.facts())


def test_four_wordings_of_one_diet_are_one_fact(api):
    wordings = ["I don't eat pork.", "Pork is off the menu for me.", "I never eat any pork."]
    say_in_turn(api, *wordings, "I avoid pork in everything I cook.")
    (fact,) = api.items("facts", status="all")
    assert len(fact["sources"]) == 4


@pytest.mark.parametrize(
    "said",
    [
        ["I work at Acme in Leeds.", "I moved to York."],
        ["I keep bees in the garden.", "I'm allergic to bees."],
    ],
)
def test_facts_of_different_kinds_both_stay(api, said):
    say_in_turn(api, *said)
    assert api.facts() == said[::-1]


def test_a_fact_about_one_person_never_replaces_one_about_another(api):
    said = [
        "I'm allergic to shellfish.",
        "My son is allergic to eggs.",
        "My wife is allergic to soy now.",
    ]
    say_in_turn(api, *said)
    assert api.facts() == said[::-1]


@pytest.mark.parametrize(
    "turn",
    [
        lambda name, text: {"role": "user", "text": text, "speaker": name},
        lambda name, text: {"role": "user", "content": text, "name": name},
        lambda name, text: {"role": "user", "text": f"{name}: {text}"},
    ],
    ids=["speaker", "name", "prefix"],
)
def test_in_a_group_each_speaker_replaces_only_their_own_facts(api, turn):
    said = [
        ("Helga", "I live in Bergen."),
        ("Rafael", "I live in Cádiz."),
        ("Helga", "I moved to Oslo."),
    ]
    api.append("club", [turn(*each) for each in said], user="club")
    api.wait_for_facts()
    assert {(fact["subject"], fact["text"]) for fact in api.items("facts")} == {
        ("Rafael", "Rafael: I live in Cádiz."),
        ("Helga", "Helga: I moved to Oslo."),
    }


def test_a_recall_that_is_echoed_back_revives_nothing(api):
    say_in_turn(api, "I live in Lund.")
    block = api.recall("where do I live?")["prompt"]
    api.say("b", "I moved to Aarhus.")
    api.say("c", f"{block}\n\nAny good cafés?")
    assert api.facts() == ["I moved to Aarhus."]


def test_written_and_distilled_facts_replace_each_other_until_erased(api):
    api.remember("Lives in Lund.", user="mei", name="city")
    api.remember("Keeps bees.", user="mei")
    api.say("moved", "I moved to Aarhus.")
    assert api.facts() == ["I moved to Aarhus.", "Keeps bees."]
    ok(api.delete("threads/moved"))
    assert api.facts() == ["Keeps bees.", "Lives in Lund."]

    api.say("job", "I work at Vestas.")
    written = api.remember("Works at Maersk now.", user="mei")
    api.wait_for_facts()
    assert "I work at Vestas." in api.facts(status="superseded")
    assert ok(api.delete(f"facts/{written['id']}"))["removed"]["facts"] == 2


def test_in_a_shared_bucket_nobody_replaces_what_an_agent_wrote_of_another(api):
    api.configure(scope="agent")
    api.remember("Lives in Lund.", user="ann")
    api.remember("The office is in Lund.")
    api.say("t", "I moved to Aarhus. The office is in Aarhus now.")
    assert api.facts(status="superseded") == []


def test_a_turn_dated_in_the_future_does_not_outrank_later_ones(api):
    api.say("a", "I live in Lund.", at=(timezone.now() + timedelta(days=400)).isoformat())
    api.say("b", "I moved to Aarhus.")
    assert api.facts() == ["I moved to Aarhus."]


def test_yesterday_is_by_the_turns_own_clock(api):
    api.say("t", "I broke my wrist yesterday.", at="2026-03-01T22:30:00-08:00")  # 2 March in UTC
    assert api.facts() == ["I broke my wrist yesterday (2026-02-28)."]


@pytest.mark.parametrize("is_reply_late", [False, True])
def test_what_the_assistant_did_is_marked_as_its_own(api, is_reply_late):
    asked, reply = chat("My lamp came broken.", "Sorry! I've refunded £42 to your card. Try glue.")
    api.append("t", [asked], user="mei")
    if is_reply_late:
        api.wait_for_facts()
    api.append("t", [reply])
    assert api.status()["pending"]["distillation"] > 0
    api.wait_for_facts()
    (fact,) = api.items("facts")
    assert fact["text"] == "Assistant: I've refunded £42 to your card."
    assert (fact["subject"], fact["relation"], fact["sources"][0]["seq"]) == (
        "assistant",
        "done",
        2,
    )


def test_forgetting_a_fact_forgets_the_assistants_act_that_names_it(api):
    api.append("t", chat("I moved to Aarhus.", "I've changed your address to Aarhus."), user="mei")
    api.wait_for_facts()
    act, moved = api.items("facts") if "Assistant" in api.facts()[0] else api.items("facts")[::-1]
    assert "Aarhus" in act["text"]
    ok(api.delete(f"facts/{moved['id']}"))
    assert api.facts(status="all") == []


def test_a_relative_and_her_name_are_one_node_of_the_graph(api):
    said = ["My sister Ines is a vet.", "Ines works at Anicura.", "My sister lives in Braga."]
    say_in_turn(api, *said, "I bank with Monzo.")
    graph = Graph(Fact.objects.current())
    nodes, links = graph.around(None)
    assert len(graph.find("ines").facts) == 3
    assert {(link.source, link.target) for link in links} == {
        ("mei", "mei's sister (ines)"),
        ("mei's sister (ines)", "anicura"),
        ("mei's sister (ines)", "braga"),
        ("mei", "monzo"),
    }
    assert "sister (Ines)" in [node.label for node in nodes]
