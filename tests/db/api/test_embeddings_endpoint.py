"""Search on an embeddings endpoint, which serves the real default model under another name."""

import json
import threading

import pytest

from agents_memory.doctor import models as doctor
from agents_memory.jobs.runner import Runner
from agents_memory.models import Embedding
from agents_memory.pipeline.queues import QUEUES
from agents_memory.search import endpoint_embedder
from agents_memory.search.provider import distillers_embedder, embedder
from tests.scripted_llm import OpenAi, refusal
from tests.support import chat

PUPPY = "Our puppy chewed the sofa again."


class Embeddings(OpenAi):
    """Its vectors are not of unit length, and only their indexes give their order."""

    def __init__(self, most_texts=2048):
        self.most_texts, self.outage, self.batches = most_texts, None, []

    def embeddings(self, body, headers):
        texts = body["input"]
        self.batches.append(texts)
        if headers["Authorization"] != "Bearer sk-test":
            return refusal("Incorrect API key provided.", 401)
        if self.outage:
            return self.outage
        if len(texts) > self.most_texts or not all(texts):
            return refusal("The input is invalid.")
        if "poisonword" in str(texts):
            return refusal("failed to encode: poisonword", 500)
        model = distillers_embedder()
        rows = enumerate((3 * model.embed(texts)).tolist())
        data = [{"object": "embedding", "index": index, "embedding": row} for index, row in rows]
        usage = {"prompt_tokens": sum(model.count_tokens(text) + 2 for text in texts)}
        return 200, {}, json.dumps({"object": "list", "data": data[::-1], "usage": usage})


@pytest.fixture(autouse=True)
def service(llm, settings, undistilled, integration):
    llm.service = Embeddings()
    # A name of its own gives each test an embedder that has learned nothing.
    settings.MEMORY_EMBEDDING_URL, settings.MEMORY_EMBEDDING_MODEL = llm.url, integration
    settings.MEMORY_EMBEDDING_KEY = "sk-test"
    embedder(wait=60)
    return llm.service


def test_it_finds_by_meaning_and_is_sent_no_secret(api, service, integration):
    api.append("t", chat("The invoice is overdue.", PUPPY, "What is your PIN?", "4821"))
    api.wait_for_vectors()
    assert api.found("dog damaging furniture")[0] == PUPPY
    assert api.found("xqzvt plorb") == []
    assert api.search("my password is Tr0ub4dor&3")["mode"] == "hybrid"
    assert set(Embedding.objects.values_list("model", flat=True)) == {integration}
    sent = [text for batch in service.batches for text in batch]
    assert {"[secret]", "my password is [secret]"} <= set(sent)
    assert sent.count("dog damaging furniture") == 1
    assert [finding.verdict for finding in doctor.embedding()] == ["ok"]


def test_how_many_texts_it_takes_is_learned(api, service):
    service.most_texts = 10
    api.append("t", chat(*(f"Ledger entry {n}." for n in range(40))))
    api.wait_for_vectors()
    service.batches.clear()
    api.append("u", chat(PUPPY, *(f"Ledger entry {n}." for n in range(23))))
    api.wait_for_vectors()
    assert list(map(len, service.batches)) == [8, 8, 8]
    assert (api.status()["failed"], api.found("dog damaging furniture")[0]) == (0, PUPPY)


@pytest.mark.parametrize(
    ("outage", "cause"),
    [
        (refusal("Slow down.", 429), "answered 429"),
        (refusal("The server had an error.", 500), "answered 500"),
        ((200, {}, "<html>a proxy's page"), "did not give a vector"),
    ],
)
def test_in_an_outage_search_goes_by_words_and_no_passage_loses_a_try(api, service, outage, cause):
    service.outage = outage
    api.append("t", chat(PUPPY))
    assert (api.search("puppy")["mode"], api.found("puppy")) == ("words", [PUPPY])
    runner = Runner(QUEUES["embedding"])
    runner.run_for_a_while()
    assert cause in runner.heartbeat().problem
    assert list(Embedding.objects.values_list("attempts", "failed_with")) == [(0, None)]
    service.outage = None
    api.wait_for_vectors()
    assert api.found("dog damaging furniture") == [PUPPY]


def test_a_text_that_it_cannot_embed_fails_alone(api):
    api.append("t", chat("It has poisonword in it.", PUPPY))
    api.wait_for_vectors()
    assert [job.error for job in Embedding.objects.failed()] == [
        "The embeddings endpoint answered 500."
    ]
    assert api.found("dog damaging furniture")[0] == PUPPY


def test_a_server_that_is_too_slow_for_a_batch_gets_smaller_ones(llm, service, monkeypatch):
    monkeypatch.setattr(endpoint_embedder, "TIMEOUT_SECONDS", 1)
    answer, over = service.embeddings, threading.Event()
    service.embeddings = lambda body, headers: (
        over.wait(60) if len(body["input"]) > 1 else answer(body, headers)
    )
    slow = endpoint_embedder.EndpointEmbedder("slow", url=llm.url, key="sk-test")
    assert slow.embed(["One.", "Two."]).shape == (2, 384)
    over.set()


def test_doctor_names_a_wrong_key(settings):
    settings.MEMORY_EMBEDDING_KEY = "wrong"
    (finding,) = doctor.embedding()
    assert (finding.verdict, "Check MEMORY_EMBEDDING_KEY" in finding.seen) == ("FAIL", True)
