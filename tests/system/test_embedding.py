"""Search and backfill under each setting of the embedder, always on the real model."""

import json
import re
import shutil
from pathlib import Path

import numpy as np
from huggingface_hub import hf_hub_download

from tests.browsing import ruling, signed_in_client
from tests.support import chat, eventually, free_port

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
PUPPY = "Our puppy chewed the sofa again."


def query(install, sql):
    with install.database() as connection:
        return connection.execute(sql).fetchall()


def console(install):
    install.new_admin("ann")
    return signed_in_client(install, "ann")


def test_with_the_model_unavailable_it_starts_ranks_by_words_and_says_why(new_install, tmp_path):
    nowhere = f"http://127.0.0.1:{free_port()}"
    without_model = new_install.migrated().up(HF_HOME=str(tmp_path / "empty"), HF_ENDPOINT=nowhere)
    assert "could not be downloaded" in without_model.output
    assert "Traceback" not in without_model.output
    api = without_model.client(without_model.new_key("new"))
    api.append("t", chat(PUPPY), user="mei")
    recalled = api.recall("puppy")
    assert (recalled["degraded"], recalled["hits"][0]["text"]) == (True, PUPPY)
    assert (api.search("puppy")["mode"], api.found("puppy")) == ("words", [PUPPY])
    assert api.status()["pending"]["embedding"] == 1
    page = console(without_model).get("/memory/new/helper/search/", params={"q": "puppy"}).text
    assert "Ranked by words only" in page
    assert "could not be downloaded" in page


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
        shutil.copy(hf_hub_download(MODEL, name), folder)
    both = {"pooling_mode_mean_tokens": True, "pooling_mode_mean_sqrt_len_tokens": True}
    (folder / "1_Pooling/config.json").write_text(
        json.dumps({"word_embedding_dimension": 384, **both})
    )
    return str(folder)


def test_from_no_model_to_one_that_fails_on_a_row_to_one_of_another_dimension(
    new_install, tmp_path
):
    api = new_install.migrated().up(MEMORY_EMBEDDING_MODEL="off").client()
    api.configure(long_term=False)
    api.append("t", chat("The invoice is overdue.", PUPPY, at="2026-06-01"), user="mei")
    ledger = [f"Ledger entry {n} is reconciled." for n in range(260)]  # over one batch
    api.append("old", chat("It has poisonword in it.", *ledger, at="2020-01-01"), user="mei")
    assert (api.status()["search_mode"], api.status()["pending"]["embedding"]) == ("words", 0)
    assert api.found("dog damaging furniture") == []
    new_install.stop()

    new_install.up(MEMORY_EMBEDDING_MODEL=poisoned_model(tmp_path / "poisoned"))
    api.wait_for_vectors()
    # Transaction ids rise, so they give the order in which vectors were stored.
    first = "SELECT xmin::text::bigint, max(at) FROM search_embeddings GROUP BY 1 ORDER BY 1"
    years = [at.year for _, at in query(new_install, first)]
    assert 2026 in years[:3]
    assert years[-1] == 2020
    assert api.status()["failed"] == 1
    assert api.found("dog damaging furniture")[0] == PUPPY
    assert api.found("poisonword") == ["It has poisonword in it."]
    with new_install.paused("worker"):
        api.append("fresh", chat("Ledger entry for the narwhal is not reconciled."))
        results = api.search("narwhal ledger")
    assert (results["mode"], results["pending"], results["hits"][0]["thread"]) == (
        "hybrid",
        1,
        "fresh",
    )
    api.wait_for_vectors()

    browser = console(new_install)
    assert browser.get("/memory/own/helper/conversations/2/").text.count("embedding failed") == 1
    api.configure(long_term=True)
    assert ruling(browser, "own", "sofa", "poisonword").startswith("Stored, but embedding failed")
    page = browser.get("/pipeline/own/").text
    assert re.search(r"Turn 1 of a conversation.*InvalidArgument", page, re.DOTALL)
    token = {"X-CSRFToken": browser.cookies["memory_console_csrf"]}
    browser.post("/pipeline/own/", data={"retry": "embedding"}, headers=token)
    assert (api.status()["failed"], api.status()["pending"]["embedding"]) == (0, 1)
    oldest = "SELECT vector::real[] FROM search_embeddings ORDER BY passage_id LIMIT 1"
    ((from_onnx,),) = query(new_install, oldest)
    new_install.stop()

    # Another model gets its own tries, and replaces the vectors while search goes on.
    wider = wider_model(tmp_path / "wider")
    new_install.up(MEMORY_EMBEDDING_MODEL=wider, MEMORY_RECALL_DEADLINE="1")
    with new_install.paused("worker"):
        eventually(lambda: api.status()["search_mode"] == "hybrid", 180)
        assert (api.search("sofa")["pending"], api.found("sofa")) == (264, [PUPPY])
    eventually(lambda: api.status()["pending"]["embedding"] == 0, 180)
    assert (api.status()["failed"], api.found("dog damaging furniture")[0]) == (0, PUPPY)
    stored = "SELECT DISTINCT model, vector_dims(vector) FROM search_embeddings"
    assert query(new_install, stored) == [(wider, 768)]
    half = np.array(query(new_install, oldest)[0][0][:384])
    assert half @ from_onnx / np.linalg.norm(half) > 0.95  # both back ends agree

    # No model reads this in a millisecond.
    recalled = api.recall("the sofa " * 100)
    assert (recalled["degraded"], recalled["hits"][0]["text"]) == (True, PUPPY)
