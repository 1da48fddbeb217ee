"""Measures evidence recall@10 through the HTTP API of a running install.

python -m benchmarks.recall [--signals] PATH...

A path is LoCoMo's .json, LongMemEval's evidence as .jsonl, or the folder benchmarks/data.
It needs MEMORY_URL, and a key with the read and write scopes in MEMORY_KEY.
"""

import argparse
from pathlib import Path
from statistics import mean

from benchmarks.corpora import Person, read_people
from benchmarks.run import Run

SIGNALS = ("words", "nearby", "thread", "exchange", "speaker", "date", "length", "facts")


def load(people: list[Person], agent: str | None) -> Run:
    run = Run(agent)
    for person in people:
        for thread, turns in person.threads.items():
            run.append(thread, person.name, [{**t, "id": n} for n, t in enumerate(turns, start=1)])
    run.wait()
    return run


def recall_at_ten(run: Run, people: list[Person], without: list[str]) -> float:
    shares = []
    for person in people:
        for query, evidence in person.questions:
            body = {"query": query, "user": person.name, "kinds": ["turn"], "without": without}
            hits = run.call("POST", "search", json=body)["hits"]
            found = evidence & {(hit["thread"], hit["seq"]) for hit in hits}
            shares.append(len(found) / len(evidence))
    return mean(shares)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", nargs="+", type=Path)
    parser.add_argument("--signals", action="store_true", help="also leave out each in turn")
    parser.add_argument("--agent", help="use this agent, which an earlier run may have filled")
    options = parser.parse_args()
    for path in options.paths:
        people = read_people(path)
        run = load(people, options.agent)
        print(f"{path.name}: {sum(len(person.questions) for person in people)} questions")
        whole = recall_at_ten(run, people, [])
        print(f"  all signals      {whole:.3f}")
        print(f"  words only       {recall_at_ten(run, people, ['meaning']):.3f}", flush=True)
        for signal in SIGNALS * options.signals:
            worth = whole - recall_at_ten(run, people, [signal])
            print(f"  worth of {signal:8}{worth:+.3f}", flush=True)


if __name__ == "__main__":
    main()
