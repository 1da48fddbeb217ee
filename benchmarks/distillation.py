"""Measures the distiller through the HTTP API of a running install.

python -m benchmarks.distillation cases FILE...     the share of each kind of case that passes
python -m benchmarks.distillation updates FILE      LongMemEval's updates that end up current
python -m benchmarks.distillation facts FILE        every fact made from OpenAI-format chats

It needs MEMORY_URL, and a key with the read and write scopes in MEMORY_KEY.
"""

import re
import sys
import uuid
from collections import Counter
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path

from benchmarks.corpora import read_records
from benchmarks.run import Json, Run

FIRST_DAY = datetime(2026, 1, 5, tzinfo=UTC)
_SPELT = "zero one two three four five six seven eight nine ten eleven twelve"
_DIGITS = {word: str(n) for n, word in enumerate(_SPELT.split())}
_FILLERS = {"a", "an", "the", "my", "in", "on", "at", "of", "and", "to", "you", "your", "is", "yes"}


def write(run: Run, user: str, turns: list[Json], at: datetime) -> None:
    run.append(str(uuid.uuid4()), user, [{**turn, "at": at.isoformat()} for turn in turns])


def facts_of(run: Run, user: str, status: str) -> list[str]:
    page = run.call("GET", "facts", params={"user": user, "status": status, "limit": 1000})
    return [fact["text"] for fact in page["items"]]


def cases(path: str) -> Iterator[str]:
    run = Run()
    passed = Counter[str]()
    total = Counter[str]()
    for case in read_records(Path(path)):
        for day, turns in enumerate(case["threads"]):
            write(run, case["id"], turns, FIRST_DAY + timedelta(day))
    run.wait("distillation")
    for case in read_records(Path(path)):
        current, superseded, anything = (
            "\n".join(facts_of(run, case["id"], status)).lower()
            for status in ("current", "superseded", "all")
        )
        total[case["kind"]] += 1
        keeps_current = all(text.lower() in current for text in case["current"])
        replaces_old = all(
            old.lower() in superseded and old.lower() not in current
            for old in case.get("superseded", [])
        )
        unwanted = {"coexist": superseded, "junk": anything}.get(case["kind"])
        if keeps_current and replaces_old and not unwanted:
            passed[case["kind"]] += 1
    for kind, count in sorted(total.items()):
        yield f"{kind:8} {passed[kind]:3} of {count:3}  {passed[kind] / count:.0%}"


def _words(text: str) -> set[str]:
    found = re.findall(r"\d+(?:[:.,]\d+)*|[a-z]+", text.lower())
    return {_DIGITS.get(word, word).removesuffix("s") for word in found} - _FILLERS


def _states(fact: str, answer: str) -> bool:
    """It has every number of one wording of the answer or, with no numbers, most of its words."""
    for wording in filter(None, map(_words, re.split(r"\(or |\bor\b|[()]", answer))):
        numbers = {word for word in wording if word[:1].isdigit()}
        if numbers:
            is_stated = numbers <= _words(fact)
        else:
            is_stated = len(wording & _words(fact)) > len(wording) / 2
        if is_stated:
            return True
    return False


def updates(path: str) -> Iterator[str]:
    run = Run()
    questions = [
        each for each in read_records(Path(path)) if each["question_type"] == "knowledge-update"
    ]
    for question in questions:
        for session in question["sessions"]:
            at = datetime.strptime(session["date"] + "Z", "%Y/%m/%d (%a) %H:%M%z")
            write(run, question["question_id"], session["turns"], at)
    run.wait("distillation")
    newer = replaced = 0
    for question in questions:
        user = question["question_id"]
        answer = str(question["answer"])
        if any(_states(fact, answer) for fact in facts_of(run, user, "current")):
            newer += 1
            if facts_of(run, user, "superseded"):
                replaced += 1
    yield f"{newer} of {len(questions)} have the answer in a current fact"
    yield f"{replaced} of those also turned an earlier fact into history"


def facts(path: str) -> Iterator[str]:
    run = Run()
    people = dict.fromkeys(record["user"] for record in read_records(Path(path)))
    for minute, record in enumerate(read_records(Path(path))):
        write(run, record["user"], record["messages"], FIRST_DAY + timedelta(minutes=minute))
    run.wait("distillation")
    for user in people:
        for status in ("current", "superseded", "ended"):
            yield from (f"{user}\t{status}\t{text}" for text in facts_of(run, user, status))


if __name__ == "__main__":
    measures = {"cases": cases, "updates": updates, "facts": facts}
    if len(sys.argv) < 3 or sys.argv[1] not in measures:
        sys.exit(__doc__)
    for file in sys.argv[2:]:
        print(Path(file).name, *measures[sys.argv[1]](file), sep="\n")
