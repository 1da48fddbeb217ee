"""Finds the values in a clause that are of a known kind: amounts, times, dates, counts."""

import re

from agents_memory.facts.distillers.local import lexicon as lx

_SPELT = """two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen
    sixteen seventeen eighteen nineteen twenty"""
_TENS = "thirty forty fifty sixty seventy eighty ninety"
_PLACES = "third fourth fifth sixth seventh eighth ninth tenth"
_DIGITS = (
    {word: str(n) for n, word in enumerate(_SPELT.split(), 2)}
    | {word: f"{n}0" for n, word in enumerate(_TENS.split(), 3)}
    | {word: f"{n}th" for n, word in enumerate(_PLACES.split(), 3)}
)
_NUMBER = r"\d[\d,.]*(?<![,.])"
_MONTH = (
    r"jan(?:uary)?|feb(?:ruary)?|march|april|(?<=in |to |of |on |\d. |.\d |th )may|may(?= \d)|"
    r"june|july|aug(?:ust)?|"
    r"sept?(?:ember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?"
)
_ORDINAL = r"\d\d?(?:st|nd|rd|th)"
# In order: what one takes, the next does not see.
_KINDS = {
    kind: re.compile(pattern)
    for kind, pattern in {
        "email": r"[\w.+-]+@[\w.-]+\w",
        "date": rf"\b(?:(?:(?:\d\d?|{_ORDINAL}) (?:of )?)?(?:{_MONTH})(?: (?:the )?(?:{_ORDINAL}|"
        rf"\d\d?)\b)?(?:,? \d{{4}})?|"
        r"(?:mon|tues|wednes|thurs|fri|satur|sun)days?|week(?:day|end)s|"
        rf"(?<=the ){_ORDINAL}(?! floor)|\d{{4}}-\d\d-\d\d|\d\d?/\d\d?(?:/\d+)?|"
        r"q[1-4]|(?<=in |to )(?:19|20)\d\d)\b",
        "phone": r"\+?\b\d{3,5}[ -]\d{3,6}(?:[ -]\d{3,4})?\b|\+\d[\d ]{7,}\d|\b\d{10,11}\b",
        "frequency": rf"\b(?:(?:once|twice|{_NUMBER} (?:times|days|nights|mornings)) (?:an?|per|"
        r"every|each) \w+|"
        rf"every (?:other |{_NUMBER} )?(?:day|week|month|year|morning|evening|night|hour|minute|"
        r"quarter)s?|"
        r"daily|weekly|fortnightly|biweekly|monthly|quarterly|yearly|annually|hourly|nightly)\b",
        "time": r"\b(?:\d\d?(?:[:.]\d\d)? ?[ap]\.?m\b|\d\d?:\d\d(?::\d\d)?|noon|midnight|"
        r"\d\d? o'clock|(?<=at )\d\d?(?=$| (?:now|on|every|these|in|instead|from)))",
        "amount": rf"[$£€]{_NUMBER} ?(?:k|m|million)?\b|\b{_NUMBER} ?(?:k\b|dollars?|euros?|"
        r"pounds?|usd|eur|gbp|million|grand\b|%|percent)",
        "count": rf"(?<![\w-])v?{_NUMBER}(?:st|nd|rd|th|[a-z]{{1,3}})?\b",
    }.items()
}


def split_measures(text: str) -> tuple[dict[str, str], str]:
    """The values by kind, and the lower-cased text without them."""
    rest = re.sub(r"[a-z]+", lambda word: _DIGITS.get(word[0], word[0]), text.lower())
    measures = {}
    for kind, pattern in _KINDS.items():
        if found := [each[0] for each in pattern.finditer(rest)]:
            measures[kind] = " ".join(lx.lemma_of(value).replace(",", "") for value in found)
            rest = pattern.sub(" ; ", rest)
    return measures, rest
