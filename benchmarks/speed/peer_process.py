"""Runs one peer in the peers' own environment. Each line of input is a call, which it times."""

import json
import sys
import time
from typing import Any

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
DIMENSIONS = 384
Json = dict[str, Any]


def with_speaker(turn: Json) -> str:
    """We search a turn's speaker too. The peers can do so only as part of its text."""
    return ": ".join(turn[name] for name in ("speaker", "text") if name in turn)


class LangGraph:
    def __init__(self, url: str) -> None:
        from langgraph.store.postgres import PostgresStore
        from sentence_transformers import SentenceTransformer

        model = SentenceTransformer(MODEL, local_files_only=True)

        def embed(texts: list[str]) -> Any:
            return model.encode(list(texts), normalize_embeddings=True).tolist()

        index = {"dims": DIMENSIONS, "embed": embed, "fields": ["text"]}
        self._opened = PostgresStore.from_conn_string(url, index=index)
        self._store = self._opened.__enter__()
        self._store.setup()

    def add(self, user: str, thread: str, turns: list[Json]) -> None:
        from langgraph.store.base import PutOp

        self._store.batch(
            PutOp((user,), f"{thread} {seq}", {"text": with_speaker(turn)})
            for seq, turn in enumerate(turns, start=1)
        )

    def search(self, user: str, query: str) -> list[str]:
        return [item.key for item in self._store.search((user,), query=query, limit=10)]


class Mem0:
    def __init__(self, url: str) -> None:
        from mem0 import Memory

        store = {"connection_string": url, "embedding_model_dims": DIMENSIONS}
        embedder = {"model": MODEL, "model_kwargs": {"local_files_only": True}}
        self._memory = Memory.from_config(
            {
                "vector_store": {"provider": "pgvector", "config": store},
                "embedder": {"provider": "huggingface", "config": embedder},
                # It has to be named. With `infer` off it is never called.
                "llm": {"provider": "openai", "config": {"api_key": "unused"}},
            }
        )

    def add(self, user: str, thread: str, turns: list[Json]) -> None:
        for seq, turn in enumerate(turns, start=1):
            message = {"role": turn["role"], "content": with_speaker(turn)}
            place = {"place": f"{thread} {seq}"}
            self._memory.add([message], user_id=user, metadata=place, infer=False)

    def search(self, user: str, query: str) -> list[str]:
        found = self._memory.search(query, filters={"user_id": user}, top_k=10)
        return [each["metadata"]["place"] for each in found["results"]]


def main() -> None:
    answers = sys.stdout
    sys.stdout = sys.stderr
    peer = {"LangGraph": LangGraph, "Mem0": Mem0}[sys.argv[1]](sys.argv[2])
    for name, *arguments in map(json.loads, sys.stdin):
        began = time.perf_counter()
        result = getattr(peer, name)(*arguments)
        print(json.dumps([time.perf_counter() - began, result]), file=answers, flush=True)


if __name__ == "__main__":
    main()
