"""The two local back ends. Both give unit vectors, and the same ones for the same model."""

import copy
import json
import re
from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import numpy as np
from django.utils.functional import cached_property
from numpy.typing import NDArray

from agents_memory.common.problems import ModelUnavailable

Vectors = NDArray[np.float32]

DEFAULT_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
# Models whose ONNX export is known to agree with the original, and where that export is.
ONNX_EXPORTS = {DEFAULT_MODEL: "Xenova/all-MiniLM-L6-v2"}
# A later upload must not change the vectors that are stored, or that the distiller was trained on.
REVISIONS = {
    DEFAULT_MODEL: "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
    ONNX_EXPORTS[DEFAULT_MODEL]: "751bff37182d3f1213fa05d7196b954e230abad9",
    MULTILINGUAL_MODEL: "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
}
ONNX_FILES = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model.onnx")
MOST_TOKENS = 256
# More are no quicker, and each thread would keep the memory that they took.
ONNX_BATCH_TOKENS = 256


class TokenVectors(NamedTuple):
    # Where each token is in the text, and a row for each.
    spans: list[tuple[int, int]]
    vectors: Vectors
    # The unit vector of the whole text.
    pooled: Vectors

    @classmethod
    def of(cls, text: str, offsets: Sequence[tuple[int, int]], hidden: Vectors) -> "TokenVectors":
        """Leaves out the model's own tokens, and the space that some tokenizers count in."""
        spans, rows = [], []
        for row, (start, stop) in enumerate(offsets):
            if token := text[start:stop].lstrip():
                spans.append((stop - len(token), stop))
                rows.append(row)
        pooled = hidden.mean(axis=0)
        return cls(spans, hidden[rows], pooled / np.linalg.norm(pooled))


class TextEmbedder(Hashable, Protocol):
    """All that search needs."""

    def embed(self, texts: Sequence[str], *, as_query: bool = False) -> Vectors: ...

    def count_tokens(self, text: str) -> int: ...


class Embedder(TextEmbedder, Protocol):
    """A model in this process."""

    def embed_tokens(self, text: str) -> TokenVectors: ...


class Prefixes(NamedTuple):
    query: str = ""
    passage: str = ""


def prefixes_of(model: str) -> Prefixes:
    """The e5 models were trained with these, but only their names say so."""
    folder = Path(model).expanduser()
    names = [folder.name]
    if folder.name == "onnx":
        names.append(folder.parent.name)
    if folder.parent.name == "snapshots":  # in Hugging Face's cache
        names.append(folder.parent.parent.name)
    with suppress(OSError, ValueError, KeyError, TypeError):  # an export names its source
        names.append(Path(json.loads((folder / "config.json").read_bytes())["_name_or_path"]).name)
    is_e5 = any("e5" in re.split(r"[\W_]", name.lower()) for name in names)
    return Prefixes("query: ", "passage: ") if is_e5 else Prefixes()


def load_embedder(model: str, backend: str) -> Embedder:
    with _explaining(model):
        if files := _onnx_files(model, backend):
            return OnnxEmbedder(*files, prefixes_of(model))
        return SentenceTransformersEmbedder(model)


def repository_of(model: str, backend: str) -> str:
    """What is downloaded for it."""
    return model if backend == "sentence-transformers" else ONNX_EXPORTS.get(model, model)


def fetch_model(model: str, backend: str) -> None:
    """Downloads what `load_embedder` will need, without loading a model that is here."""
    with _explaining(model):
        if _onnx_files(model, backend):
            return
        _require_sentence_transformers(model)
        if not (Path(model).expanduser().is_dir() or _cached(model, "tokenizer_config.json")):
            SentenceTransformersEmbedder(model)  # only the library knows which files it takes


@contextmanager
def _explaining(model: str) -> Iterator[None]:
    try:
        yield
    except ModelUnavailable:
        raise
    except Exception as error:  # the libraries raise all kinds
        cause = str(error).strip().partition("\n")[0][:300]
        raise ModelUnavailable(f"{model} could not be downloaded or loaded: {cause}") from error


