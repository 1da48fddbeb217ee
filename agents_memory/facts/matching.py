"""How a new statement bears on the facts that stand. When unsure, it does not: both are kept."""

from collections.abc import Sequence

from agents_memory.distillers.meaning import Meaning, replacement_features
from agents_memory.distillers.regression import probability

# The classifier is asked only about the few facts that are nearest.
CANDIDATES = 5
LEAST_CLOSENESS = 0.15
LEAST_PROBABILITY = 0.3
LONG_PAIR = 12


def repeated(new: Meaning, standing: Sequence[Meaning]) -> int | None:
    """The index of the fact that it says again."""
    return next((index for index, old in enumerate(standing) if _repeats(new, old)), None)


def outdated(new: Meaning, standing: Sequence[Meaning]) -> list[int]:
    """The indexes of the facts that it replaces or, if it is a retraction, ends."""
    if certain := [index for index, old in enumerate(standing) if _contradicts(new, old)]:
        return certain
    # Anything less than certain takes the likeliest fact, and no other.
    nearest = sorted(range(len(standing)), key=lambda index: -new.closeness(standing[index]))
    judge = _chance_it_ends if new.retracts else _chance_it_replaces
    chances = {index: judge(new, standing[index]) for index in nearest[:CANDIDATES]}
    best = max(chances, key=chances.__getitem__, default=None)
    return [best] if best is not None and chances[best] >= LEAST_PROBABILITY else []


def _repeats(new: Meaning, old: Meaning) -> bool:
    a, b = new.traits, old.traits
    if new.text.casefold() == old.text.casefold():
        return True
    if (a.negated, new.retracts, a.others) != (b.negated, old.retracts, b.others):
        return False
    if a.slot and a.slot == b.slot:
        return bool(new.value) and new.value <= old.value
    if not (a.measures.items() <= b.measures.items() and set(a.names) <= set(b.names)):
        return False
    if a.verb == b.verb and new.words == old.words:
        return a.is_event == b.is_event
    # An id says nothing new however it is introduced.
    if new.has_code and a.verb in ("be", "have") and len(new.topic) <= 4 and not a.former:
        return True
    unheard = len(new.words - old.words)
    return (
        new.closeness(old) >= (0.9 if unheard else 0.7)
        and unheard * 4 <= len(new.words)
        and not a.signals_change
    )


def _contradicts(new: Meaning, old: Meaning) -> bool:
    a, b = new.traits, old.traits
    if not new.has_same_people(old):
        return False
    if (new.retracts or a.negated) != (old.retracts or b.negated):
        denied, affirmed = (new, old) if new.retracts or a.negated else (old, new)
        same_relation = a.verb == b.verb or (a.slot is not None and a.slot == b.slot)
        return (
            same_relation
            and bool(denied.value)
            and denied.value == affirmed.value
            and a.subject == b.subject
        )
    if a.is_broad and not (b.is_broad or a.signals_change):
        return False
    return a.slot is not None and a.slot == b.slot and not (a.adds or a.negated or new.retracts)


def _chance_it_ends(new: Meaning, old: Meaning) -> float:
    if old.retracts or old.traits.negated or not new.has_same_people(old):
        return 0
    named = new.topic - {new.traits.verb} or new.topic or new.value
    shared, closeness = named & old.words, new.closeness(old)
    is_all_of_one = shared == named or shared >= (old.topic - {old.traits.verb} or old.value)
    return closeness if shared and is_all_of_one else closeness - 0.3 if shared else 0


def _chance_it_replaces(new: Meaning, old: Meaning) -> float:
    a, b = new.traits, old.traits
    if old.retracts or a.adds or (a.slot and b.slot) or a.negated != b.negated:
        return 0
    if a.others and b.others and not new.has_same_people(old):
        return 0
    if new.closeness(old) < LEAST_CLOSENESS or not _offers_new_value(new, old):
        return 0
    chance = probability("replacement", replacement_features(new, old))
    # Long clauses have more ways to look alike by accident.
    return chance**3 if len(new.topic) + len(old.topic) > LONG_PAIR else chance


def _offers_new_value(new: Meaning, old: Meaning) -> bool:
    """Being about the same thing is not enough: there must be a sign that the value differs."""
    a, b = new.traits, old.traits
    if not (new.value - old.words) and a.measures.items() <= b.measures.items():
        return False
    if old.has_code and not new.has_code:
        return False  # an id gives way only to another id
    if a.signals_change:
        return True
    if bool(a.slot) != bool(b.slot) and not (a.measures and b.measures):
        return False  # volunteering somewhere is not a new employer
    if b.is_event or (
        a.is_event and (a.verb in ("be", "have", b.verb) or not (a.measures or a.names))
    ):
        return False  # how things once were, or another occasion
    if a.measures and b.measures:
        return a.measures != b.measures
    if a.verb == b.verb and not (a.subject or b.subject):
        return False  # one can use, study or own two things
    if b.names and set(a.names) - set(b.names):
        return True
    return a.assigns and b.assigns and not set(a.subject).isdisjoint(b.subject)
