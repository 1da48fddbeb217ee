"""Search and backfill under each setting of the embedder, always on the real model."""

import json
import re
import shutil
import signal
from pathlib import Path

import numpy as np
import psycopg
import pytest
from huggingface_hub import hf_hub_download

from agents_memory.retrieval.embedders import load_embedder
from memory_console.embedded.servers import Postgres
from memory_console.home import Home
from tests.console.browsing import signed_in_client
from tests.support import PASSWORD, Install, chat, eventually, free_port

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
PUPPY = "Our puppy chewed the sofa again."


def query(install, sql):
    with psycopg.connect(Postgres(Home(install.home)).url) as connection:
        return connection.execute(sql).fetchall()


def console(install):
    install.run("createoperator", "ann", "--role=admin", MEMORY_OPERATOR_PASSWORD=PASSWORD)
    return signed_in_client(install, "ann")


@pytest.fixture(scope="module")
def words_only(tmp_path_factory):
    with Install(tmp_path_factory.mktemp("words") / "home") as install:
        api = install.up(MEMORY_EMBEDDING_MODEL="off").client()
        api.configure(long_term=False)
        filler = [f"The order number {n} was shipped in a parcel." for n in range(20)]
        samples = [
            "Zoë flew to MÁLAGA",
            "Straße in Łódź",
            "我想退掉这顶帐篷",
            "東京でラーメンを食べた",
            "Привет, Алёна",
        ]
        api.append(
            "t", chat(*filler, *samples, "A zeppelin went by", "Running late", "ops@example.com")
        )
        yield api


@pytest.mark.parametrize(
    ("typed", "found"),
    [
        ("zoe malaga", "Zoë flew to MÁLAGA"),
        ("STRASSE lodz", "Straße in Łódź"),
        ("帐篷", "我想退掉这顶帐篷"),
        ("ラーメン", "東京でラーメンを食べた"),
        ("алена", "Привет, Алёна"),
        ("runs", "Running late"),
        ("zepp", "A zeppelin went by"),
        ("ops@example.com", "ops@example.com"),
        ("shipped zeppelin", "A zeppelin went by"),  # the rare word decides
    ],
)
def test_words_alone_find_a_turn_as_soon_as_it_is_acknowledged(words_only, typed, found):
    results = words_only.search(typed)
    assert (results["mode"], results["pending"], results["hits"][0]["text"]) == ("words", 0, found)


def test_the_end_of_a_one_mebibyte_turn_is_found(words_only):
    words_only.append("big", chat(" ".join(f"w{n:07}" for n in range(116_000)) + " quagga"))
    assert [hit["thread"] for hit in words_only.search("quagga")["hits"]] == ["big"]


def test_turning_embeddings_on_backfills_newest_first_while_search_goes_on(new_install):
    api = new_install.up(MEMORY_EMBEDDING_MODEL="off").client()
    api.configure(long_term=False)
    api.append("new", chat(PUPPY, at="2026-06-01"))
    api.append(
        "old", chat(*[f"Ledger entry {n} is reconciled." for n in range(300)], at="2020-01-01")
    )
    assert (api.status()["search_mode"], api.status()["pending"]["embedding"]) == ("words", 0)
    assert api.found("dog damaging furniture") == []
    new_install.stop()

    new_install.up()
    api.wait_for_vectors()
    assert api.found("dog damaging furniture")[0] == PUPPY
    assert query(new_install, "SELECT DISTINCT model FROM search_embeddings") == [(MODEL,)]
    # Transaction ids rise, so they give the order in which vectors were stored.
    first = "SELECT xmin::text::bigint, max(at) FROM search_embeddings GROUP BY 1 ORDER BY 1"
    assert [at.year for _, at in query(new_install, first)][:2] == [2026, 2020]

    worker = new_install.child("worker")
    worker.send_signal(signal.SIGSTOP)
    api.append("fresh", chat("Ledger entry for the narwhal is not reconciled."))
    results = api.search("narwhal ledger")
    worker.send_signal(signal.SIGCONT)
    assert (results["mode"], results["pending"], results["hits"][0]["thread"]) == (
        "hybrid",
        1,
        "fresh",
    )
    api.wait_for_vectors()


