"""Whether a text that has the words of what was expected also says it.

It reads words and uses no model, so where they leave doubt it says so.
"""

import re
from enum import StrEnum
from functools import cache

from agents_memory.search.english import FUNCTION_WORDS
from agents_memory.search.words import words


class Stance(StrEnum):
    AGREES = "agrees"
    UNCLEAR = "unclear"
    OPPOSES = "opposes"


NOT = "not"
_DENIAL = (
    r"\b(no longer|(?<!am )(?<!'m )used to|stopped|quit|g[ai]ven? up|no|never|cannot|\w+n['’]t|"
    r"(do|does|did|is|ca|wo)nt|neither|nor|without|non|nicht|kein\w*|nie|ne|pas|jamais|"
    r"nunca|não|не)\b"
)
_DISLIKE = r"\b(hat(es?|ed)|dislik\w+|detest\w*|loath\w+|can(not|'?t) stand)\b"
_LIKE = r"\b(lik(es?|ed)|lov(es?|ed)|enjoy\w*|ador\w+|prefer(s|red)?)\b"
_REWORDINGS = [
    (_DISLIKE, "not like"),
    (_LIKE, "like"),
    (r"^(the )?(user|person|customer) ", "i "),
    (r"\b(not (only|just)|(the )?(user|person|customer)|really|actually|now|any ?more)\b", ""),
    (r"\b(currently|still)\b", ""),
    (r"\b(above|(more|greater) than|at least)\b", "over"),
    (r"\b(below|(less|fewer) than|at most)\b", "under"),
    (r"\bno (?=(i|we|it|my|he|she|they)\b)", ""),
    # "Eats no peanuts" denies the eating.
    (r"\b(\w+) no (?!longer)", r"not \1 "),
    (_DENIAL, NOT),
    ("[不没]|ない|ません", f" {NOT} "),
]
_NEXT_CLAUSE = r"(?<=[!?;\n。，？])|(?<=[.,] )|\b(?=(?:but|and|because|though|so)\b)"
# Words whose two sides cannot be swapped.
_PIVOTS = {"over", "than", "instead", "before", "after", "to"}
_CONTRARIES = {"over": "under", "under": "over", "before": "after", "after": "before"}
# What follows one of these is about somebody else, or has not happened.
_DISTANCING = (
    "sister brother mother mum mom father dad parents son daughter child wife husband partner "
    "boyfriend girlfriend friend colleague boss neighbour neighbor want hope plan wish maybe"
)
# So many first letters join "allergy" to "allergic".
ROOT_LETTERS = 6


def stance_of(text: str, expected: str, *, is_assistants: bool = False) -> Stance:
    said, sought = _clauses(text), [each for each in _clauses(expected) if _telling(each)]
    if is_assistants:  # its question says nothing of the answer
        said = [clause for clause in said if "?" not in clause]
    everywhere = {root for clause in said for root in clause}
    # Whoever is named in what was expected says "I" of themselves.
    names = {root for name in re.findall(r"\b[A-Z]\w+", expected) for root in _clauses(name)[0]}
    stances = [Stance.AGREES]
    for claim in sought:
        wanted = _telling(claim)
        most = max((len(wanted & set(clause)) for clause in said), default=0)
        best = [clause for clause in said if most and len(wanted & set(clause)) == most]
        found = (_compared(clause, claim, wanted - everywhere) for clause in best)
        stances.append(min(found, key=list(Stance).index, default=Stance.UNCLEAR))
        if wanted - everywhere - names - {NOT}:
            stances.append(Stance.UNCLEAR)
    return max(stances, key=list(Stance).index)


def without_denials(expected: str) -> str:
    """What to look for, since a denial is worded in many ways."""
    rest = re.sub(_DENIAL, "", expected, flags=re.IGNORECASE)
    return rest if any(map(_telling, _clauses(rest))) else expected


def without_liking(expected: str) -> str | None:
    """What is liked or disliked, since each is said in many ways. None if it is neither."""
    rest, count = re.subn(f"{_DISLIKE}|{_LIKE}", "", expected, flags=re.IGNORECASE)
    return without_denials(rest) if count and any(map(_telling, _clauses(rest))) else None


def _clauses(text: str) -> list[list[str]]:
    """Each as the roots of its words, with one word for every kind of denial."""
    text = text.lower().replace("’", "'")
    for pattern, plain in _REWORDINGS:
        text = re.sub(pattern, plain, text)
    return [
        [
            word.folded if word.folded in FUNCTION_WORDS | _PIVOTS else _root(word.stem)
            for word in words(clause, for_query=True)
        ]
        + ["?"] * clause.endswith(("?", "？"))
        for clause in re.split(_NEXT_CLAUSE, text)
    ]


def _root(stem: str) -> str:
    return stem[:ROOT_LETTERS] if stem.isalpha() else stem


def _telling(clause: list[str]) -> set[str]:
    return set(clause) - FUNCTION_WORDS - _PIVOTS - {"?", *_CONTRARIES}


def _compared(clause: list[str], claim: list[str], missing: set[str]) -> Stance:
    wanted = _telling(claim)
    if missing and _telling(clause) - wanted:
        return Stance.UNCLEAR  # another word stands in for one that was expected
    if _is_swapped(clause, claim):
        return Stance.OPPOSES
    places = [index for index, root in enumerate(clause) if root in wanted]
    if "i" in claim and _distancing_roots().intersection(clause[: places[0]]):
        return Stance.UNCLEAR
    for bound in _CONTRARIES.keys() & set(claim) - set(clause):
        if _CONTRARIES[bound] in clause:
            # "Never after two" may well mean "before two".
            return Stance.UNCLEAR if NOT in clause + claim else Stance.OPPOSES
        if any(root[0].isdigit() for root in claim[claim.index(bound) :]):
            return Stance.UNCLEAR
    if (NOT in clause) == (NOT in claim):
        return Stance.AGREES
    if NOT in claim:
        return Stance.UNCLEAR if missing else Stance.OPPOSES
    for index, root in enumerate(clause[: places[-1]]):
        if root == NOT and not _telling(clause[index : places[0]]):
            return Stance.OPPOSES
    # "I don't eat pork" is no opposite of "pork".
    return Stance.AGREES if len(claim) == 1 else Stance.UNCLEAR


@cache
def _distancing_roots() -> frozenset[str]:
    return frozenset(_clauses(_DISTANCING)[0])


def _is_swapped(clause: list[str], claim: list[str]) -> bool:
    """As "tea over coffee" is in "coffee over tea"."""
    for pivot in _PIVOTS.intersection(clause, claim):
        said, sought = clause.index(pivot), claim.index(pivot)
        has_moved_back = _telling(claim[sought:]) & _telling(clause[:said])
        if has_moved_back and _telling(claim[:sought]) & _telling(clause[said:]):
            return True
    return False
