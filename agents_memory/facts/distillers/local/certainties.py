"""The few cases in which two statements leave no doubt, and so the networks have no say."""

import re
from functools import cache
from importlib.resources import files

from agents_memory.facts.distillers.local.compared import Compared, roots
from agents_memory.facts.distillers.local.description import PRONOUN
from agents_memory.facts.distillers.local.widening import FIGURE
from agents_memory.facts.distillers.relations import AREAS, PERSONAL
from agents_memory.search.words import telling_stems

# Of these, a change that names another former value is a change of another.
_OFTEN_SEVERAL = ("medication", "allergy")
_SPEAKER = r"(?:\w+: )?(?:(?:i|we|they|user|['’]?(?:m|ve)|am|is|have|has|now|just|recently) ?)*"
# The plainest ways to give what a person has only one of, each with the relations it may get.
_ONE_AT_A_TIME = {
    re.compile(rf"{_SPEAKER}(?:{verbs}) (?P<value>.+)", re.IGNORECASE): relations
    for verbs, relations in {
        "(?:lives?|living|based) in|(?:moved|relocated)(?: back| house)? to": (
            "home",
            "origin",
            "event",
        ),
        "(?:works?|working) (?:at|for)|(?:started|got) a new job (?:at|with)": (
            "employer",
            "event",
        ),
        "drives? an?": ("car", "habit"),
    }.items()
}
_KIN = "brother sister cousin niece nephew aunt uncle son daughter wife husband grandson"
_DISLIKING = "don't dont no not longer any more anymore really like love enjoy into"
_TIMES = """monday tuesday wednesday thursday friday saturday sunday week weekly month monthly daily
    january february march april june july august september october november december
    twice two three four five six seven eight nine ten"""
_BYGONE = re.compile(
    r"\b(?:(?<!get )(?<!got )used to|back in (?:\d{4}|the)|as a (?:kid|child|teen\w*|student)"
    r"|when (?:i|we) (?:was|were|started))\b|^.{0,20} ago\b.* (?:was|were|had)\b",
    re.IGNORECASE,
)
_SAID_BEFORE = re.compile(r"^(?:as |like )?i(?: already)? (?:said|told you|mentioned),?(?: that)? ")
_CAPITALISED = re.compile(r"(?<=[a-z] )[A-Z][a-z]+")
_MORE_VALUES = re.compile(r",| and | or ")
_ACTIVITY = re.compile(r"I (?!have|am|got|pay|now|do|take|use|need|want)([a-z]+)(?<!ed) ")


def surely_repeats(earlier: Compared, later: Compared) -> bool:
    """It is the same words, their first clause, or those words after "I said"."""
    old, new = (each.text.casefold().removesuffix(".") for each in (earlier, later))
    return old == _SAID_BEFORE.sub("", new) or old == new or old.startswith(f"{new}, ")


def surely_replaces(earlier: Compared, later: Compared) -> bool:
    if later.retracts:
        return _takes_back_a_liking(earlier, later)
    if later.adds:
        return False
    if _gives_another_kinship(earlier, later):
        return True
    if earlier.traits.others != later.traits.others:
        return False
    if {earlier.relation, later.relation} == {"likes", "dislikes"}:
        return bool(later.value) and earlier.value == later.value
    for pattern, relations in _ONE_AT_A_TIME.items():
        old, new = (pattern.match(each.text) for each in (earlier, later))
        if old and new and {earlier.relation, later.relation} <= set(relations):
            was, now = (
                telling_stems(found["value"]) & set(each.traits.names)
                for found, each in [(old, earlier), (new, later)]
            )
            # Leeds is in England.
            is_broader = now <= _countries() and not was <= _countries()
            return bool(was and now) and was.isdisjoint(now) and not is_broader
    return False


def cannot_repeat(earlier: Compared, later: Compared) -> bool:
    """What a repetition says is not kept, so it must bring nothing new."""
    if (
        _are_of_two_people(earlier, later)
        or _are_of_two_areas(earlier, later)
        or later.retracts != earlier.retracts
    ):
        return True
    if {earlier.relation, later.relation} == {"likes", "dislikes"}:
        return True
    if later.relation == "allergy" and AREAS.get(earlier.relation) != AREAS["allergy"]:
        return True
    new_values = roots(later.value) - roots(earlier.words)
    is_one_value = _MORE_VALUES.search(later.text) is None
    if earlier.value and earlier.value <= later.value and is_one_value:
        new_values = set()  # the same value, with more words around it
    times = later.words & telling_stems(_TIMES)
    new_details = {*later.figures, *later.traits.names, *times} - earlier.words
    return (
        bool(later.dates - earlier.dates or new_details) or len(new_values) > len(later.value) / 2
    )


