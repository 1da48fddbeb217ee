"""The relations that hold one value at a time, and the ways that people name them."""

import re

from agents_memory.distillers.local import lexicon as lx
from agents_memory.distillers.local.grammar import Clause

_NOW = r"(?:(?:now|currently|actually|still|back|officially) )?"
_OCCUPATION = (
    r"\w{3,}(?:er|or|ist|ian|ant|ect|eon|ier)|nurse|chef|student|pilot|vet|medic|paramedic|judge|coach|"
    r"analyst|paralegal|midwife|mechanic|intern|dev|lead|head|ceo|cto|cfo|vp|barista|agent"
)
_NOT_OCCUPATION = re.compile(
    r"\b(member|customer|user|owner|lover|beginner|vegetarian|smoker|runner|sleeper|mother|father|learner)\b"
)

# Matched against the verb's lemma and what follows it. The group is the value.
_BY_VERB = {
    slot: re.compile(pattern)
    for slot, pattern in {
        "name": r"(?:(?:call|address) me(?: as)?|go by|refer to me as|change my name to) (?!back|on|at|after|before|when|if|tomorrow|bus|train|car)(.+)",
        "age": rf"(?:be|turn) {_NOW}(\d\d?)(?: years? old| now| today| last| this| yesterday| on|$).*",
        "home": rf"(?:(?:live|reside|settle|base|locate) {_NOW}(?:in|at|on|near|out of)|(?:move|relocate|emigrate)(?: house| home| back| out| over)* (?:to|into)) (.+)",
        "employer": rf"(?:(?:work|employ) {_NOW}(?:at|for|by)|(?:start|get|take|land|accept|have|begin) (?:an?|my) (?:new )?(?:job|role|position) (?:at|with)|hire (?:by|at)|start work(?:ing)? (?:at|for)) (?!home|night|the weekend|\d)(.+)",
        "occupation": rf"(?:(?:work|retrain|qualify) {_NOW}as|promote to|(?:be|become) {_NOW}(?=(?:an?|the) (?:[\w-]+ ){{0,2}}(?:{_OCCUPATION})(?: at| for| in| of| now|$))) ?(.+)",
        "car": rf"drive {_NOW}(an? .+)",
        "plan": rf"(?:(?:be|upgrade|downgrade|switch|move|go|subscribe|drop) {_NOW}(?:back |down |up )?(?:on|to)|have) ((?:\S+ ){{1,3}}(?:plan|tier|package|membership))(?: now| yesterday| last| this| today|$).*",
        "diet": rf"(?:be|go|become|turn) {_NOW}(?:a |fully |strictly )?(vegan|vegetarian|pescatarian)\b.*",
        "marital status": rf"(?:be|get) {_NOW}(single|married|engaged|divorced|separated|widowed)\b.*",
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


def slot_by_verb(clause: Clause) -> tuple[str, str] | None:
    """The slot and its value."""
    rest = " ".join(clause.words[clause.rest_at :])
    is_state = clause.verb in ("marry", "engage", "divorce", "separate", "widow")
    phrase = f"be {clause.verb_word} {rest}" if is_state else f"{clause.verb} {rest}"
    for slot, pattern in _BY_VERB.items():
        found = pattern.fullmatch(phrase.strip())
        if found and not (slot == "occupation" and _NOT_OCCUPATION.search(found[1])):
            return slot, found[1]
    return None


def slot_by_noun(words: list[str]) -> str | None:
    phrase = " ".join(
        word for word in words if word not in lx.FUNCTION_WORDS | lx.CHANGE_WORDS | {"current"}
    )
    return next((slot for slot, pattern in _BY_NOUN.items() if pattern.fullmatch(phrase)), None)
