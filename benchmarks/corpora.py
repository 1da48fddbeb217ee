"""Reads the data sets. One for retrieval becomes people, their conversations and questions."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

# A thread's key and a turn's seq.
Place = tuple[str, int]


@dataclass
class Person:
    name: str
    threads: dict[str, list[dict[str, Any]]] = field(default_factory=dict)
    questions: list[tuple[str, set[Place]]] = field(default_factory=list)

    def add(self, thread: str, role: str, text: str, at: datetime, **more: str) -> Place:
        key = f"{self.name}-{thread}"
        turns = self.threads.setdefault(key, [])
        turns.append({"role": role, "text": text, "at": at.replace(tzinfo=UTC).isoformat(), **more})
        return key, len(turns)


def read_records(path: Path, *, part: str = "all") -> list[dict[str, Any]]:
    """Of a JSON Lines file. Every third line is "held-out", and the others are "development"."""
    lines = path.read_bytes().splitlines()
    return [
        json.loads(line)
        for number, line in enumerate(lines, start=1)
        if part in ("all", "development" if number % 3 else "held-out")
    ]


def read_people(path: Path) -> list[Person]:
    if path.is_dir():
        return list(map(_assistant_chats, sorted(path.glob("recall-*.txt"))))
    return [_longmemeval(path)] if path.suffix == ".jsonl" else list(_locomo(path))


def _locomo(path: Path) -> Iterator[Person]:
    for sample in json.loads(path.read_text()):
        person = Person(sample["sample_id"])
        talk = sample["conversation"]
        places = {}
        for session in filter(re.compile(r"session_\d+").fullmatch, talk):
            at = datetime.strptime(talk[f"{session}_date_time"] + "Z", "%I:%M %p on %d %B, %Y%z")
            for turn in talk[session]:
                role = "user" if turn["speaker"] == talk["speaker_a"] else "assistant"
                photo = f" [photo: {turn['blip_caption']}]" if turn.get("blip_caption") else ""
                places[turn["dia_id"]] = person.add(
                    session, role, turn["text"] + photo, at, speaker=turn["speaker"]
                )
        for question in sample["qa"]:
            evidence = {places[each] for each in question.get("evidence", []) if each in places}
            if evidence and question["category"] <= 4:
                person.questions.append((question["question"], evidence))
        yield person


def _longmemeval(path: Path) -> Person:
    """Pooled: every question's turns are one person's, and so the others' distractors."""
    person = Person("pool")
    for question in map(json.loads, path.read_text().splitlines()):
        evidence = {
            person.add(
                f"{question['question_id']}-{number}",
                turn["role"],
                turn["content"],
                datetime.strptime(session["date"] + "Z", "%Y/%m/%d (%a) %H:%M%z"),
            )
            for number, session in enumerate(question["sessions"])
            for turn in session["turns"]
        }
        if evidence:
            person.questions.append((question["question"], evidence))
    return person


def _assistant_chats(path: Path) -> Person:
    person = Person(path.stem)
    at = datetime.now(UTC)
    places: dict[str, Place] = {}
    for line in filter(None, path.read_text().splitlines()):
        label, _, rest = line.partition(" ")
        if label == "#":
            at = datetime.fromisoformat(rest)
        elif label == "?":
            question, _, evidence = rest.rpartition(" | ")
            person.questions.append((question, {places[each] for each in evidence.split()}))
        else:
            role, _, text = rest.partition(": ")
            places[label] = person.add(label.partition(".")[0], role, text, at)
    return person
