"""Which files of a model are loaded, and what is put before a text."""

import json
import shutil
import sys

import huggingface_hub
import numpy as np
import pytest

from agents_memory.common.problems import ModelUnavailable
from agents_memory.search.embedders import (
    DEFAULT_MODEL,
    ONNX_EXPORTS,
    ONNX_FILES,
    REVISIONS,
    fetch_model,
    load_embedder,
    prefixes_of,
    tokenizer_file,
)

EXPORT = ONNX_EXPORTS[DEFAULT_MODEL]


@pytest.fixture(scope="module")
def snapshot():
    fetch_model(DEFAULT_MODEL, "onnx")
    return tokenizer_file(DEFAULT_MODEL).parent


@pytest.fixture
def empty_cache(snapshot, tmp_path, monkeypatch):
    """The export's folder in it."""
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path))
    return tmp_path / f"models--{EXPORT.replace('/', '--')}"


def test_the_pinned_revision_is_downloaded_and_then_needs_no_network(empty_cache, monkeypatch):
    downloaded = tokenizer_file(DEFAULT_MODEL)
    assert downloaded == empty_cache / "snapshots" / REVISIONS[EXPORT] / "tokenizer.json"
    assert not (empty_cache / "refs/main").exists()
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    assert tokenizer_file(DEFAULT_MODEL) == downloaded


def test_an_install_that_has_another_revision_keeps_it(snapshot, empty_cache, monkeypatch):
    earlier = empty_cache / "snapshots" / ("0" * 40)
    shutil.copytree(snapshot, earlier)
    (empty_cache / "refs").mkdir()
    (empty_cache / "refs/main").write_text(earlier.name)
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    assert load_embedder(DEFAULT_MODEL, "auto").embed(["Hello."]).shape == (1, 384)
    assert tokenizer_file(DEFAULT_MODEL).parent == earlier


def test_an_e5_model_in_an_onnx_folder_gets_its_prefixes(snapshot, tmp_path):
    """Any model shows what it was given, so the default one stands in the folder."""
    shutil.copy(snapshot / ONNX_FILES[0], tmp_path / "model.onnx")
    shutil.copy(snapshot / "tokenizer.json", tmp_path)
    (tmp_path / "config.json").write_text(json.dumps({"_name_or_path": "intfloat/e5-small-v2"}))
    e5, plain = load_embedder(str(tmp_path), "auto"), load_embedder(DEFAULT_MODEL, "auto")
    assert np.array_equal(e5.embed(["a dog"], as_query=True), plain.embed(["query: a dog"]))
    assert np.array_equal(e5.embed(["a dog"]), plain.embed(["passage: a dog"]))


@pytest.mark.parametrize(
    ("model", "is_e5"),
    [
        ("intfloat/multilingual-e5-large", True),
        ("/models/E5_small", True),
        ("/models/e5-small-v2/onnx", True),
        ("/hub/models--intfloat--e5-small-v2/snapshots/ffb93f3b", True),
        ("jeffh/intfloat-multilingual-e5:f16", True),
        ("/home/e5/minilm", False),
        ("/hub/models--BAAI--bge-small-en/snapshots/e5a1", False),
        (DEFAULT_MODEL, False),
    ],
)
def test_an_e5_model_is_known_by_its_name(model, is_e5):
    assert prefixes_of(model) == (("query: ", "passage: ") if is_e5 else ("", ""))


def test_without_onnxruntime_the_model_says_why_and_what_to_do(snapshot, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    with pytest.raises(ModelUnavailable, match=r"need onnxruntime.*MEMORY_EMBEDDING_URL"):
        load_embedder(DEFAULT_MODEL, "auto")
