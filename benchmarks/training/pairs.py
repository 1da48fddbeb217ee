"""What the labels say of each pair of one person's facts."""

import random
import re
from collections.abc import Iterator
from itertools import combinations

from agents_memory.facts.distillers.relations import OF_THE_ASSISTANT
from benchmarks.training.markup import LabelledFact


def labelled_kinds(facts: list[tuple[LabelledFact, int]]) -> Iterator[tuple[int, int, str]]:
    """Takes each fact with the number of its turn. Gives two indexes, and one of the kinds."""
    # For each: the index of the first statement of the same fact, and those that it outdates.
    first: list[int] = []
    outdates: list[set[int]] = []
    by_label: dict[str | None, int] = {}
    for index, (fact, _) in enumerate(facts):
        repeated = by_label.get(fact.repeats)
        first.append(index if repeated is None else first[repeated])
        replaced = {first[by_label[name]] for name in fact.replaces if name in by_label}
        outdates.append(replaced if repeated is None else replaced | outdates[first[index]])
        if fact.label:
            by_label[fact.label] = index
    for (a, (old, old_turn)), (b, (new, new_turn)) in combinations(enumerate(facts), 2):
        speakers = {fact.relation in OF_THE_ASSISTANT for fact in (old, new)}
        if old_turn == new_turn or len(speakers) > 1:
            continue
        # No label says whether a fact that was already outdated would have been replaced again.
        was_outdated = any(first[a] in outdates[between] for between in range(b))
        if first[a] in outdates[b]:
            yield a, b, "replaces"
        elif first[a] == first[b]:
            yield a, b, "repeats"
        elif not (was_outdated and old.relation == new.relation):
            yield a, b, "coexists"


def as_note(text: str, chance: random.Random) -> str:
    """In the third person, as agents and earlier releases write facts."""
    subject, owner = chance.choice([("", "Their"), ("User ", "User's"), ("The customer ", "Their")])
    for pattern, replacement in [
        (r"^(?:I am|I'?m) ", f"{subject}is "),
        (r"^(?:I have|I'?ve) ", f"{subject}has "),
        (r"^I (\w+(?:ed|t|ly))\b", rf"{subject}\1"),
        (r"^I (\w+)\b", rf"{subject}\1s"),
        (r"^(?:My|Our)\b", owner),
        (r"\b(?:my|our)\b", "their"),
        (r"\b(?:I|we)\b", "they"),
        (r"\b(?:me|us)\b", "them"),
    ]:
        text = re.sub(pattern, replacement, text, flags=re.IGNORECASE)
    return text[:1].upper() + text[1:]
