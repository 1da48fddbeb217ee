"""A query's vector, by a deadline or not at all."""

import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache, cached_property

import regex

from agents_memory.retrieval.embedders import Embedder, ModelUnavailable, Vectors
from agents_memory.retrieval.provider import embedder, model_in_use

# A tokenizer cuts gibberish and codes into crumbs.
LEAST_BYTES_PER_TOKEN = 2.9
_UNRELATED = ("The train is late.", "She baked rye bread.", "Invoices are due.", "Snow fell.")
_LATIN, _OTHER_SCRIPT = regex.compile(r"\p{Latin}"), regex.compile(r"[^\P{L}\p{Latin}]")
_PROBE = ("火车晚点了。", "她烤了黑麦面包。", "发票到期了。", "下雪了。")
_threads = ThreadPoolExecutor(4, thread_name_prefix="query")


@dataclass
class Meaning:
    model: str
    vector: Vectors
    # The cosine of unrelated texts: near 0 for MiniLM, and near 0.75 for the e5 models.
    baseline: float
    is_familiar: bool

    @cached_property
    def literal(self) -> str:
        """As Postgres reads it, with all the digits that half precision keeps."""
        return ("[" + "%.5f," * len(self.vector))[:-1] % tuple(self.vector.tolist()) + "]"


def read_meaning(text: str, *, seconds: float) -> Meaning | None:
    """None for a script that the model cannot read. Raises ModelUnavailable, with why."""
    deadline = time.monotonic() + seconds
    reading = _threads.submit(_read, embedder(wait=seconds), text)
    try:
        return reading.result(deadline - time.monotonic())
    except TimeoutError:
        reading.cancel()
        raise ModelUnavailable("The embedding model took too long.") from None
    except Exception:  # whatever the model's library raises
        raise ModelUnavailable("The model could not embed this query.") from None


def _read(engine: Embedder, text: str) -> Meaning | None:
    if len(_LATIN.findall(text)) < len(_OTHER_SCRIPT.findall(text)) and not _is_multilingual(
        engine
    ):
        return None
    size = len("".join(text.split()).encode())
    return Meaning(
        model=model_in_use() or "",
        vector=engine.embed([text], as_query=True)[0],
        baseline=_baseline(engine),
        is_familiar=size >= LEAST_BYTES_PER_TOKEN * engine.count_tokens(text),
    )


@cache
def _baseline(engine: Embedder) -> float:
    queries, passages = engine.embed(_UNRELATED[:2], as_query=True), engine.embed(_UNRELATED[2:])
    return float((queries @ passages.T).min())


@cache
def _is_multilingual(engine: Embedder) -> bool:
    """Whether it pairs each of a few sentences with its translation."""
    cosines = engine.embed(_PROBE, as_query=True) @ engine.embed(_UNRELATED).T
    return bool((cosines.argmax(axis=1) == range(len(_PROBE))).all())
