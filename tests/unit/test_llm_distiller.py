"""What the LLM distiller makes of each kind of answer."""

import time

import pytest
from django.utils import timezone

from agents_memory.common.llm import Llm
from agents_memory.common.problems import WorkFailed
from agents_memory.facts.distillers.claim import Exchange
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
        ((401, {}, "{}"), "MEMORY_LLM_KEY"),
        ((500, {}, '{"error": {"message": "while reading: my secret words"}}'), "answered 500.$"),
    ],
    ids=range(10),
)
def test_each_kind_of_failure_is_named(llm, answer, cause):
    llm.script["x"] = [answer]
    distiller = LlmDistiller(Llm(url=llm.url, model="small", key="", timeout=1))
    with pytest.raises(WorkFailed, match=cause):
        distiller.distil(Exchange("x", timezone.now()))


def test_a_server_without_schemas_is_asked_for_plain_json(llm):
    llm.script["Vivo en Jaén"] = [(400, {}, "{}"), completion([fact("Jaén", "Jaén")])]
    distiller = LlmDistiller(Llm(url=llm.url, model="small", key="", timeout=5))
    assert [
        claim.value for claim in distiller.distil(Exchange("Vivo en Jaén", timezone.now()))
    ] == ["Jaén"]
    assert llm.requests["Vivo en Jaén"][1][2]["response_format"] == {"type": "json_object"}
