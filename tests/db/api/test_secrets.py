"""Secrets stay out of all that is made from a turn, and `redact` keeps them out of the turn."""

import json
from importlib import import_module

import pytest
from django.apps import apps

from agents_memory.models import Digest, Fact, Passage, Thread
from tests.support import assert_problem, chat, ok, tables_holding

SAID = [
    "My card is 4242 4242 4242 4242 and I live in Leeds.",
    "Thanks. What is your PIN?",
    "7391",
    "Is 7391 right?",
    "yes",
    "Your order 88120045 will reach Leeds on Monday.",
]


def assert_no_secret(shown):
    assert not any(secret in json.dumps(shown) for secret in ("4242", "7391"))


def test_no_secret_is_in_a_fact_a_recall_a_digest_or_a_summary(api):
    api.configure(strategy="neuralyzer", threshold_interactions=1, keep_interactions=0)
    api.append("t", chat(*SAID[:2]), user="mei")
    api.recall("7391", thread="t")
    api.recall("7391")
    api.append("t", chat(*SAID[2:4]))
    api.recall("7391", thread="t")
    api.append("t", chat(*SAID[4:]), title=SAID[0])
    assert_no_secret(api.items("threads")[0]["title"])
    api.wait_until_idle()
    for query in ("hi", "card 4242 4242 4242 4242", "my PIN", "yes", "order"):
        assert_no_secret(api.recall(query)["prompt"])
    assert "88120045" in api.recall("order")["prompt"]
    assert "Is [secret] right?" in api.recall("is that right")["prompt"]
    assert any("Leeds" in text for text in api.facts())
    summary = api.context("t")["messages"][0]["content"]
    assert "88120045" in summary
    logged = [[entry["query"], entry["hits"]] for entry in api.items("recalls")]
    digests = [digest["text"] for digest in api.items("digests", user="mei")]
    assert_no_secret([api.facts(status="all"), digests, summary])
    assert_no_secret([[query, [hit["text"] for hit in hits]] for query, hits in logged])
    assert [turn["text"] for turn in api.turns("t")] == SAID


def test_a_fact_that_an_agent_writes_is_stored_without_its_secret(api, undistilled):
    api.append("t", chat(*SAID), user="mei")
    assert api.remember("Pays with 4242424242424242.", user="mei")["text"] == "Pays with [secret]."
    assert api.remember("marmalade", name="wifi_password", user="mei")["text"] == "[secret]"
    cited = api.remember("Gave us 7391.", thread="t", seq=3, quote="7391")
    assert (cited["text"], cited["sources"][0]["quote"]) == ("Gave us [secret].", "[secret]")


def test_a_secret_in_a_persons_core_memory_is_not_recalled(api):
    ok(
        api.put(
            "core?user=mei",
            json={"sections": {"profile": "Mei. Her PIN is 7391.", "otp": "482913"}},
        )
    )
    assert api.recall("hi")["core"] == {"profile": "Mei. Her PIN is [secret].", "otp": "[secret]"}


def test_what_is_redacted_is_never_stored_and_a_retry_is_still_recognised(api):
    api.configure(redact=["secret", "email", "phone"])
    turns = chat(*SAID, "Write to mei@mail.example or ring 07700 900123.")
    turns[-1]["metadata"] = {"from": "mei@mail.example"}
    for number, turn in enumerate(turns):
        api.append("t", [turn | {"id": number}], user="mei", title="For mei@mail.example")
    again = [turn | {"id": number} for number, turn in enumerate(turns[:3])]
    assert api.append("t", again)["seqs"] == [1, 2, 3]
    assert_problem(api.post_turns("t", chat("My name is Mei.", id=0)), 409, "different text")
    api.append("t", [{"role": "assistant", "text": "Your phone number?"}, *chat("7700900123")])
    api.remember("Her address is mei@mail.example.", name="mei@mail.example", user="mei")
    api.recall("is it mei@mail.example?", metadata={"from": "mei@mail.example"})
    api.wait_until_idle()
    stored = api.turns("t")
    assert stored[2]["text"] == "[secret]"
    assert stored[6]["text"] == "Write to [email] or ring [phone]."
    for marker in ("4242 4242", "mail.example", "900123"):
        assert tables_holding(marker) == set()


def test_working_memory_is_not_redacted(api):
    api.configure(redact=["secret"])
    ok(api.put_memory("t", json=chat(*SAID)))
    assert api.get_memory("t").json() == chat(*SAID)


@pytest.mark.parametrize("setting", ["redact", "excluded_topics"])
def test_a_list_setting_names_its_choices_and_null_empties_it(api, setting):
    assert_problem(api.patch("settings", json={setting: ["shoes"]}), 422, setting, "any of")
    assert api.configure(**{setting: None})[setting] == []


@pytest.mark.parametrize(
    ("topic", "said", "word"),
    [
        ("health", "I was diagnosed with epilepsy last year.", "epilepsy"),
        ("religion", "I'm a practising Sikh.", "Sikh"),
        ("politics", "I always vote for the Greens.", "Greens"),
        ("sexuality", "I'm a lesbian.", "lesbian"),
        ("finances", "I owe 14,000 on my student loan.", "loan"),
    ],
)
def test_an_excluded_topic_gives_no_fact(api, topic, said, word):
    api.say("before", said, user="ann")
    assert word in str(api.facts(user="ann"))
    api.configure(excluded_topics=[topic])
    api.say("after", f"{said} I live in Leeds.")
    assert api.facts(user="mei") == ["I live in Leeds."]


def test_an_upgrade_masks_the_secrets_that_were_stored_before_it(api):
    api.append("t", chat(*SAID), user="mei")
    api.remember("Pays by card.", thread="t", seq=3)
    api.wait_until_idle()
    Passage.objects.update(secrets=None)
    Passage.objects.exclude(fact=None).update(stop=10)
    Fact.objects.filter(origin="agent").update(text="Uses 7391.")
    Thread.objects.update(opening="My card is 4242 4242…")
    Digest.objects.update(text="User: 7391", sources=[{"line": "User: 7391"}])
    assert "7391" in api.recall("my PIN")["prompt"]
    import_module("agents_memory.migrations.0015_mask_stored_secrets").mask_stored_secrets(
        apps, None
    )
    assert_no_secret([api.recall(query)["prompt"] for query in ("my PIN", "card", "uses")])
    assert_no_secret([Thread.objects.get().opening, Digest.objects.get().sources])
