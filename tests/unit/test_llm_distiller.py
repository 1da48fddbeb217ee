"""What the LLM distiller makes of each kind of answer."""

import time

import pytest
from django.utils import timezone

from agents_memory.common.llm import Llm
from agents_memory.common.problems import WorkFailed
from agents_memory.facts.distillers.claim import Exchange, Utterance
from agents_memory.facts.distillers.llm import LlmDistiller
from tests.scripted_llm import completion, fact


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (lambda: time.sleep(1.5) or completion([]), "in time"),
        (completion(None, refusal="I cannot help with that."), "refused"),
        (completion("", "content_filter"), "refused"),
        (completion('{"facts": [', "length"), "cut off"),
        (completion("Sure! Here are the facts."), "not the JSON"),
        (completion('{"facts": [{"text": 5}]}'), "not the JSON"),
        ((200, {}, "<html>a proxy's page"), "not a chat completion"),
        ((200, {}, '{"choices": []}'), "not a chat completion"),
        (completion('{"facts": [', "model_length"), "cut off"),
        ((401, {}, "{}"), "MEMORY_LLM_KEY"),
        ((402, {}, "{}"), "no credit"),
        ((500, {}, '{"error": {"message": "while reading: my secret words"}}'), "answered 500.$"),
    ],
    ids=range(12),
)
def test_each_kind_of_failure_is_named(llm, answer, cause):
    llm.script["x"] = [answer]
    distiller = LlmDistiller(Llm(url=llm.url, model="small", key="", timeout=1))
    with pytest.raises(WorkFailed, match=cause):
        distiller.distil(Exchange([Utterance("x", timezone.now())]))


def distil(llm, *utterances, **instructions):
    distiller = LlmDistiller(Llm(url=llm.url, model="small", key="", timeout=5))
    return distiller.distil(Exchange(list(utterances), **instructions))


def test_of_the_reply_only_what_the_assistant_did_is_kept(llm):
    said, reply = "My kettle came broken.", "I've refunded £30. You seem to live in Hull."
    llm.script[said] = [
        completion(
            [
                fact("I've refunded £30", "£30", text="Refunded £30.", relation="done"),
                fact("live in Hull", "Hull"),
                fact("My kettle came broken", "kettle", relation="done"),
            ]
        )
    ]
    now = timezone.now()
    persons, assistants = distil(
        llm, Utterance(said, now), Utterance(reply, now, is_assistant=True)
    )
    assert (persons, [claim.text for claim in assistants]) == ([], ["Refunded £30."])


def test_quoted_mail_is_not_sent_and_cannot_be_cited(llm):
    llm.script["Fine by me."] = [completion([fact("I live in Perth", "Perth")])]
    assert distil(llm, Utterance("Fine by me.\n\n> I live in Perth.", timezone.now())) == [[]]


def test_a_speaker_counts_only_if_a_line_has_that_label(llm):
    said = "[Ines]: Vivo en Faro"
    answer = [fact("Vivo en Faro", "Faro", speaker=name) for name in ("ines", "Faro")]
    llm.script[said] = [completion(answer)]
    (claims,) = distil(llm, Utterance(said, timezone.now()))
    assert [claim.speaker for claim in claims] == ["Ines", None]
