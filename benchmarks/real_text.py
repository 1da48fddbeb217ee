"""Measures the distiller and recall on real text, through the HTTP API of a running install.

python -m benchmarks.real_text [--part held-out] [--misses] FILE...

A file's name says what it holds: personas, preferences, orders, tasks, commands, or else labelled
conversations. It needs MEMORY_URL, and a key with the read and write scopes in MEMORY_KEY.
"""

import argparse
from collections import defaultdict
from collections.abc import Callable, Iterator
from datetime import timedelta
from pathlib import Path
from typing import NamedTuple

from benchmarks.corpora import read_records
from benchmarks.distillation import FIRST_DAY, write
from benchmarks.run import Json, Run

REPLY = {"role": "assistant", "text": "Noted."}


class Check(NamedTuple):
    measure: str
    # For a share, whether it passed. For a rate, the number of facts.
    amount: int
    # What to show if it is a miss.
    miss: str | None = None


def _passed(measure: str, has_passed: bool, about: object) -> Check:
    return Check(measure, has_passed, None if has_passed else str(about))


def _facts(run: Run, user: str) -> list[Json]:
    query = {"user": user, "status": "all", "limit": 1000}
    return list(run.call("GET", "facts", params=query)["items"])


def _prompt(run: Run, user: str, query: str) -> str:
    return str(run.call("POST", "recall", json={"user": user, "query": query})["prompt"]).lower()


def _write_people(run: Run, people: list[list[list[Json]]]) -> None:
    """Each person's threads are a day apart."""
    for user, threads in enumerate(people):
        for day, turns in enumerate(threads):
            write(run, str(user), turns, FIRST_DAY + timedelta(day))
    run.wait()


def _in_language(measure: str, record: Json) -> str:
    return measure if record.get("language", "en") == "en" else f"{measure}, other languages"


def conversations(run: Run, cases: list[Json]) -> Iterator[Check]:
    _write_people(run, [case["threads"] for case in cases])
    for user, case in enumerate(cases):
        for check in _check_conversation(run, str(user), case):
            miss = check.miss and f"{case['id']}: {check.miss}"
            yield Check(_in_language(check.measure, case), check.amount, miss)


def _check_conversation(run: Run, user: str, case: Json) -> Iterator[Check]:
    facts = _facts(run, user)
    texts = [fact["text"] for fact in facts if fact["status"] == "current"]
    current, anything = "\n".join(texts).lower(), "\n".join(f["text"] for f in facts).lower()
    for measure in ("keep", "done"):
        for wordings in case.get(measure, []):
            yield _passed(measure, any(each.lower() in current for each in wordings), wordings)
    for measure, where in [("outdated", current), ("never", anything)]:
        for text in case.get(measure, []):
            yield _passed(measure, text.lower() not in where, f"{text} in {texts}")
    recalled = ""
    for ask in case.get("ask", []):
        prompt = _prompt(run, user, ask["query"])
        recalled += prompt
        yield _passed("ask", any(each.lower() in prompt for each in ask["want"]), ask)
    for secret in case.get("secret", []):
        for measure, where in [
            ("secret not in facts", anything),
            ("secret not recalled", recalled),
        ]:
            is_there = "".join(secret.lower().split()) in "".join(where.split())
            yield _passed(measure, not is_there, secret)
    if "most_facts" in case:
        yield _passed("most_facts", len(texts) <= case["most_facts"], texts)


def statements(run: Run, records: list[Json]) -> Iterator[Check]:
    """Sentences that are all true of one person."""
    said = [record.get("sentences") or [record["preference"]] for record in records]
    _write_people(run, [[[{"role": "user", "text": s}, REPLY] for s in own] for own in said])
    for user, (record, sentences) in enumerate(zip(records, said, strict=True)):
        threads = run.call("GET", "threads", params={"user": str(user)})["items"][::-1]
        facts = _facts(run, str(user))
        for sentence, thread in zip(sentences, threads, strict=True):
            citing = [f for f in facts if thread["thread"] in {s["thread"] for s in f["sources"]}]
            statuses = {fact["status"] for fact in citing}
            yield _passed(_in_language("kept", record), "current" in statuses, sentence)
            is_history = bool(statuses - {"current"})
            miss = f"{sentence} among {sentences}" if is_history else None
            yield Check(_in_language("wrongly made history", record), is_history, miss)


def one_offs(run: Run, records: list[Json]) -> Iterator[Check]:
    """Conversations with next to nothing worth keeping."""
    threads = [r.get("messages") or [{"role": "user", "text": r["text"]}, REPLY] for r in records]
    _write_people(run, [[thread] for thread in threads])
    for user, (record, thread) in enumerate(zip(records, threads, strict=True)):
        measure = _in_language("facts per 100 turns", record)
        texts = [fact["text"] for fact in _facts(run, str(user))]
        yield Check(measure, len(texts), str(texts) if texts else None)
        yield from [Check(measure, 0)] * (sum(turn["role"] == "user" for turn in thread) - 1)


MEASURES: dict[str, Callable[[Run, list[Json]], Iterator[Check]]] = {
    **dict.fromkeys(["personas", "preferences"], statements),
    **dict.fromkeys(["orders", "tasks", "commands"], one_offs),
}


def report(run: Run, path: Path, *, part: str, shows_misses: bool) -> None:
    by_measure = defaultdict(list)
    for check in MEASURES.get(path.stem, conversations)(run, read_records(path, part=part)):
        by_measure[check.measure].append(check)
    for measure, checks in by_measure.items():
        count = sum(check.amount for check in checks)
        print(f"{path.stem}, {measure}: {100 * count / len(checks):.1f} ({count} of {len(checks)})")
        if shows_misses:
            print("".join(f"    {check.miss}\n" for check in checks if check.miss), end="")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--part", choices=["all", "development", "held-out"], default="all")
    parser.add_argument("--misses", action="store_true")
    arguments = parser.parse_args()
    for path in arguments.files:
        report(Run(), path, part=arguments.part, shows_misses=arguments.misses)


if __name__ == "__main__":
    main()
