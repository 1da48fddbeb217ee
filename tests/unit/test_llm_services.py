"""Each service's own ways: what it refuses, how it reports errors, and what it cuts."""

import json

import pytest
from django.utils import timezone

from agents_memory.common.llm import Llm, configured_llm
from agents_memory.common.problems import WorkFailed
from agents_memory.doctor.llm import SAID, probe
from agents_memory.facts.distillers.claim import Exchange, Utterance
from agents_memory.facts.distillers.llm import MOST_FACTS, LlmDistiller
from tests.scripted_llm import Claude, Mistral, Ollama, OpenAi, Terse, completion, fact, refusal


@pytest.fixture
def client(llm):
    llm.service, llm.script = OpenAi(), {SAID: [completion([fact(SAID, "Lisbon")])]}
    llm.requests.clear()
    return Llm(url=llm.url, model="small", key="", timeout=5)


@pytest.fixture
def doctor(llm, client, settings):
    settings.MEMORY_LLM_URL, settings.MEMORY_LLM_MODEL = llm.url, "small"
    configured_llm.cache_clear()
    yield lambda: [(each.verdict, f"{each.seen} {each.remedy}") for each in probe()]
    configured_llm.cache_clear()


def distil(client, said=SAID):
    (claims,) = LlmDistiller(client).distil(Exchange([Utterance(said, timezone.now())]))
    return [claim.value for claim in claims]


def sent(llm):
    """Of each request: its format, and whether it had a temperature and a limit on its list."""
    return [
        (
            body.get("response_format", {}).get("type"),
            "temperature" in body,
            "maxItems" in str(body),
        )
        for _, _, body in llm.requests[SAID]
    ]


@pytest.mark.parametrize(
    ("service", "refusals", "accepted"),
    [
        (OpenAi(), 0, ("json_schema", True, True)),
        (Mistral(), 0, ("json_schema", True, True)),
        (Ollama(), 0, ("json_schema", True, True)),
        (Claude(), 2, ("json_schema", False, False)),
        (Terse("json_object"), 4, ("json_object", True, False)),
        (Terse(), 6, (None, True, False)),
    ],
    ids=["OpenAI", "Mistral", "Ollama", "Claude", "no schemas", "no JSON mode"],
)
def test_what_an_endpoint_accepts_is_learned_once(llm, client, service, refusals, accepted):
    llm.service = service
    assert [distil(client), distil(client)] == [["Lisbon"]] * 2
    assert sent(llm)[refusals:] == [accepted] * 2


def test_a_summary_is_asked_for_with_no_temperature_where_that_is_refused(llm, client):
    llm.service = Claude()
    data = json.dumps({"new_turns": [{"text": "Hi."}]})
    assert [client.ask("Summarise.", data) for _ in range(2)] == ["A day."] * 2
    assert len(llm.requests["summary of Hi."]) == 3


def test_a_refusal_of_one_text_unlearns_nothing_but_a_new_rule_is_learned(llm, client):
    distil(client)
    llm.script[SAID].insert(0, refusal("That text is not allowed."))
    with pytest.raises(WorkFailed, match=r"answered 400\.$"):
        distil(client)
    distil(client)
    assert sent(llm) == [("json_schema", True, True)] * 3
    llm.service = Claude()
    assert distil(client) == ["Lisbon"]


def test_a_text_that_is_too_long_is_named_and_not_sent_again(llm, client):
    llm.script[SAID] = [refusal("This model's maximum context length is 4096 tokens.")]
    with pytest.raises(WorkFailed, match="longer than the LLM's context"):
        distil(client)
    assert len(sent(llm)) == 1


def test_the_limit_on_facts_holds_where_the_schema_cannot_carry_it(llm, client):
    llm.service = Claude()
    llm.script[SAID] = [completion([fact(SAID, str(n)) for n in range(MOST_FACTS + 5)])]
    assert len(distil(client)) == MOST_FACTS


def error(code, **more):
    return {"error": {"code": code, "message": "while reading: my secret words", **more}}


def ended_by(**more):
    message = {"role": "assistant", "content": '{"facts": []}'}
    return {"choices": [{"message": message, "finish_reason": "error", **more}]}


@pytest.mark.parametrize(
    ("body", "cause", "is_outage"),
    [
        (error(429), "The LLM answered 429.", True),
        (error(502), "The LLM answered 502.", True),
        (error("server_error"), "The LLM answered 502.", True),
        (error(400), "The LLM answered 400.", False),
        (error(403, metadata={"flagged_input": "x"}), "The LLM refused to read this.", False),
        (ended_by(**error(503)), "The LLM answered 503.", True),
        (ended_by(), "The LLM answered 502.", True),
    ],
)
def test_an_error_inside_a_200_is_that_error(llm, client, body, cause, is_outage):
    llm.script[SAID] = [(200, {}, json.dumps(body))]
    with pytest.raises(WorkFailed) as failure:
        distil(client)
    assert (str(failure.value), failure.value.pause > 0) == (cause, is_outage)


@pytest.mark.parametrize("cut_to", [4096, 4095, 2050])
def test_a_prompt_that_ollama_cut_fails_until_its_context_is_longer(llm, client, cut_to):
    llm.service = Ollama(4096, cut_to)
    data = json.dumps({"new_turns": [{"text": "We met in Oslo. " * 1100}]})
    with pytest.raises(WorkFailed, match=r"4,096 tokens.*OLLAMA_CONTEXT_LENGTH"):
        client.ask("Summarise.", data)
    llm.service = Ollama(16384)
    assert client.ask("Summarise.", data) == "A day."


def test_a_prompt_that_happens_to_fill_half_of_ollamas_context_is_whole(llm, client):
    llm.service = Ollama(4096, 2050)
    data = json.dumps({"new_turns": [{"text": "We met in Oslo. " * 510}]})
    assert client.ask("Summarise.", data) == "A day."


def test_doctor_sends_the_real_schemas_and_says_what_was_accepted(llm, doctor):
    llm.service = Claude()
    assert doctor() == [("ok", "small distils, with a JSON schema and its own temperature. ")]
    assert "quote" in str(llm.requests[SAID][-1][2]["response_format"])
    assert "conflicts" in str(
        llm.requests["comparison of Lives in Lisbon."][-1][2]["response_format"]
    )


def test_doctor_fails_a_model_that_only_chats_and_notes_one_that_finds_nothing(llm, doctor):
    llm.script[SAID] = [completion("OK"), completion([])]
    ((verdict, said),) = doctor()
    assert (verdict, "not the JSON" in said) == ("FAIL", True)
    ((verdict, said),) = doctor()
    assert (verdict, "found no fact" in said) == ("note", True)


def test_doctor_notes_ollamas_short_context(llm, doctor):
    llm.service = Ollama()
    _, (verdict, said) = doctor()
    assert (verdict, "OLLAMA_CONTEXT_LENGTH=16384" in said) == ("note", True)
