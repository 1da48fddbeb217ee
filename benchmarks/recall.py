"""Measures evidence recall@10 through the HTTP API of a running install.

python -m benchmarks.recall PATH...

A path is LoCoMo's .json, LongMemEval's evidence as .jsonl, or the folder benchmarks/data.
It needs MEMORY_URL, and a key with the read and write scopes in MEMORY_KEY.
"""

import argparse
from pathlib import Path
from statistics import mean

from benchmarks.corpora import Person, Place, read_people
from benchmarks.run import Json, Run

SIGNALS = ("words", "meaning", "nearby", "thread", "exchange", "speaker", "date", "length", "facts")
# A signal's worth is what is lost when these many hits are ranked again without it.
RERANKED = 60


def load(people: list[Person], agent: str | None) -> Run:
    run = Run(agent)
    for person in people:
        for thread, turns in person.threads.items():
            run.append(thread, person.name, [{**t, "id": n} for n, t in enumerate(turns, start=1)])
    run.wait()
    return run


def ask(run: Run, people: list[Person], **options: object) -> list[tuple[list[Json], set[Place]]]:
    """Each question's hits, with its evidence."""
    answers = []
    for person in people:
        for query, evidence in person.questions:
            body = {"query": query, "user": person.name, "kinds": ["turn"], **options}
            answers.append((run.call("POST", "search", json=body)["hits"], evidence))
    return answers


def recall_at_ten(answers: list[tuple[list[Json], set[Place]]], leaving_out: str = "") -> float:
    def score(hit: Json) -> float:
        return float(hit["score"] - hit.get("signals", {}).get(leaving_out, 0))

    shares = []
    for hits, evidence in answers:
        best = sorted(hits, key=score, reverse=True)[:10]
        found = {(hit["thread"], hit["seq"]) for hit in best}
        shares.append(len(evidence & found) / len(evidence))
    return mean(shares)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", nargs="+", type=Path)
    parser.add_argument("--agent", help="use this agent, which an earlier run may have filled")
    options = parser.parse_args()
    for path in options.paths:
        people = read_people(path)
        run = load(people, options.agent)
        print(f"{path.name}: {sum(len(person.questions) for person in people)} questions")
        answers = ask(run, people, explain=True, limit=RERANKED)
        whole = recall_at_ten(answers)
        print(f"  all signals      {whole:.3f}")
        print(f"  words only       {recall_at_ten(ask(run, people, without=['meaning'])):.3f}")
        for signal in SIGNALS:
            print(f"  worth of {signal:8}{whole - recall_at_ten(answers, signal):+.3f}")


if __name__ == "__main__":
    main()