def _onnx_files(model: str, backend: str) -> tuple[Path, Path] | None:
    """The model and its tokenizer, or None if sentence-transformers is to run it."""
    folder = Path(model).expanduser()
    if model.startswith(("/", ".", "~")) and not folder.is_dir():
        raise ModelUnavailable(f"The model folder {model} does not exist.")
    onnx_file = next((folder / name for name in ONNX_FILES if (folder / name).is_file()), None)
    if backend == "auto":
        # modules.json may ask for pooling or layers that only sentence-transformers applies.
        is_export = onnx_file and not (folder / "modules.json").exists()
        backend = "onnx" if model in ONNX_EXPORTS or is_export else "sentence-transformers"
    if backend == "sentence-transformers":
        return None
    if onnx_file:
        return onnx_file, folder / "tokenizer.json"
    if export := ONNX_EXPORTS.get(model):
        return _fetch(export, ONNX_FILES[0]), tokenizer_file(model)
    raise ModelUnavailable(
        f"{model} has no ONNX export here. Use the sentence-transformers back end."
    )


def tokenizer_file(model: str) -> Path:
    """Of one of the ONNX_EXPORTS."""
    return _fetch(ONNX_EXPORTS[model], "tokenizer.json")


def _cached(repository: str, name: str) -> Path | None:
    """By the cache's documented layout. The library's own look-up imports an HTTP client."""
    from huggingface_hub.constants import HF_HUB_CACHE

    folder = Path(HF_HUB_CACHE, f"models--{repository.replace('/', '--')}")
    revisions = [REVISIONS[repository]] if repository in REVISIONS else []
    # An install that has another revision keeps it, since its stored vectors came from that.
    if (main := folder / "refs/main").is_file():
        revisions.append(main.read_text().strip())
    files = (folder / "snapshots" / revision / name for revision in revisions)
    return next((file for file in files if file.is_file()), None)


def _fetch(repository: str, name: str) -> Path:
    """Looks in the cache first, so that later starts need no network."""
    if cached := _cached(repository, name):
        return cached
    import huggingface_hub as hub

    revision = REVISIONS[repository]
    # With no network this fails at once, where the download would retry for half a minute.
    hub.get_hf_file_metadata(hub.hf_hub_url(repository, name, revision=revision), timeout=30)
    return Path(hub.hf_hub_download(repository, name, revision=revision))


def _require_sentence_transformers(model: str) -> None:
    if find_spec("sentence_transformers") is None:
        raise ModelUnavailable(
            f"{model} needs sentence-transformers, which is not installed. "
            "Install the project with its [sentence-transformers] extra."
        )


def onnx_session(model_file: Path) -> Any:
    try:
        import onnxruntime
    except ImportError as error:
        raise ModelUnavailable(
            f"The built-in models need onnxruntime, which cannot be imported: {error}. It has no "
            "build for Python 3.15 or later, nor for 3.14 on an Intel Mac. Install with Python "
            "3.13, or use endpoints: MEMORY_EMBEDDING_URL and MEMORY_LLM_URL."
        ) from error

    options = onnxruntime.SessionOptions()
    # Threads pay better as one for each text than as several for one.
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    return onnxruntime.InferenceSession(
        str(model_file), options, providers=["CPUExecutionProvider"]
    )


@cache
def read_tokenizer(file: Path) -> Any:
    """The distiller shares the default model's, which takes 8 MB."""
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(str(file))
    tokenizer.no_padding()
    tokenizer.enable_truncation(MOST_TOKENS)
    return tokenizer


