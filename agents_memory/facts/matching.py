"""How a new statement bears on the current facts. When unsure, it does not: both are kept."""

import re
from collections.abc import Sequence

from agents_memory.facts.distillers.comparison import ComparedStatement, replacement_features
from agents_memory.facts.distillers.regression import probability

# The classifier is asked only about the few facts that are nearest.
CANDIDATES = 5
LEAST_CLOSENESS = 0.15
LEAST_PROBABILITY = 0.3
# In topic words, and in characters.
LONG_PAIR, WORDY_PAIR = 12, 130
_HAS_A_NEW = re.compile(r" (has|have|got) (a )?new ")
_PROPER_NAME = re.compile(r"(?<=\w )[A-Z]\w+")
_ONGOING = re.compile(r"\b(been \w+ing|has had)\b", re.IGNORECASE)
_RAMBLES = re.compile(r", | - ")
_NUMBERED_NAME = re.compile(r"\d [A-Z]|\w [A-Z]\w* \d|[A-Za-z]\d")


def repeated(new: ComparedStatement, current: Sequence[ComparedStatement]) -> int | None:
    """The index of the fact that it says again."""
    return next((index for index, old in enumerate(current) if _repeats(new, old)), None)


def outdated(new: ComparedStatement, current: Sequence[ComparedStatement]) -> list[int]:
    """The indexes of the facts that it replaces or, if it is a retraction, ends."""
    if certain := [index for index, old in enumerate(current) if _contradicts(new, old)]:
        return certain
    # Anything less than certain takes the likeliest fact, and no other.
    nearest = sorted(range(len(current)), key=lambda index: -new.closeness(current[index]))
    judge = _chance_it_ends if new.retracts else _chance_it_replaces
    chances = {index: judge(new, current[index]) for index in nearest[:CANDIDATES]}
    best = max(chances, key=chances.__getitem__, default=None)
    return [best] if best is not None and chances[best] >= LEAST_PROBABILITY else []


def _repeats(new: ComparedStatement, old: ComparedStatement) -> bool:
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
    if new.has_code and a.gives_id and set(a.names).isdisjoint(a.subject) and not a.former:
        return True
    unheard = len(new.words - old.words)
    return (
        new.closeness(old) >= (0.9 if unheard else 0.7)
        and unheard * 4 <= len(new.words)
        and not a.signals_change
    )


def _contradicts(new: ComparedStatement, old: ComparedStatement) -> bool:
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


def _chance_it_ends(new: ComparedStatement, old: ComparedStatement) -> float:
    if old.retracts or old.traits.negated or not new.has_same_people(old):
        return 0
    named = new.topic - {new.traits.verb} or new.topic or new.value
    shared, closeness = named & old.words, new.closeness(old)
    is_all_of_one = shared == named or shared >= (old.topic - {old.traits.verb} or old.value)
    if not shared:
        return 0
    return closeness if is_all_of_one else closeness - 0.3


def _chance_it_replaces(new: ComparedStatement, old: ComparedStatement) -> float:
    a, b = new.traits, old.traits
    if old.retracts or a.adds or (a.slot and b.slot) or a.negated != b.negated:
        return 0
    if a.others and b.others and not new.has_same_people(old):
        return 0
    if new.closeness(old) < LEAST_CLOSENESS or not _offers_new_value(new, old):
        return 0
    if _are_two_matters(new, old):
        return 0
    chance = probability("replacement", replacement_features(new, old))
    if len(new.topic) + len(old.topic) <= LONG_PAIR:
        return chance**2 if len(new.text) + len(old.text) > WORDY_PAIR else chance
    # Long clauses have more ways to look alike by accident, and a stray "now" says little.
    is_explicit = a.former or (a.signals_change and not _RAMBLES.search(new.text))
    return chance**3 if is_explicit or _changed_kinds(new, old) else 0


def _changed_kinds(new: ComparedStatement, old: ComparedStatement) -> set[str]:
    """The kinds of value that both have, and that differ. Another day is only another occasion."""
    a, b = new.traits.measures, old.traits.measures
    return {kind for kind in a.keys() & b.keys() if a[kind] != b[kind]} - {"day"}


def _are_two_matters(new: ComparedStatement, old: ComparedStatement) -> bool:
    """They look alike, but are of different people, activities or things."""
    a, b = new.traits, old.traits
    if set(a.former) & old.words:
        return False
    if a.others and not b.subject and a.verb == b.verb:
        return True  # "I support Everton", "my dad supports Leeds"
    if a.gives_id and b.gives_id and a.subject != b.subject:
        # An account number and a policy number. The last word only says that it is an id.
        return set(a.subject[:-1]).isdisjoint(b.subject[:-1])
    if not (a.measures and b.measures):
        # A parrot with a new cage is the same parrot.
        return bool(a.subject and _HAS_A_NEW.search(new.text)) and new.value.isdisjoint(old.words)
    are_activities = a.verb in new.topic and b.verb in old.topic and not (a.subject or b.subject)
    if are_activities and new.topic.isdisjoint(old.topic):
        return True  # "I swim on Mondays", "I box on Fridays now"
    # A count on Twitter and one on Facebook. A house number is no count.
    are_counts = all("count" in each.traits.measures for each in (new, old))
    ours, theirs = (set(_PROPER_NAME.findall(each.text)) for each in (new, old))
    are_named_apart = bool(ours and theirs) and ours.isdisjoint(theirs)
    return are_counts and are_named_apart and not _NUMBERED_NAME.search(f"{new.text} {old.text}")


def _offers_new_value(new: ComparedStatement, old: ComparedStatement) -> bool:
    """Being about the same thing is not enough: there must be a sign that the value differs."""
    a, b = new.traits, old.traits
    if not (new.value - old.words) and a.measures.items() <= b.measures.items():
        return False
    if old.has_code and not new.has_code:
        return False  # an id gives way only to another id
    if _ONGOING.search(old.text) and not (b.measures or a.former or a.verb == b.verb):
        return False  # more news of a pastime does not end it
    if _ONGOING.search(new.text) and b.measures and not (a.measures or a.former):
        return False  # nor does it take back a figure
    if a.signals_change:
        return True
    if new.has_code and not (old.has_code or b.measures or set(a.subject) & set(b.subject)):
        return False
    if bool(a.slot) != bool(b.slot) and not (a.measures and b.measures):
        return False  # volunteering somewhere is not a new employer
    if b.is_event or (
        a.is_event and (a.verb in ("be", "have", b.verb) or not (a.measures or a.names))
    ):
        return False  # how things once were, or another occasion
    if a.measures and b.measures:
        return bool(_changed_kinds(new, old))
    if a.verb == b.verb and not (a.subject or b.subject):
        return False  # one can use, study or own two things
    if b.names and set(a.names) - set(b.names):
        return True
    return a.assigns and b.assigns and not set(a.subject).isdisjoint(b.subject)
