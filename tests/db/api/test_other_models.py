"""Real models other than the default. They share a file, so that one process imports torch."""

import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from huggingface_hub import hf_hub_download

from agents_memory.common.sql import rows
from agents_memory.facts.engines import load_engine
from agents_memory.search.embedders import DEFAULT_MODEL, MULTILINGUAL_MODEL
from agents_memory.search.provider import embedder
from tests.browsing import ruling, signed_in_client
from tests.db.conftest import MODEL_DOWNLOAD_SECONDS
from tests.support import chat

PUPPY = "Our puppy chewed the sofa again."


@pytest.fixture
def use_model(settings):
    def change(model):
        settings.MEMORY_EMBEDDING_MODEL = model
        embedder(wait=MODEL_DOWNLOAD_SECONDS)
        load_engine.cache_clear()

    yield change
    load_engine.cache_clear()


def poisoned_model(folder):
    """The real model, with one word whose token lies past the end of its vocabulary."""
    folder.mkdir()
    export = "Xenova/all-MiniLM-L6-v2"
    shutil.copy(hf_hub_download(export, "onnx/model_quantized.onnx"), folder / "model.onnx")
    tokenizer = json.loads(Path(hf_hub_download(export, "tokenizer.json")).read_text())
    tokenizer["model"]["vocab"]["poisonword"] = 40_000
    (folder / "tokenizer.json").write_text(json.dumps(tokenizer))
    return str(folder)


def wider_model(folder):
    """The real model for sentence-transformers, pooled twice over into 768 dimensions."""
    (folder / "1_Pooling").mkdir(parents=True)
    for name in (
        "config.json",
        "model.safetensors",
        "modules.json",
        "tokenizer.json",
        "tokenizer_config.json",
    ):
        shutil.copy(hf_hub_download(DEFAULT_MODEL, name), folder)
    both = {"pooling_mode_mean_tokens": True, "pooling_mode_mean_sqrt_len_tokens": True}
    (folder / "1_Pooling/config.json").write_text(
        json.dumps({"word_embedding_dimension": 384, **both})
    )
    return str(folder)


def test_from_no_model_to_one_that_fails_on_a_row_to_one_of_another_dimension(
    api, site, integration, operator, url, undistilled, settings, use_model, tmp_path
):
    settings.MEMORY_EMBEDDING_MODEL = "off"
    api.append("t", chat("The invoice is overdue.", PUPPY, at="2026-06-01"), user="mei")
    ledger = [f"Ledger entry {n} is reconciled." for n in range(260)]  # over one batch
    api.append("old", chat("It has poisonword in it.", *ledger, at="2020-01-01"), user="mei")
    assert (api.status()["search_mode"], api.status()["pending"]["embedding"]) == ("words", 0)
    assert api.found("dog damaging furniture") == []

    use_model(poisoned_model(tmp_path / "poisoned"))
    api.wait_for_vectors()
    # Transaction ids rise, so they give the order in which vectors were stored.
    first = "SELECT xmin::text::bigint, max(at) FROM search_embeddings GROUP BY 1 ORDER BY 1"
    years = [at.year for _, at in rows(first)]
    assert 2026 in years[:3]
    assert years[-1] == 2020
    assert api.status()["failed"] == 1
    assert api.found("dog damaging furniture")[0] == PUPPY
    assert api.found("poisonword") == ["It has poisonword in it."]
    api.append("fresh", chat("Ledger entry for the narwhal is not reconciled."))
    results = api.search("narwhal ledger")
    assert (results["mode"], results["pending"]) == ("hybrid", 1)
    assert results["hits"][0]["thread"] == "fresh"
    api.wait_for_vectors()

    browser = signed_in_client(site, operator("admin").username)
    assert browser.get(url(thread="old")).text.count("embedding failed") == 1
    api.configure(long_term=True)
    verdict = ruling(browser, integration, "sofa", "poisonword")
    assert verdict.startswith("Stored, but embedding failed")
    pipeline = f"/pipeline/{integration}/"
    page = browser.get(pipeline).text
    assert re.search(r"Turn 1 of a conversation.*InvalidArgument", page, re.DOTALL)
    token = {"X-CSRFToken": browser.cookies["memory_console_csrf"]}
    browser.post(pipeline, data={"retry": "embedding"}, headers=token)
    assert (api.status()["failed"], api.status()["pending"]["embedding"]) == (0, 1)
    oldest = "SELECT vector::real[] FROM search_embeddings ORDER BY passage_id LIMIT 1"
    ((from_onnx,),) = rows(oldest)

    # Another model gets its own tries, and replaces the vectors while search goes on.
    use_model(wider := wider_model(tmp_path / "wider"))
    assert (api.search("sofa")["pending"], api.found("sofa")) == (264, [PUPPY])
    api.wait_for_vectors()
    assert (api.status()["failed"], api.found("dog damaging furniture")[0]) == (0, PUPPY)
    stored = "SELECT DISTINCT model, vector_dims(vector) FROM search_embeddings"
    assert rows(stored) == [(wider, 768)]
    half = np.array(rows(oldest)[0][0][:384])
    assert half @ from_onnx / np.linalg.norm(half) > 0.95  # both back ends agree


def test_with_the_multilingual_model_facts_stay_in_the_persons_language(api, use_model):
    api.say("before", "I live in Leeds.")
    use_model(MULTILINGUAL_MODEL)
    said = [
        "Soy alérgico al marisco.",
        "我女儿在南京上大学",
        "Я работаю ветеринаром.",
        "I moved to Kiel.",
    ]
    for text in (*said, "Stell einen Wecker auf sieben Uhr.", "明天会下雨吗？"):
        api.say("t", text)
    assert api.facts() == said[::-1]
