"""Measures how many of a long conversation's entities each strategy keeps in one budget.

python -m benchmarks.context [--tokens N] PATH...

Paths are as for benchmarks.recall. Each person's conversations become one thread. Entities are the
numbers, and the names that dslim/bert-base-NER finds: not the product's own idea of an entity.
It needs MEMORY_URL, and a key with the read, write and configure scopes in MEMORY_KEY.
"""

import argparse
import re
from pathlib import Path
from statistics import mean
from typing import Any

from benchmarks.corpora import read_people
from benchmarks.run import Json, Run

STRATEGIES = ("short-term", "neuralyzer", "cod-summarizer")
TURNS_AT_ONCE = 44


def entities_of(turns: list[Json], tagger: Any) -> set[str]:
    texts = [turn["text"][:1000] for turn in turns]
    names = {
        text[found["start"] : found["end"]]
        for text, tagged in zip(texts, tagger(texts), strict=True)
        for found in tagged
        if found["score"] > 0.9
    }
    numbers = set(re.findall(r"\b\d+(?:[.,:]\d+)*\b", " ".join(texts)))
    return {each.lower() for each in names | numbers if len(each) > 1}


def share_kept(wanted: set[str], text: str) -> float:
    kept = [each for each in wanted if re.search(rf"(?<!\w){re.escape(each)}(?!\w)", text.lower())]
    return len(kept) / len(wanted)


def context_under(strategy: str, tokens: int, turns: list[Json]) -> str:
    run = Run()
    rules = {"strategy": strategy, "max_tokens": tokens, "max_interactions": 10_000}
    run.call("PATCH", "settings", json=rules | {"long_term": False})
    for start in range(0, len(turns), TURNS_AT_ONCE):  # so that the summary really rolls
        run.append("t", "person", turns[start : start + TURNS_AT_ONCE])
        run.wait("summary")
    return "\n".join(each["content"] for each in run.call("GET", "threads/t/context")["messages"])


def main() -> None:
    from transformers import pipeline

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", nargs="+", type=Path)
    parser.add_argument("--tokens", type=int, default=1500)
    options = parser.parse_args()
    tagger = pipeline("token-classification", "dslim/bert-base-NER", aggregation_strategy="first")
    for path in options.paths:
        shares: dict[str, list[float]] = {name: [] for name in ("truncation", *STRATEGIES)}
        for person in read_people(path):
            turns = [turn for thread in person.threads.values() for turn in thread]
            wanted = entities_of(turns, tagger)
            whole = "\n".join(turn["text"] for turn in turns)
            shares["truncation"].append(share_kept(wanted, whole[-4 * options.tokens :]))
            for name in STRATEGIES:
                shares[name].append(share_kept(wanted, context_under(name, options.tokens, turns)))
        print(path.name, *(f"  {name:15}{mean(s):.0%}" for name, s in shares.items()), sep="\n")


if __name__ == "__main__":
    main()