def cannot_replace(earlier: Compared, later: Compared) -> bool:
    is_of_the_past = _BYGONE.search(later.text) and earlier.value.isdisjoint(later.words)
    return (
        _are_of_two_people(earlier, later)
        or (_are_of_two_areas(earlier, later) and earlier.value.isdisjoint(later.traits.former))
        or _would_lose_an_item(earlier, later)
        or _are_two_activities(earlier, later)
        or _would_lose_a_figure(earlier, later)
        or bool(is_of_the_past and not later.traits.former)
    )


def have_different_subjects(one: Compared, other: Compared) -> bool:
    ours, theirs = set(one.traits.others), set(other.traits.others)
    if not (ours and theirs):
        # One is of the speaker, unless the tagger missed its subject.
        return bool(ours or theirs) and not (ours & other.words or theirs & one.words)
    if PRONOUN in ours | theirs or ours & theirs:
        return False
    # "Ana" may be "my sister", but is not "Ben".
    return ours.isdisjoint(one.traits.names) == theirs.isdisjoint(other.traits.names)


def _are_of_two_people(one: Compared, other: Compared) -> bool:
    is_personal = one.relation in PERSONAL and other.relation in PERSONAL
    return is_personal and have_different_subjects(one, other)


def _are_of_two_areas(one: Compared, other: Compared) -> bool:
    return len({AREAS.get(one.relation), AREAS.get(other.relation)} - {None}) == 2


def _takes_back_a_liking(earlier: Compared, later: Compared) -> bool:
    is_of_the_same = bool(earlier.value) and earlier.value == later.words - telling_stems(
        _DISLIKING
    )
    return earlier.relation == "likes" and is_of_the_same


def _gives_another_kinship(earlier: Compared, later: Compared) -> bool:
    """ "Ola is my cousin", after "my brother Ola"."""
    old, new = set(earlier.traits.others), set(later.traits.others)
    is_same_name = not (old & new).isdisjoint(later.traits.names)
    was, now = old & telling_stems(_KIN), new & telling_stems(_KIN)
    return later.relation == "family" and is_same_name and bool(was and now) and was.isdisjoint(now)


def _would_lose_an_item(earlier: Compared, later: Compared) -> bool:
    """When one item of a list changes, the others stay."""
    outdated = later.value if later.retracts else set(later.traits.former)
    is_named = [not outdated.isdisjoint(item) for item in earlier.traits.values]
    if any(is_named):
        return not all(is_named)
    if earlier.traits.is_item:  # as when its dose changes
        return earlier.value.isdisjoint(later.words)
    return bool(later.traits.former) and earlier.relation in _OFTEN_SEVERAL


def _would_lose_a_figure(earlier: Compared, later: Compared) -> bool:
    """ "I've been on a roll" does not take back "I've seen four"."""
    is_vague = not (FIGURE.search(later.text) or later.traits.names or later.traits.former)
    is_counted = earlier.relation == "amount" and FIGURE.search(" ".join(earlier.value)) is not None
    return is_counted and is_vague and not later.retracts and later.relation != "amount"


def _are_two_activities(earlier: Compared, later: Compared) -> bool:
    """ "I swim on Mondays" and "I box on Fridays now", or a count on each of two named sites."""
    if later.traits.former or later.retracts:
        return False
    old, new = (
        telling_stems(" ".join(_CAPITALISED.findall(each.text))) for each in (earlier, later)
    )
    are_counts = earlier.relation == later.relation == "amount"
    if are_counts and earlier.figures and later.figures and old and new and old.isdisjoint(new):
        return True
    verbs = [found[1] for each in (earlier, later) if (found := _ACTIVITY.match(each.text))]
    are_routines = {earlier.relation, later.relation} <= {"habit", "amount", "skill"}
    shared = {word for word in earlier.words & later.words if len(word) > 2}
    return len(set(verbs)) == 2 and are_routines and not shared


@cache
def _countries() -> set[str]:
    """The stems of their names."""
    table = files("tzdata").joinpath("zoneinfo/iso3166.tab").read_text(encoding="utf-8")
    names = [line.partition("\t")[2] for line in table.splitlines() if not line.startswith("#")]
    return telling_stems(" ".join([*names, "England Scotland Wales UK US USA"]))