def test_with_the_model_unavailable_it_starts_ranks_by_words_and_says_why(new_install, tmp_path):
    new_install.up(HF_HOME=str(tmp_path / "empty"), HF_ENDPOINT=f"http://127.0.0.1:{free_port()}")
    assert "could not be downloaded" in new_install.output
    assert "Traceback" not in new_install.output
    api = new_install.client()
    api.append("t", chat(PUPPY))
    assert (api.search("puppy")["mode"], api.found("puppy")) == ("words", [PUPPY])
    assert api.status()["pending"]["embedding"] == 1
    page = console(new_install).get("/memory/own/helper/search/", params={"q": "puppy"}).text
    assert "Ranked by words only" in page
    assert "could not be downloaded" in page


def test_a_row_that_cannot_be_embedded_is_shown_as_failed_and_blocks_nothing(new_install, tmp_path):
    # The real model, with one word whose token lies past the end of its vocabulary.
    folder = tmp_path / "model"
    folder.mkdir()
    export = "Xenova/all-MiniLM-L6-v2"
    shutil.copy(hf_hub_download(export, "onnx/model_quantized.onnx"), folder / "model.onnx")
    tokenizer = json.loads(Path(hf_hub_download(export, "tokenizer.json")).read_text())
    tokenizer["model"]["vocab"]["poisonword"] = 40_000
    (folder / "tokenizer.json").write_text(json.dumps(tokenizer))

    api = new_install.up(MEMORY_EMBEDDING_MODEL=str(folder)).client()
    api.configure(long_term=False)
    api.append("t", chat("The invoice is overdue.", "It has poisonword in it.", PUPPY))
    api.wait_for_vectors()
    assert api.status()["failed"] == 1
    assert api.found("dog damaging furniture")[0] == PUPPY
    assert api.found("poisonword") == ["It has poisonword in it."]

    browser = console(new_install)
    assert browser.get("/memory/own/helper/conversations/1/").text.count("embedding failed") == 1
    page = browser.get("/pipeline/own/").text
    assert re.search(r"Turn 2 of a conversation.*InvalidArgument", page, re.DOTALL)
    browser.post(
        "/pipeline/own/",
        data={"retry": "embedding"},
        headers={"X-CSRFToken": browser.cookies["memory_console_csrf"]},
    )
    assert (api.status()["failed"], api.status()["pending"]["embedding"]) == (0, 1)

    # Another model gets its own tries, and replaces the old vectors.
    new_install.stop()
    new_install.up()
    api.wait_for_vectors()
    assert api.status()["failed"] == 0
    assert query(new_install, "SELECT DISTINCT model FROM search_embeddings") == [(MODEL,)]


def test_the_sentence_transformers_back_end_serves_search(new_install):
    api = new_install.up(MEMORY_EMBEDDING_BACKEND="sentence-transformers").client()
    api.configure(long_term=False)
    api.append("t", chat("The invoice is overdue.", PUPPY))
    api.wait_for_vectors()
    eventually(lambda: api.status()["search_mode"] == "hybrid")
    assert api.found("dog damaging furniture")[0] == PUPPY
    assert any("libtorch" in mapped.path for mapped in new_install.child("worker").memory_maps())


def test_both_back_ends_give_the_same_vectors():
    texts = [PUPPY, "yes", "Zoë flew to Málaga. " * 30]
    onnx, torch = (
        load_embedder(MODEL, name).embed(texts) for name in ("onnx", "sentence-transformers")
    )
    assert np.einsum("ij,ij->i", onnx, torch).min() > 0.95  # the export is quantised
