"""Gathers the turns that the tagger learns from."""

import json
import random
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from agents_memory.facts.distillers.claim import Context
from benchmarks.corpora import read_records
from benchmarks.training.markup import (
    LabelledFact,
    LabelledPart,
    LabelledPerson,
    LabelledTurn,
    read_people,
)

TEXT = Path(__file__).with_name("text")
SENTENCES = Path(__file__).with_name("sentences")
FRAMES = json.loads(Path(__file__).with_name("frames.json").read_text(encoding="utf-8"))
FRAMED_TURNS = {"others": 1600, "own": 700, "speaker": 600}
RUN_ONS = 1200
JOINTS = (" and ", " and ", " so ", " but ", " ", " ", " also ", " um ", " cos ", ", ", "... ")
UNKNOWN_RELATION = ""


@dataclass
class Example:
    turn: LabelledTurn
    context: Context


def labelled_people() -> list[LabelledPerson]:
    return [person for path in sorted(TEXT.glob("*.txt")) for person in read_people(path)]


def turns_of(person: LabelledPerson) -> Iterator[Example]:
    for thread in person.threads:
        for number, turn in enumerate(thread):
            yield Example(turn, Context.after([(each.role, each.text) for each in thread[:number]]))


def sentence_lines(name: str) -> list[str]:
    return (SENTENCES / f"{name}.txt").read_text(encoding="utf-8").splitlines()


def single_sentences() -> Iterator[Example]:
    yield from map(_wholly_a_fact, sentence_lines("facts"))
    for name in ("junk", "commands-english", "commands-other-languages"):
        yield from (Example(LabelledTurn("user", line), Context()) for line in sentence_lines(name))


def public_records(folder: Path, name: str) -> list[dict[str, Any]]:
    """A third of the file. Thresholds are chosen on another third, and the last is held out."""
    return read_records(folder / f"{name}.jsonl", part="development")[::2]


def public_turns(folder: Path) -> Iterator[Example]:
    for persona in public_records(folder, "personas"):
        yield from map(_wholly_a_fact, persona["sentences"])
    for order in public_records(folder, "orders"):
        thread = [LabelledTurn(each["role"], each["content"]) for each in order["messages"]]
        yield from turns_of(LabelledPerson("en", [thread]))
    for task in public_records(folder, "tasks"):
        yield Example(LabelledTurn("user", task["text"][:600]), Context())


def framed_turns(examples: list[Example], chance: random.Random) -> Iterator[Example]:
    """The same words as a paste, as the person's own and as a named speaker's.

    Only the frame then tells them apart, which is what the tagger has to learn.
    """
    stating = [
        each.turn
        for each in examples
        if each.turn.role == "user"
        and each.turn.facts
        and not any("?" in fact.flags for fact in each.turn.facts)
        and "\n" not in each.turn.text
    ]
    names = [
        each.turn.text[part.start : part.stop].title()
        for each in examples
        for part in each.turn.parts
        if part.mark == "S"
    ]
    contexts = [each.context for each in examples if each.turn.role == "user"]
    for kind, count in FRAMED_TURNS.items():
        for _ in range(count):
            frame, turn = chance.choice(FRAMES[kind]), chance.choice(stating)
            context = chance.choice([Context(), chance.choice(contexts)])
            if kind == "others":
                pasted = [turn, *chance.sample(stating, chance.choice([0, 0, 1]))]
                text = frame.replace("{}", " ".join(map(_bare_facts, pasted)))
                yield Example(LabelledTurn("user", text), context)
            else:
                yield Example(_in_frame(turn, frame, chance.choice(names)), Context())


def run_ons(examples: list[Example], chance: random.Random) -> Iterator[Example]:
    """Turns that open a conversation, joined with next to no punctuation."""
    openings = [
        each.turn
        for each in examples
        if each.turn.role == "user"
        and not (each.context.assistant or each.context.opening)
        and len(each.turn.text) < 110
        and not re.search(r'[\n:"“>]', each.turn.text)
        and each.turn.text.isascii()
        and (each.turn.facts or chance.random() < 0.3)
    ]
    for _ in range(RUN_ONS):
        joined = LabelledTurn("user")
        for turn in chance.sample(openings, chance.choice([2, 2, 3])):
            joined.text += chance.choice(JOINTS) if joined.text else ""
            moved = _in_frame(turn, joined.text.replace("{", "(") + "{}", "")
            joined.text += re.sub(r"[.,?!](?= |$)", " ", turn.text).lower().rstrip()
            joined.facts += moved.facts
            joined.parts += moved.parts
        yield Example(joined, Context())


def _bare_facts(turn: LabelledTurn) -> str:
    return turn.text[: turn.facts[-1].stop] + "."


def _in_frame(turn: LabelledTurn, frame: str, name: str) -> LabelledTurn:
    before, _, after = frame.replace("{name}", name).partition("{}")
    shift = len(before)
    facts = [replace(f, start=f.start + shift, stop=f.stop + shift) for f in turn.facts]
    parts = [replace(p, start=p.start + shift, stop=p.stop + shift) for p in turn.parts]
    if "{name}" in frame:
        start = frame.index("{name}")
        parts.append(LabelledPart("w", start, start + len(name)))
    return LabelledTurn(turn.role, before + turn.text + after, facts, parts)


def _wholly_a_fact(sentence: str) -> Example:
    fact = LabelledFact(UNKNOWN_RELATION, "", None, [], None, 0, len(sentence.rstrip(" .!。")))
    return Example(LabelledTurn("user", sentence, [fact]), Context())
