"""A stored statement in the form in which it is compared with others. It needs no model."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from agents_memory.facts.distillers.claim import Traits
from agents_memory.facts.distillers.regression import Features

# Scales set how strongly training may lean on each group, since all share one penalty.
TRAIT_SCALE = 0.6
PRODUCT_SCALE = 6


@dataclass
class ComparedStatement:
    text: str
    traits: Traits
    # Half-precision vectors: of the clause, its sentence, and the clause without its values.
    vector: bytes | None = None
    retracts: bool = False

    @cached_property
    def topic(self) -> set[str]:
        return set(self.traits.topic)

    @cached_property
    def value(self) -> set[str]:
        return set(self.traits.value)

    @cached_property
    def words(self) -> set[str]:
        return self.topic | self.value

    @cached_property
    def has_code(self) -> bool:
        return any(len(name) > 4 and not name.isalpha() for name in self.traits.names)

    @cached_property
    def vectors(self) -> Features:
        return np.frombuffer(self.vector or b"", np.float16).astype(np.float32).reshape(3, -1)

    def closeness(self, other: "ComparedStatement") -> float:
        if not (self.vector and other.vector):
            return 0
        return float((self.vectors * other.vectors).sum(axis=1).max())

    def has_same_people(self, other: "ComparedStatement") -> bool:
        """ "My daughter Noor" is also "my daughter", and "Noor"."""
        ours, theirs = set(self.traits.others), set(other.traits.others)
        return ours == theirs or (bool(ours and theirs) and (ours <= theirs or theirs <= ours))


def _roots(stems: set[str] | list[str]) -> set[str]:
    """Loose enough for "audit" to meet "auditor"."""
    return {stem[:4] for stem in stems}


def _share(part: set[str] | list[str], whole: set[str]) -> float:
    return len(_roots(part) & _roots(whole)) / len(_roots(part)) if part else 0


def _differ_in_kind(new: ComparedStatement, old: ComparedStatement) -> bool:
    """A marketing budget and a hiring budget are two budgets."""
    return any(
        head == other_head and modifier not in old.topic and other_modifier not in new.topic
        for modifier, head in map(str.split, new.traits.compounds)
        for other_modifier, other_head in map(str.split, old.traits.compounds)
    )


def replacement_features(new: ComparedStatement, old: ComparedStatement) -> Features:
    a, b = new.traits, old.traits
    around = new.words | set(a.context)
    kinds = a.measures.keys() & b.measures.keys()
    changed = len([kind for kind in kinds if a.measures[kind] != b.measures[kind]])
    subjects = bool(a.subject and b.subject)
    same_subject = set(a.subject) == set(b.subject)
    evidence = [
        3 * float(new.vectors[0] @ old.vectors[0]),
        3 * float(new.vectors[1] @ old.vectors[0]),
        3 * float(new.vectors[2] @ old.vectors[2]),
        3 * float(new.vectors[2] @ old.vectors[0]),
        _share(old.topic, around),
        _share(new.topic, old.words),
        _share(b.subject, around),
        _share(a.subject, old.words),
        _share(old.topic - old.value, around),
        _share(old.value, around),
        bool(_roots(old.topic) & _roots(around)),
        bool(_roots(old.topic - old.value) & _roots(new.value)),
        new.topic == old.topic,
        subjects and same_subject,
        subjects and not same_subject,
        subjects and bool(set(a.subject) - old.words) and bool(set(b.subject) - around),
        subjects and bool(set(a.subject) - old.words),
        bool(set(b.subject) - around),
        subjects and same_subject and a.assigns and b.assigns,
        same_subject and a.one_valued and b.one_valued,
        same_subject and a.verb == b.verb,
        bool(changed),
        changed > 1,
        bool(changed) and new.topic == old.topic,
        bool(changed) and new.topic <= old.topic,
        bool(changed) and bool(new.topic - old.topic) and bool(old.topic - new.topic),
        bool(kinds) and not changed,
        bool(a.measures) != bool(b.measures),
        bool(a.measures) and bool(b.measures) and not kinds,
        bool(a.names and b.names),
        bool(a.names) != bool(b.names),
        _differ_in_kind(new, old),
        not new.has_same_people(old),
        bool(b.others) and not set(b.others) & around,
        bool(a.others) and not set(a.others) & old.words,
        bool(a.former),
        bool(set(a.former) & old.words),
        a.is_event,
        a.is_event and not b.is_event and bool(changed),
        b.is_event,
        a.negated or b.negated,
        a.slot is not None,
        b.slot is not None,
        a.assigns,
        b.assigns,
        b.one_valued,
        b.signals_change,
        1,
    ]
    # Each counts differently when the person says that something has changed.
    weighed = np.outer([1, 0.7 * a.signals_change], evidence).ravel() * TRAIT_SCALE
    product = new.vectors[2] * old.vectors[2] * PRODUCT_SCALE
    return np.concatenate([weighed, new.vectors[1], old.vectors[0], product]).astype(np.float32)