class OnnxEmbedder:
    """Mean-pooled BERT-style models, without torch."""

    def __init__(self, model_file: Path, tokenizer_file: Path, prefixes: Prefixes) -> None:
        self._prefixes = prefixes
        self._tokenizer = read_tokenizer(tokenizer_file)
        self._session = onnx_session(model_file)
        self._input_names = [wanted.name for wanted in self._session.get_inputs()]

    def embed(self, texts: Sequence[str], *, as_query: bool = False) -> Vectors:
        prefix = self._prefixes.query if as_query else self._prefixes.passage
        tokens = [self._tokenizer.encode(prefix + text).ids for text in texts]
        vectors: dict[int, Vectors] = {}
        for batch in _batches_of_like_length(tokens):
            ids = np.zeros((len(batch), len(tokens[batch[-1]])), dtype=np.int64)
            mask = np.zeros_like(ids)
            for row, index in enumerate(batch):
                ids[row, : len(tokens[index])] = tokens[index]
                mask[row, : len(tokens[index])] = 1
            pooled = np.einsum("bth,bt->bh", self._run(ids, mask), mask.astype(np.float32))
            pooled /= np.linalg.norm(pooled, axis=1, keepdims=True)
            vectors.update(zip(batch, pooled, strict=True))
        return np.stack([vectors[index] for index in range(len(texts))])

    def embed_tokens(self, text: str) -> TokenVectors:
        tokens = self._tokenizer.encode(text)
        ids = np.array([tokens.ids], dtype=np.int64)
        return TokenVectors.of(text, tokens.offsets, self._run(ids, np.ones_like(ids))[0])

    def count_tokens(self, text: str) -> int:
        return len(self._tokenizer.encode(text, add_special_tokens=False))

    def _run(self, ids: NDArray[np.int64], mask: NDArray[np.int64]) -> Vectors:
        inputs = {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}
        outputs = self._session.run(None, {name: inputs[name] for name in self._input_names})
        hidden: Vectors = outputs[0]
        return hidden


def _batches_of_like_length(tokens: list[list[int]]) -> Iterator[list[int]]:
    """Padding costs as much as text, so short texts never share a batch with long ones."""
    batch: list[int] = []
    for index in sorted(range(len(tokens)), key=lambda index: len(tokens[index])):
        if batch and (len(batch) + 1) * len(tokens[index]) > ONNX_BATCH_TOKENS:
            yield batch
            batch = []
        batch.append(index)
    if batch:
        yield batch


class SentenceTransformersEmbedder:
    """Any model, on a GPU if there is one."""

    def __init__(self, model: str) -> None:
        _require_sentence_transformers(model)
        from sentence_transformers import SentenceTransformer

        self._prefixes = prefixes_of(model)
        model, pinned = str(Path(model).expanduser()), REVISIONS.get(model)
        for revision in dict.fromkeys([pinned, None]):  # in the order that `_cached` takes
            with suppress(OSError):
                self._model = SentenceTransformer(model, revision=revision, local_files_only=True)
                return
        self._model = SentenceTransformer(model, revision=pinned)

    def embed(self, texts: Sequence[str], *, as_query: bool = False) -> Vectors:
        encode = self._model.encode_query if as_query else self._model.encode_document
        prefix = self._prefixes.query if as_query else self._prefixes.passage
        # With None, the library uses the prompts that the model's files name.
        vectors = encode(
            list(texts), prompt=prefix or None, normalize_embeddings=True, show_progress_bar=False
        )
        return np.asarray(vectors, dtype=np.float32)

    def embed_tokens(self, text: str) -> TokenVectors:
        import torch

        tokens = self._own_tokenizer.encode(text)
        ids = torch.tensor([tokens.ids], device=self._model.device)
        with torch.inference_mode():
            output = self._model({"input_ids": ids, "attention_mask": torch.ones_like(ids)})
        hidden = output["token_embeddings"][0].float().cpu().numpy()
        return TokenVectors.of(text, tokens.offsets, hidden)

    def count_tokens(self, text: str) -> int:
        return len(self._model.tokenizer.tokenize(text))

    @cached_property
    def _own_tokenizer(self) -> Any:
        """A copy, since the library changes its tokenizer's settings on other threads."""
        tokenizer = copy.deepcopy(self._model.tokenizer.backend_tokenizer)
        tokenizer.no_padding()
        tokenizer.enable_truncation(MOST_TOKENS)
        return tokenizer
