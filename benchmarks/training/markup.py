"""Reads the labelled conversations in text/, whose README gives the format.

python -m benchmarks.training.markup FILE...    checks them
"""

import re
import sys
from dataclasses import dataclass, field
from pathlib import Path

from agents_memory.facts.distillers.relations import OF_THE_ASSISTANT, RELATIONS

_MARK = re.compile(
    r"\{\{(?P<relation>[a-z]+)(?P<flags>[?!]*)(?:#(?P<label>\w+))?(?:>(?P<replaces>[\w,]+))?"
    r"(?:=(?P<repeats>\w+))?\||(?P<close>\}\})|<(?P<part>[vVsSNxkw]):(?P<words>[^<>]+)>"
)


@dataclass
class LabelledPart:
    mark: str
    start: int
    stop: int


@dataclass
class LabelledFact:
    relation: str
    flags: str
    label: str | None
    replaces: list[str]
    repeats: str | None
    start: int
    stop: int = 0


@dataclass
class LabelledTurn:
    role: str
    text: str = ""
    facts: list[LabelledFact] = field(default_factory=list)
    parts: list[LabelledPart] = field(default_factory=list)


@dataclass
class LabelledPerson:
    language: str
    threads: list[list[LabelledTurn]]


def read_turn(role: str, marked: str) -> LabelledTurn:
    marked = marked.replace("\\n", "\n")
    turn = LabelledTurn(role)
    open_fact = None
    position = 0
    for mark in _MARK.finditer(marked):
        turn.text += marked[position : mark.start()]
        position = mark.end()
        here = len(turn.text)
        if mark["relation"]:
            if open_fact:
                raise ValueError("a fact begins inside another")
            replaces = mark["replaces"].split(",") if mark["replaces"] else []
            open_fact = LabelledFact(
                mark["relation"], mark["flags"], mark["label"], replaces, mark["repeats"], here
            )
        elif mark["part"]:
            if (mark["part"] in "kw") == bool(open_fact):
                raise ValueError("<k:> belongs outside facts, and the other marks inside")
            turn.text += mark["words"]
            turn.parts.append(LabelledPart(mark["part"], here, len(turn.text)))
        elif open_fact:
            open_fact.stop = here
            turn.facts.append(open_fact)
            open_fact = None
        else:  # braces in code
            turn.text += mark[0]
    turn.text += marked[position:]
    if open_fact or re.search(r"\{\{[a-z]+[?!#>=\w,]*\||<[vVsSNxkw]:", turn.text):
        raise ValueError("a mark is malformed, nested or not closed")
    return turn


def _check(turn: LabelledTurn, labels: set[str]) -> None:
    for fact in turn.facts:
        if fact.relation not in RELATIONS:
            raise ValueError(f"{fact.relation} is not a relation")
        if (fact.relation in OF_THE_ASSISTANT) != (turn.role == "assistant"):
            raise ValueError("the assistant has done and promise, and the person has the rest")
        if unknown := {*fact.replaces, *filter(None, [fact.repeats])} - labels:
            raise ValueError(f"no earlier fact has the label {unknown.pop()}")
        if fact.label:
            labels.add(fact.label)


def read_people(path: Path) -> list[LabelledPerson]:
    people: list[LabelledPerson] = []
    labels: set[str] = set()
    errors = []
    for number, line in enumerate(path.read_text(encoding="utf-8").split("\n"), start=1):
        try:
            if line.startswith("# "):
                people.append(LabelledPerson(line.split()[1], [[]]))
                labels = set()
            elif line == "-":
                people[-1].threads.append([])
            elif line.startswith(("U: ", "A: ")):
                turn = read_turn("user" if line[0] == "U" else "assistant", line[3:])
                _check(turn, labels)
                people[-1].threads[-1].append(turn)
            elif line:
                raise ValueError("a line begins with '# ', 'U: ' or 'A: ', or is '-'")
        except ValueError as error:
            errors.append(f"{path.name}:{number}: {error}")
    if errors:
        raise ValueError("\n".join(errors))
    return people


if __name__ == "__main__":
    for name in sys.argv[1:]:
        try:
            turns = [t for person in read_people(Path(name)) for ts in person.threads for t in ts]
            print(f"{name}: {len(turns)} turns, {sum(len(turn.facts) for turn in turns)} facts")
        except ValueError as problem:
            print(problem)
