"""The relations that hold one value at a time, and the ways that people name them."""

import re
from functools import cache
from importlib.resources import files

from agents_memory.facts.distillers.local import lexicon as lx
from agents_memory.facts.distillers.local.grammar import Clause
from agents_memory.facts.distillers.local.measures import split_measures

_NOW = r"(?:(?:now|currently|actually|still|back|officially) )?"
_OCCUPATION = (
    r"\w{3,}(?:er|or|ist|ian|ant|ect|eon|ier)|nurse|chef|student|pilot|vet|medic|paramedic|judge|"
    r"coach|"
    r"analyst|paralegal|midwife|mechanic|intern|dev|lead|head|ceo|cto|cfo|vp|barista|agent"
)
_NOT_OCCUPATION = re.compile(
    r"\b(volunteer|member|customer|user|owner|lover|beginner|vegetarian|smoker|runner|sleeper|mother|father|"
    r"learner|shopper|subscriber|supporter|passenger|travell?er|flyer|\w*holder)\b"
)

_NAMED_SLOTS = ("name", "home", "employer", "car")

# Matched against the verb's lemma and what follows it. The group is the value.
_BY_VERB = {
    slot: re.compile(pattern)
    for slot, pattern in {
        "name": r"(?:(?:call|address) me(?: as)?|go by|refer to me as|change my name to) (?!back|"
        r"on|at|after|before|when|if|tomorrow|bus|train|car)(.+)",
        "age": rf"(?:be|turn) {_NOW}(\d\d?)(?: years? old| now| today| last| this| yesterday| on|"
        r"$).*",
        "home": rf"(?:(?:live|reside|settle|base|locate) {_NOW}(?:in|at|on|near|out of)|(?:move|"
        r"relocate|emigrate)(?: house| home| back| out| over)* (?:to|into)) (.+)",
        "employer": rf"(?:(?:work|employ) {_NOW}(?:at|for|by)|(?:start|get|take|land|accept|have|"
        r"begin) (?:an?|my) (?:new )?(?:job|role|position) (?:at|with)|hire (?:by|at)|"
        r"start(?: work(?:ing)?)? at|start working for) (?!home|night|the weekend|\d)(.+)",
        "occupation": rf"(?:(?:work|retrain|qualify) {_NOW}as|promote to|(?:be|"
        rf"become) {_NOW}(?=(?:an?|the) (?:[\w-]+ ){{0,2}}(?:{_OCCUPATION})(?: at| for| in| of|"
        r" now|$))) ?(.+)",
        "car": rf"drive {_NOW}(an? .+)",
        "plan": rf"(?:(?:be|upgrade|downgrade|switch|move|go|subscribe|drop) {_NOW}(?:back |down |"
        rf"up )?(?:on|to)|have) ((?:\S+ ){{1,3}}(?:plan|tier|package|membership))(?: now|"
        r" yesterday| last| this| today|$).*",
        "diet": rf"(?:be|go|become|turn) {_NOW}(?:a |fully |strictly )?(vegan|vegetarian|"
        r"pescatarian)\b.*",
        "marital status": rf"(?:be|get) {_NOW}(single|married|engaged|divorced|separated|"
        r"widowed)\b.*",
        "manager": rf"report {_NOW}(?:directly )?to (.+)",
    }.items()
}
# Matched against the noun phrase whose value is given.
_BY_NOUN = {
    slot: re.compile(pattern)
    for slot, pattern in {
        "name": r"(first |preferred |full )?name|nickname",
        "age": r"age",
        "home": r"(home )?address|home|city",
        "employer": r"employer",
        "occupation": r"job( title)?|title|role|occupation",
        "car": r"car",
        "plan": r"plan|tier|subscription",
        "manager": r"(line )?manager|boss|supervisor",
        "phone": r"((mobile|cell|phone|contact) )?(phone|number)|mobile|cell",
        "email": r"e-?mail( address)?",
    }.items()
}


def slot_by_verb(clause: Clause, *, is_of_a_person: bool) -> tuple[str, str] | None:
    """The slot and its value."""
    if clause.is_bygone and clause.verb in ("live", "work", "be", "drive"):
        return None
    rest = " ".join(clause.words[clause.rest_at :])
    is_state = clause.verb in ("marry", "engage", "divorce", "separate", "widow")
    phrase = f"be {clause.verb_word} {rest}" if is_state else f"{clause.verb} {rest}"
    for slot, pattern in _BY_VERB.items():
        found = pattern.fullmatch(phrase.strip())
        if not found or not (is_of_a_person or slot == "plan" or clause.verb in ("base", "locate")):
            continue
        # "We moved to Friday" is no change of address.
        is_date = clause.verb == "move" and split_measures(found[1])[1].strip(" the")[:1] == ";"
        if slot in _NAMED_SLOTS and not _is_named(clause, found[1]):
            continue
        if not (is_date or (slot == "occupation" and _NOT_OCCUPATION.search(found[1]))):
            return slot, found[1]
    return None


def _is_named(clause: Clause, value: str) -> bool:
    """Leeds is a home, where "a small flat" or "fear of spiders" only says something of one."""
    words = value.split()
    named = {word for n, word in enumerate(clause.words) if clause.is_name(n) or word[0].isdigit()}
    is_plain = words[0] not in lx.DETERMINERS and "ADJ" not in lx.readings(words[0])
    is_short = len([word for word in words if word not in lx.EMPTY_WORDS | lx.TIME_WORDS]) == 1
    return not named.isdisjoint(words) or (clause.is_chat and is_plain and is_short)


def is_country(value: str) -> bool:
    return value.removeprefix("the ") in _countries()


@cache
def _countries() -> set[str]:
    table = files("tzdata").joinpath("zoneinfo/iso3166.tab").read_text(encoding="utf-8")
    rows = (line.split("\t") for line in table.lower().splitlines() if not line.startswith("#"))
    return {name for _, name in rows} | {"england", "scotland", "wales", "uk", "us", "usa"}


def slot_by_noun(words: list[str]) -> str | None:
    phrase = " ".join(word for word in words if word not in lx.EMPTY_WORDS)
    return next((slot for slot, pattern in _BY_NOUN.items() if pattern.fullmatch(phrase)), None)
